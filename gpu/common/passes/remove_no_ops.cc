#include <utility>

#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

ValueId SimpleReshape(Builder& builder, ValueId input, const Shape& shape) {
  if (builder.node(input).Is<op::Reshape>()) input = builder.node(input).inputs[0];
  return builder.Reshape(input, shape);
}

// Whether the View reads every element once and in order, as one that only moves axes of size 1.
bool OnlyReshapes(const op::View& view, const Shape& input, const Shape& result) {
  if (ElementCount(input) != ElementCount(result) || !op::StaysInside(view, input)) return false;
  int previous = op::View::kNoSource;
  for (const auto [size, source, step] : view.axes) {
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
      axis = {axis.size};
    } else {
      axis = {axis.size, inner.axes[axis.source].source, axis.step * inner.axes[axis.source].step};
    }
  }
  return view;
}

ValueId SimpleView(Builder& builder, const Node& node) {
  op::View view = *node.As<op::View>();
  ValueId input = node.inputs[0];
  const Node& producer = builder.node(input);
  const auto* inner = producer.As<op::View>();
  if (inner != nullptr && op::StaysInside(view, producer.type.shape)) {
    view = Composed(view, *inner);
    input = producer.inputs[0];
  }
  if (OnlyReshapes(view, builder.shape(input), node.type.shape)) {
    return SimpleReshape(builder, input, node.type.shape);
  }
  return builder.Add(std::move(view), {input});
}

bool IsLiteral(const Builder& builder, ValueId value, double literal) {
  const auto* constant = builder.node(value).As<op::Constant>();
  return constant != nullptr && constant->tensor.size() == 1 &&
         constant->tensor.DoubleAt(0) == literal;
}

// x + 0, x - 0, x * 1 and x / 1.
bool KeepsFirstInput(const Builder& builder, const Node& node) {
  const Expression& terms = node.As<op::Map>()->expression;
  if (terms.size() != 3 || node.inputs.size() != 2 || terms[2].arguments != std::vector{0, 1} ||
      terms[0].op != MapOp::kOperand || terms[0].operand != 0 || terms[1].op != MapOp::kOperand ||
      terms[1].operand != 1) {
    return false;
  }
  const MapOp op = terms[2].op;
  if (op == MapOp::kAdd || op == MapOp::kSubtract) return IsLiteral(builder, node.inputs[1], 0);
  return (op == MapOp::kMultiply || op == MapOp::kDivide) && IsLiteral(builder, node.inputs[1], 1);
}

ValueId Simplify(Builder& builder, const Node& node, ValueId /*old*/) {
  if (node.Is<op::Reshape>()) return SimpleReshape(builder, node.inputs[0], node.type.shape);
  if (node.Is<op::View>()) return SimpleView(builder, node);
  const bool keeps_type = !node.inputs.empty() && builder.type(node.inputs[0]) == node.type;
  if (keeps_type && (node.Is<op::Concat>() || node.Is<op::Reduce>() ||
                     (node.Is<op::Map>() && KeepsFirstInput(builder, node)))) {
    return node.inputs[0];
  }
  return Keep(builder, node);
}

}  // namespace

absl::StatusOr<Graph> RemoveNoOps(const Graph& graph) { return Rewrite(graph, Simplify); }

}  // namespace ingot
