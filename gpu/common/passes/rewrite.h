#ifndef INGOT_GPU_COMMON_PASSES_REWRITE_H_
#define INGOT_GPU_COMMON_PASSES_REWRITE_H_

#include <set>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/graph.h"

namespace ingot {

// Gives the value that replaces `node`, which is node `old` of the original graph, but whose inputs
// are already values of `builder`.
using RewriteRule = absl::FunctionRef<ValueId(Builder& builder, const Node& node, ValueId old)>;

// Builds a new graph, node by node. Inputs and statements keep their place, and what no output
// needs is dropped.
absl::StatusOr<Graph> Rewrite(const Graph& graph, RewriteRule rule);

// The rule for a node that stays as it is.
inline ValueId Keep(Builder& builder, const Node& node) {
  return builder.Add(node.op, node.inputs);
}

// Appends a copy of the port's value, and points the port at that.
void CopyOutput(Graph& graph, Port& port);

// For each value, the nodes that take it, once for each time that they do. The graph's outputs
// count as a user that is no node.
inline constexpr ValueId kOutputUser = -1;
std::vector<std::vector<ValueId>> Users(const Graph& graph);

// `result`, and the nodes that nothing else needs, as far back as they qualify.
std::set<ValueId> OnlyNeededBy(const Graph& graph, const std::vector<std::vector<ValueId>>& users,
                               ValueId result, absl::FunctionRef<bool(ValueId)> qualifies);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_PASSES_REWRITE_H_
