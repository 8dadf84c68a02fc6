#ifndef INGOT_GPU_COMMON_IR_INTERPRETER_H_
#define INGOT_GPU_COMMON_IR_INTERPRETER_H_

#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/tensor.h"

// The reference for every kernel, and the constant folder.
namespace ingot {

// `node` comes from a Builder and is not an Input, and its sizes are fixed; `inputs` have the types
// that it was built with.
Tensor Evaluate(const Node& node, absl::Span<const Tensor> inputs);

// The same for a node whose sizes vary, and so may be zero.
absl::StatusOr<Tensor> EvaluateInRun(const Node& symbolic, const SymbolValues& sizes,
                                     absl::Span<const Tensor> inputs);

// Evaluate, as a tensor that may be deferred.
Tensor EvaluateLater(const Node& node, std::vector<Tensor> inputs);
Tensor ViewLater(const op::View& view, const Tensor& input);

// Sees a node's result each time that it is computed, and may put another of its type in its place.
using Observer = std::function<void(ValueId, Tensor&)>;

// Takes and gives tensors in the order of the graph's ports. Their shapes give the symbols values.
absl::StatusOr<std::vector<Tensor>> Interpret(const Graph& graph, absl::Span<const Tensor> inputs,
                                              const Observer& observe = nullptr);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IR_INTERPRETER_H_
