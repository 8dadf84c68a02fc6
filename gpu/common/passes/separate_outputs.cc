#include <set>

#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {

Graph SeparateOutputs(Graph graph) {
  std::set<ValueId> taken;
  for (Port& port : graph.outputs) {
    const Node& node = graph[port.value];
    const bool is_computed = !node.inputs.empty();
    if (ElementCount(node.type.shape) == 0 || (is_computed && taken.insert(port.value).second)) {
      continue;
    }
    CopyOutput(graph, port);
  }
  return graph;
}

}  // namespace ingot
