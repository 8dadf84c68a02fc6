#include "gpu/common/passes/rewrite.h"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/ir/ops.h"

namespace ingot {

absl::StatusOr<Graph> Rewrite(const Graph& graph, RewriteRule rule) {
  Builder builder = Builder::Like(graph);
  std::vector<ValueId> renamed(graph.size());
  for (const Port& port : graph.inputs) {
    renamed[port.value] = builder.Input(port.name, graph[port.value].type, port.quantization);
  }
  auto next = graph.statements.begin();
  for (ValueId value = 0;; ++value) {
    for (; next != graph.statements.end() && next->position == value; ++next) {
      Statement statement = *next;
      if (statement.kind == Statement::Kind::kLoad) {
        renamed[statement.value] = builder.Load(statement.target, graph[statement.value].type);
        continue;
      }
      if (statement.value >= 0) statement.value = renamed[statement.value];
      builder.AddStatement(std::move(statement));
    }
    if (value == graph.size()) break;
    if (graph[value].Is<op::Input>()) continue;
    Node node = graph[value];
    for (ValueId& input : node.inputs) input = renamed[input];
    builder.ResumeOrigin(node.origin);
    renamed[value] = rule(builder, node, value);
    RETURN_IF_ERROR(builder.status());
  }
  for (const Port& port : graph.outputs) {
    builder.Output(port.name, renamed[port.value], port.quantization);
  }
  return std::move(builder).Finish();
}

void CopyOutput(Graph& graph, Port& port) {
  const Node& node = graph[port.value];
  Node copy = {.op = op::Map{{{.op = MapOp::kOperand, .type = node.type.scalar}}},
               .inputs = {port.value},
               .type = node.type,
               .origin = node.origin};
  port.value = graph.size();
  graph.nodes.push_back(std::move(copy));
}

std::vector<std::vector<ValueId>> Users(const Graph& graph) {
  std::vector<std::vector<ValueId>> users(graph.size());
  for (ValueId value = 0; value < graph.size(); ++value) {
    for (const ValueId input : graph[value].inputs) users[input].push_back(value);
  }
  for (const Port& port : graph.outputs) users[port.value].push_back(kOutputUser);
  return users;
}

std::set<ValueId> OnlyNeededBy(const Graph& graph, const std::vector<std::vector<ValueId>>& users,
                               ValueId result, absl::FunctionRef<bool(ValueId)> qualifies) {
  std::set<ValueId> found = {result};
  std::set<ValueId> pending(graph[result].inputs.begin(), graph[result].inputs.end());
  // Latest first, so that all of a node's users are settled before it.
  while (!pending.empty()) {
    const ValueId value = pending.extract(*pending.rbegin()).value();
    if (!qualifies(value) ||
        !std::ranges::all_of(users[value], [&](ValueId user) { return found.contains(user); })) {
      continue;
    }
    found.insert(value);
    pending.insert(graph[value].inputs.begin(), graph[value].inputs.end());
  }
  return found;
}

}  // namespace ingot
