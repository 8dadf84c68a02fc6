#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {

absl::StatusOr<Graph> ExtendConcats(const Graph& graph) {
  std::map<std::pair<int, std::vector<ValueId>>, ValueId> earlier;  // By axis and parts.
  return Rewrite(graph, [&](Builder& builder, const Node& node, ValueId /*old*/) {
    const auto* concat = node.As<op::Concat>();
    if (concat == nullptr) return Keep(builder, node);
    Node shorter = node;
    // A list sorts just after those that it starts with.
    auto known = earlier.lower_bound({concat->axis, node.inputs});
    if (known != earlier.begin()) {
      const auto& [axis, parts] = (--known)->first;
      if (axis == concat->axis && parts.size() < node.inputs.size() &&
          std::equal(parts.begin(), parts.end(), node.inputs.begin())) {
        shorter.inputs.erase(shorter.inputs.begin() + 1,
                             shorter.inputs.begin() + std::ssize(parts));
        shorter.inputs[0] = known->second;
      }
    }
    return earlier[{concat->axis, node.inputs}] = Keep(builder, shorter);
  });
}

}  // namespace ingot
