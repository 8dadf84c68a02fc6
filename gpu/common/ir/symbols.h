#ifndef INGOT_GPU_COMMON_IR_SYMBOLS_H_
#define INGOT_GPU_COMMON_IR_SYMBOLS_H_

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/size.h"

// From a graph whose sizes vary to one run of it.
namespace ingot {

// The symbols' values in a run with inputs of these shapes. Fails unless the graph serves them.
absl::StatusOr<SymbolValues> BindSymbols(const Graph& graph, absl::Span<const Shape> inputs);

// Values near `wanted` that meet every condition, as round as may be. The search is not complete;
// its error gives a rule that it could not meet.
absl::StatusOr<SymbolValues> FindValidSizes(const Graph& graph, const SymbolValues& wanted);

// All the sizes that the node's own work depends on.
Sizes SizesIn(const Node& node);

// These replace every size by what the rule makes of it. The graph has no statements.
using SizeRule = absl::FunctionRef<Size(const Size&)>;
Node WithSizes(Node node, SizeRule rule);
absl::StatusOr<Graph> WithSizes(const Graph& graph, Builder builder, SizeRule rule);

// The node as it is in one run. Its inputs or its result may be empty.
Node WithFixedSizes(Node node, const SymbolValues& values);

// A graph without statements, as it would have been made for these values.
absl::StatusOr<Graph> WithFixedSizes(const Graph& graph, const SymbolValues& values);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IR_SYMBOLS_H_
