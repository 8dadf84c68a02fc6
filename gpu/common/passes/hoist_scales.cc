#include <cmath>

#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/patterns.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

// A more extreme factor may be there to keep the operand in range.
constexpr double kSmallestFactor = 1.0 / 64;
constexpr int kMostViews = 4;

// Gives `value` without a constant factor, which goes into `factor`.
ValueId Unscaled(Builder& builder, ValueId value, double& factor, int views_left) {
  if (const auto scaled = Patterns(builder).Scaled(value)) {
    // A mean's factor is free where it is, and keeps the sum in range.
    if (std::abs(std::log(std::abs(scaled->second))) <= -std::log(kSmallestFactor) &&
        !builder.node(scaled->first).Is<op::Reduce>()) {
      factor *= scaled->second;
      return scaled->first;
    }
    return value;
  }
  const Node& node = builder.node(value);
  const auto* view = node.As<op::View>();
  const bool commutes = node.Is<op::Reshape>() || (view != nullptr && view->fill == 0);
  if (views_left == 0 || !commutes) return value;
  const Node moved = node;
  const ValueId input = Unscaled(builder, moved.inputs[0], factor, views_left - 1);
  return input == moved.inputs[0] ? value : builder.Add(moved.op, {input});
}

ValueId Hoist(Builder& builder, const Node& node, ValueId /*old*/) {
  if (!node.Is<op::MatMul>()) return Keep(builder, node);
  double factor = 1;
  const ValueId product =
      builder.Add(node.op, {Unscaled(builder, node.inputs[0], factor, kMostViews),
                            Unscaled(builder, node.inputs[1], factor, kMostViews)});
  if (factor == 1) return product;
  return builder.Map(MapOp::kMultiply, {product, builder.Scalar(node.type.scalar, factor)});
}

}  // namespace

absl::StatusOr<Graph> HoistScales(const Graph& graph) { return Rewrite(graph, Hoist); }

}  // namespace ingot
