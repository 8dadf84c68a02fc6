#include <set>
#include <utility>

#include "gpu/common/passes/passes.h"

namespace ingot {

Graph SeparateOutputs(Graph graph) {
  std::set<ValueId> taken;
  for (Port& port : graph.outputs) {
    const Node& node = graph[port.value];
    const bool is_computed = !node.inputs.empty();
    if (ElementCount(node.type.shape) == 0 || (is_computed && taken.insert(port.value).second)) {
      continue;
    }
    Node copy = {
        op::Map{{{MapOp::kOperand, node.type.scalar}}}, {port.value}, node.type, node.origin};
    port.value = graph.size();
    graph.nodes.push_back(std::move(copy));
  }
  return graph;
}

}  // namespace ingot
