#ifndef INGOT_GPU_COMMON_COMPILER_STATE_H_
#define INGOT_GPU_COMMON_COMPILER_STATE_H_

#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/common/fusion/task_graph.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/target/options.h"
#include "serialization/plan.h"

namespace ingot::compiler {

// Fails for options that state does not go with.
absl::Status CheckState(const Graph& graph, const Options& options);

// State that a run only appends to can lie in one memory, if its growing axis is outermost: what it
// held is then the start of what it will hold. These four steps bring that about.
//
// Its output is a Concat that starts with its input. Or one operator pads the input and scatters
// into that: an importer does so only with indices that differ and that cover the padding.
struct Appended {
  int input = 0;  // Places among the ports.
  int output = 0;
  int axis = 0;
  bool is_half = false;  // In memory. The graph computes with float32 in any case.
};

std::vector<Appended> FindAppended(const Graph& graph, const Options& options);
absl::StatusOr<Graph> WithGrowingAxesOutermost(const Graph& graph,
                                               absl::Span<const Appended> states);
void DropCopiesOfState(absl::Span<const Appended> states, TaskGraph& fused);
void JoinMemoriesOfState(absl::Span<const Appended> states, plan::Variant& variant);

// `variant` was compiled from `graph`, and has its ports. Gives them what it declares, and makes
// state of those that the graph pairs.
void SeparateState(const Graph& graph, absl::Span<const Appended> appended, plan::Variant& variant);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_STATE_H_
