#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

// What is used of a value: the last place along an axis, or else this.
constexpr int kWhole = -1;

// The axis of its input on which the view reads only the last place.
int SlicedAxis(const op::View& view, const Sizes& input) {
  for (int axis = 0; axis < input.size(); ++axis) {
    const auto [lowest, highest] = op::ReadRange(view, axis);
    if (input[axis] != 1 && input[axis].min() > 0 && lowest == highest && lowest + 1 == input[axis])
      return axis;
  }
  return kWhole;
}

// The axis of `from` that a Reshape makes this axis of `to`, as it is.
std::optional<int> AxisBefore(const Sizes& from, const Sizes& to, int axis) {
  const Size outer = ElementCount(Sizes(to.begin(), to.begin() + axis));
  for (int i = 0; i < from.size(); ++i) {
    if (from[i] == to[axis] && ElementCount(Sizes(from.begin(), from.begin() + i)) == outer)
      return i;
  }
  return std::nullopt;
}

// What the node's last place along `axis` needs of each input. Empty if that saves nothing.
std::vector<int> NeedsOf(const Graph& graph, const Node& node, int axis) {
  const auto spares = [axis](const std::vector<int>& axes) {
    return std::ranges::count(axes, axis) == 0;
  };
  if (node.Is<op::Map>()) {
    std::vector<int> needs;
    for (const ValueId input : node.inputs)
      needs.push_back(graph[input].type.shape[axis] == 1 ? kWhole : axis);
    return needs;
  }
  if (node.Is<op::Reshape>()) {
    const auto before = AxisBefore(graph[node.inputs[0]].type.shape, node.type.shape, axis);
    if (before) return {*before};
  }
  // Not attention: its queries would then part from the keys and values, whose product they share.
  if (node.Is<op::MatMul>() && graph[node.inputs[1]].IsConstant() && axis + 1 < node.type.rank() &&
      (axis + 2 == node.type.rank() || graph[node.inputs[1]].type.shape[axis] == 1)) {
    return {axis, kWhole};
  }
  if (const auto* norm = node.As<op::Norm>(); norm && spares(norm->axes)) return {axis};
  if (const auto* reduce = node.As<op::Reduce>(); reduce && spares(reduce->axes)) return {axis};
  if (const auto* softmax = node.As<op::Softmax>(); softmax && softmax->axis != axis) return {axis};
  return {};
}

}  // namespace

absl::StatusOr<Graph> HoistSlices(const Graph& graph) {
  std::vector<std::optional<int>> used(graph.size());
  const auto use = [&](ValueId value, int axis) {
    used[value] = used[value].value_or(axis) == axis ? axis : kWhole;
  };
  for (const Port& port : graph.outputs) use(port.value, kWhole);
  for (const Statement& statement : graph.statements) {
    if (statement.value >= 0) use(statement.value, kWhole);
  }
  std::vector<std::vector<int>> needs(graph.size());  // Of the nodes that make just one place.
  for (ValueId value = graph.size() - 1; value >= 0; --value) {
    const Node& node = graph[value];
    if (used[value].value_or(kWhole) != kWhole) needs[value] = NeedsOf(graph, node, *used[value]);
    if (const auto* view = node.As<op::View>()) {
      use(node.inputs[0], SlicedAxis(*view, graph[node.inputs[0]].type.shape));
      continue;
    }
    for (int i = 0; i < node.inputs.size(); ++i)
      use(node.inputs[i], needs[value].empty() ? kWhole : needs[value][i]);
  }

  std::map<std::pair<ValueId, int>, ValueId> slices;  // Siblings must still share their input.
  return Rewrite(graph, [&](Builder& builder, Node node, ValueId old) {
    if (auto* view = std::get_if<op::View>(&node.op)) {
      const ValueId input = graph[old].inputs[0];
      if (!needs[input].empty()) view->start[*used[input]] = 0;
    }
    for (int i = 0; i < needs[old].size(); ++i) {
      const int axis = needs[old][i];
      if (axis == kWhole) continue;
      ValueId& input = node.inputs[i];
      const auto [slice, is_new] = slices.try_emplace({input, axis});
      if (is_new) slice->second = builder.Slice(input, axis, builder.shape(input)[axis] - 1, 1);
      input = slice->second;
    }
    if (auto* reshape = std::get_if<op::Reshape>(&node.op); reshape && !needs[old].empty())
      reshape->shape[*used[old]] = 1;
    return Keep(builder, node);
  });
}

}  // namespace ingot
