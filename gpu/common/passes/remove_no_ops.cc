#include <optional>
#include <utility>

#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/patterns.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

ValueId SimpleReshape(Builder& builder, ValueId input, const Sizes& shape) {
  if (builder.node(input).Is<op::Reshape>()) input = builder.node(input).inputs[0];
  return builder.Reshape(input, shape);
}

// Whether the View reads every element once and in order, as one that only moves axes of size 1.
bool OnlyReshapes(const op::View& view, const Sizes& input, const Sizes& result) {
  if (ElementCount(input) != ElementCount(result) || !op::StaysInside(view, input)) return false;
  int previous = op::View::kNoSource;
  for (const auto& [size, source, step] : view.axes) {
    if (size == 1) continue;
    if (source <= previous || step != 1 || size != input[source]) return false;
    previous = source;
  }
  return true;
}

// `outer` stays inside the result of `inner`, so only the border of `inner` matters.
op::View Composed(const op::View& outer, const op::View& inner) {
  op::View view = inner;
  view.axes = outer.axes;
  for (int axis = 0; axis < inner.axes.size(); ++axis) {
    const int source = inner.axes[axis].source;
    if (source != op::View::kNoSource)
      view.start[source] += outer.start[axis] * inner.axes[axis].step;
  }
  for (op::View::Axis& axis : view.axes) {
    if (axis.size == 1 || axis.source == op::View::kNoSource) {
      axis = {.size = axis.size};
    } else {
      axis = {.size = axis.size,
              .source = inner.axes[axis.source].source,
              .step = axis.step * inner.axes[axis.source].step};
    }
  }
  return view;
}

// A Reshape that only adds or drops axes of size 1 is a View too.
std::optional<op::View> AsView(const Builder& builder, const Node& node) {
  if (const auto* view = node.As<op::View>()) return *view;
  if (!node.Is<op::Reshape>()) return std::nullopt;
  const Sizes input = builder.shape(node.inputs[0]);
  if (ElementCount(input) != ElementCount(node.type.shape)) return std::nullopt;
  op::View view = {.start = Sizes(input.size(), 0)};
  int source = 0;
  for (const Size& size : node.type.shape) {
    view.axes.push_back({.size = size});
    if (size == 1) continue;
    while (input[source] == 1) ++source;
    if (input[source] != size) return std::nullopt;
    view.axes.back().source = source++;
  }
  return view;
}

ValueId SimpleView(Builder& builder, const Node& node) {
  op::View view = *node.As<op::View>();
  ValueId input = node.inputs[0];
  while (op::StaysInside(view, builder.shape(input))) {
    const std::optional<op::View> inner = AsView(builder, builder.node(input));
    if (!inner) break;
    view = Composed(view, *inner);
    input = builder.node(input).inputs[0];
  }
  if (OnlyReshapes(view, builder.shape(input), node.type.shape)) {
    return SimpleReshape(builder, input, node.type.shape);
  }
  return builder.Add(std::move(view), {input});
}

// x + 0, x - 0, x * 1 and x / 1 give x.
std::optional<ValueId> UnchangedOperand(const Builder& builder, const Node& node) {
  for (const MapOp op : {MapOp::kAdd, MapOp::kSubtract, MapOp::kMultiply, MapOp::kDivide}) {
    const double neutral = op == MapOp::kAdd || op == MapOp::kSubtract ? 0 : 1;
    for (const auto& [x, constant] : Patterns::Operands(node, op)) {
      if (Patterns(builder).Scalar(constant) == neutral) return x;
    }
  }
  return std::nullopt;
}

ValueId Simplify(Builder& builder, const Node& node, ValueId /*old*/) {
  if (node.Is<op::Reshape>()) return SimpleReshape(builder, node.inputs[0], node.type.shape);
  if (node.Is<op::View>()) return SimpleView(builder, node);
  if (const auto x = UnchangedOperand(builder, node); x && builder.type(*x) == node.type) return *x;
  const bool may_keep_input = node.Is<op::Concat>() || node.Is<op::Reduce>();
  if (may_keep_input && builder.type(node.inputs[0]) == node.type) return node.inputs[0];
  return Keep(builder, node);
}

}  // namespace

absl::StatusOr<Graph> RemoveNoOps(const Graph& graph) { return Rewrite(graph, Simplify); }

}  // namespace ingot
