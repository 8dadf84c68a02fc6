#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

// Whether a product of one row reads the value, through views, as its right side.
bool FeedsOneRow(const Graph& graph, const std::vector<std::vector<ValueId>>& users,
                 ValueId value) {
  return std::ranges::any_of(users[value], [&](ValueId user) {
    if (user == kOutputUser) return false;
    const Node& node = graph[user];
    if (node.Is<op::MatMul>()) return node.inputs[1] == value && node.type.shape.end()[-2] == 1;
    return (node.Is<op::View>() || node.Is<op::Reshape>()) && FeedsOneRow(graph, users, user);
  });
}

}  // namespace

absl::StatusOr<Graph> CopyAppends(const Graph& graph) {
  const std::vector<std::vector<ValueId>> users = Users(graph);
  const auto is_cheap = [&](ValueId value) {
    const Node& node = graph[value];
    return node.Is<op::View>() || node.Is<op::Reshape>() || node.Is<op::Map>() ||
           node.Is<op::Concat>();
  };
  std::set<ValueId> copied;
  for (const Port& port : graph.outputs) {
    if (graph[port.value].Is<op::Concat>() && FeedsOneRow(graph, users, port.value))
      copied.merge(OnlyNeededBy(graph, users, port.value, is_cheap));
  }
  if (copied.empty()) return graph;
  std::map<ValueId, ValueId> copies;
  return Rewrite(graph, [&](Builder& builder, const Node& node, ValueId old) {
    Node other = node;
    for (int i = 0; i < node.inputs.size(); ++i) {
      if (copies.contains(graph[old].inputs[i])) other.inputs[i] = copies[graph[old].inputs[i]];
    }
    if (!copied.contains(old)) return Keep(builder, other);
    copies[old] = Keep(builder, other);
    return Keep(builder, node);
  });
}

}  // namespace ingot
