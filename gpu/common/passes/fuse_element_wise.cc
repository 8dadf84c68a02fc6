#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/ir/matching.h"
#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/patterns.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

// A kernel repeats its epilogue for every vector that a thread writes.
constexpr int kMostTerms = 96;

// A literal is a double, which does not hold every int64.
bool BecomesLiteral(const Node& node) {
  const auto* constant = node.As<op::Constant>();
  return constant != nullptr && constant->tensor.size() == 1 &&
         (IsFloat(node.type.scalar) ||
          constant->tensor.IntAt(0) == static_cast<int32_t>(constant->tensor.IntAt(0)));
}

// Such a Map stays the end of its group, so that the bytes are what a task stores.
bool Quantizes(const Graph& graph, const Node& map) {
  const std::vector<ValueId> cast = ArgumentsOf(map, MapOp::kCast);
  return map.type.scalar == ScalarType::kUint8 && !cast.empty() &&
         IsFloat(graph[cast[0]].type.scalar);
}

// Maps that become one. The last is its result.
struct Group {
  std::vector<ValueId> members;  // Latest first.
  std::set<ValueId> inputs;
  size_t terms = 0;
};

Group With(Group group, const Graph& graph, ValueId map) {
  group.members.push_back(map);
  group.inputs.erase(map);
  for (const ValueId input : graph[map].inputs) {
    if (!BecomesLiteral(graph[input])) group.inputs.insert(input);
  }
  group.terms += graph[map].As<op::Map>()->expression.size();
  return group;
}

// Working backward, a Map joins the group that holds all its users.
std::map<ValueId, Group> FindGroups(const Graph& graph, int max_inputs, bool across_operators) {
  const std::vector<std::vector<ValueId>> users = Users(graph);
  std::map<ValueId, Group> groups;
  std::map<ValueId, ValueId> result_of;
  for (ValueId value = graph.size() - 1; value >= 0; --value) {
    if (!graph[value].Is<op::Map>()) continue;
    std::set<ValueId> results;
    for (const ValueId user : users[value]) {
      results.insert(result_of.contains(user) ? result_of[user] : kOutputUser);
    }
    const ValueId result = results.size() == 1 ? *results.begin() : kOutputUser;
    // One that broadcasts would be computed again for every element that it feeds.
    if (result != kOutputUser && !Quantizes(graph, graph[value]) &&
        (graph[result].type.shape == graph[value].type.shape || IsMadeOfSizes(graph, value)) &&
        (across_operators || graph[result].origin == graph[value].origin)) {
      Group larger = With(groups[result], graph, value);
      if (larger.inputs.size() <= max_inputs && larger.terms <= kMostTerms) {
        groups[result] = std::move(larger);
        result_of[value] = result;
        continue;
      }
    }
    groups[value] = With({}, graph, value);
    result_of[value] = value;
  }
  return groups;
}

// `inputs` receives the values of `graph` that the expression's operands stand for.
Expression JoinedExpression(const Graph& graph, const Group& group, std::vector<ValueId>& inputs) {
  Expression joined;
  std::map<ValueId, int> term_of;
  const auto leaf = [&](ValueId value) {
    if (const auto known = term_of.find(value); known != term_of.end()) return known->second;
    Term term = {.type = graph[value].type.scalar, .operand = static_cast<int>(inputs.size())};
    // A Map needs one input for its shape.
    if (BecomesLiteral(graph[value]) && !group.inputs.empty()) {
      term = {.op = MapOp::kLiteral,
              .type = term.type,
              .arguments = {},
              .operand = 0,
              .literal = graph[value].As<op::Constant>()->tensor.DoubleAt(0)};
    } else {
      inputs.push_back(value);
    }
    joined.push_back(term);
    return term_of[value] = static_cast<int>(joined.size()) - 1;
  };

  for (auto member = group.members.rbegin(); member != group.members.rend(); ++member) {
    const Node& node = graph[*member];
    std::vector<int> placed;
    for (const ValueId input : node.inputs) leaf(input);
    for (Term term : node.As<op::Map>()->expression) {
      if (term.op == MapOp::kOperand) {
        placed.push_back(leaf(node.inputs[term.operand]));
        continue;
      }
      for (int& argument : term.arguments) argument = placed[argument];
      placed.push_back(static_cast<int>(joined.size()));
      joined.push_back(std::move(term));
    }
    term_of[*member] = placed.back();
  }
  const int result = term_of[group.members.front()];
  if (result + 1 != joined.size()) joined.push_back(Term(joined[result]));
  return joined;
}

// So that a profile still names every operator.
void NameAfterMembers(Builder& builder, const Graph& graph, const Group& group) {
  std::set<int> origins;
  for (const ValueId member : group.members) origins.insert(graph[member].origin);
  if (origins.size() == 1) return;
  Origin joined = {.name = graph.origins[*origins.rbegin()].name};
  for (const int origin : origins) {
    absl::StrAppend(&joined.kind, joined.kind.empty() ? "" : "+", graph.origins[origin].kind);
    joined.kept = std::max(joined.kept, graph.origins[origin].kept);
  }
  builder.BeginOrigin(std::move(joined));
}

}  // namespace

absl::StatusOr<Graph> FuseElementWise(const Graph& graph, int max_inputs, bool across_operators) {
  const std::map<ValueId, Group> groups = FindGroups(graph, max_inputs, across_operators);
  std::vector<ValueId> renamed(graph.size());
  return Rewrite(graph, [&](Builder& builder, const Node& node, ValueId old) {
    for (int i = 0; i < node.inputs.size(); ++i) renamed[graph[old].inputs[i]] = node.inputs[i];
    const auto group = groups.find(old);
    if (group == groups.end()) return Keep(builder, node);

    std::vector<ValueId> inputs;
    Expression expression = JoinedExpression(graph, group->second, inputs);
    for (ValueId& input : inputs) input = renamed[input];
    NameAfterMembers(builder, graph, group->second);
    return builder.Add(op::Map{std::move(expression)}, std::move(inputs));
  });
}

}  // namespace ingot
