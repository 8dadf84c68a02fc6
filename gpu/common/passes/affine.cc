#include "gpu/common/passes/affine.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/ops.h"

namespace ingot {
namespace {

// The long axes must be neighbours, and the same elements must make up whole axes of `to`.
std::optional<Channels> Reshaped(Channels x, const Sizes& from, const Sizes& to) {
  int last = static_cast<int>(from.size()) - 1;
  while (x.shape[last] == 1) --last;
  int64_t count = 1;
  for (int axis = last; count < x.values.size(); --axis) {
    if (from[axis] != x.shape[axis]) return std::nullopt;
    count *= x.shape[axis];
  }
  Size stride = RowMajorStrides(from)[last];
  const Sizes strides = RowMajorStrides(to);
  x.shape.assign(to.size(), 1);
  for (int axis = static_cast<int>(to.size()) - 1; axis >= 0 && count > 1; --axis) {
    if (strides[axis] != stride) continue;
    if (!to[axis].is_fixed() || count % to[axis].value() != 0) return std::nullopt;
    x.shape[axis] = to[axis].value();
    count /= x.shape[axis];
    stride *= to[axis];
  }
  return count == 1 ? std::optional(x) : std::nullopt;
}

// The view stays inside its input.
std::optional<Channels> Viewed(const Channels& x, op::View view) {
  for (op::View::Axis& axis : view.axes) {
    if (axis.source == op::View::kNoSource || x.shape[axis.source] == 1) axis = {};
    if (!axis.size.is_fixed()) return std::nullopt;
  }
  for (int source = 0; source < x.shape.size(); ++source) {
    if (x.shape[source] == 1) view.start[source] = 0;
  }
  if (!view.start.is_fixed()) return std::nullopt;
  std::vector<int32_t> places(x.values.size());
  std::iota(places.begin(), places.end(), 0);
  const Tensor moved = ViewLater(view, Tensor::OfInts(x.shape, std::move(places)));
  std::vector<double> values;
  for (const int32_t place : moved.values<int32_t>()) values.push_back(x.values[place]);
  return Channels::Of(moved.shape(), std::move(values));
}

std::optional<Channels> Moved(const Channels& x, const op::Any& move, const Sizes& from) {
  if (x.is_number()) return x;
  if (const auto* view = std::get_if<op::View>(&move))
    return op::StaysInside(*view, from) ? Viewed(x, *view) : std::nullopt;
  return Reshaped(x, from, std::get<op::Reshape>(move).shape);
}

}  // namespace

Channels Channels::Of(Shape shape, std::vector<double> values) {
  if (std::equal(values.begin() + 1, values.end(), values.begin())) return Number(values[0]);
  return {.shape = std::move(shape), .values = std::move(values)};
}

std::optional<Channels> Channels::Of(const Node& node) {
  if (!node.IsConstant()) return std::nullopt;
  const Shape shape = node.type.shape.value();
  const int64_t count = ElementCount(shape);
  if (count == 0 || (count > 1 && std::ranges::max(shape) != count)) return std::nullopt;
  std::vector<double> values = Evaluate(node, {}).ToDoubles();
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
    return std::nullopt;
  return Of(shape, std::move(values));
}

bool Channels::is_whole() const {
  return std::ranges::all_of(values, [](double value) { return value == std::trunc(value); });
}

ValueId Channels::AddTo(Builder& builder, ScalarType type) const {
  return builder.Constant(Tensor::OfDoubles({.scalar = type, .shape = shape}, values));
}

std::optional<Channels> MultiplyAdd(const Channels& a, const Channels& factor,
                                    const Channels& addend) {
  Shape shape;
  for (const Channels* each : {&a, &factor, &addend}) {
    if (each->is_number()) continue;
    if (!shape.empty() && shape != each->shape) return std::nullopt;
    shape = each->shape;
  }
  std::vector<double> values(ElementCount(shape));
  for (size_t i = 0; i < values.size(); ++i) {
    const auto at = [i](const Channels& x) { return x.values[x.is_number() ? 0 : i]; };
    values[i] = at(a) * at(factor) + at(addend);
    if (!std::isfinite(static_cast<float>(values[i]))) return std::nullopt;
  }
  return Channels::Of(std::move(shape), std::move(values));
}

bool Affine::is_clamped() const { return std::isfinite(low) || std::isfinite(high); }

std::optional<Affine> MultiplyAdd(Affine x, const Channels& factor, const Channels& addend) {
  if (x.is_clamped()) {
    if (!factor.is_number() || !addend.is_number() || factor.values[0] <= 0) return std::nullopt;
    x.low = x.low * factor.values[0] + addend.values[0];
    x.high = x.high * factor.values[0] + addend.values[0];
  }
  for (Affine::Part& part : x.parts) {
    const std::optional<Channels> scale = MultiplyAdd(part.scale, factor);
    if (!scale) return std::nullopt;
    part.scale = *scale;
  }
  const std::optional<Channels> offset = MultiplyAdd(x.offset, factor, addend);
  if (!offset) return std::nullopt;
  x.offset = *offset;
  return x;
}

std::optional<Affine> Sum(Affine a, const Affine& b) {
  if (a.is_clamped() || b.is_clamped()) return std::nullopt;
  a.parts.insert(a.parts.end(), b.parts.begin(), b.parts.end());
  return MultiplyAdd(std::move(a), Channels::Number(1), b.offset);
}

std::optional<Affine> Moved(Builder& builder, Affine x, const op::Any& move) {
  const Sizes from = builder.shape(x.parts[0].integers);
  op::Any of_integers = move;
  if (auto* view = std::get_if<op::View>(&of_integers)) {
    if (view->border == op::Border::kFill && !op::StaysInside(*view, from)) {
      const std::optional<Dequantized> bytes = AsDequantized(builder, x);
      if (!bytes || view->fill != 0) return std::nullopt;
      view->fill = bytes->zero;
    } else {
      view->fill = 0;
    }
  }
  for (Affine::Part& part : x.parts) {
    const std::optional<Channels> scale = Moved(part.scale, move, from);
    if (!scale) return std::nullopt;
    part = {.integers = builder.Add(of_integers, {part.integers}), .scale = *scale};
  }
  const std::optional<Channels> offset = Moved(x.offset, move, from);
  if (!offset) return std::nullopt;
  x.offset = *offset;
  return x;
}

std::optional<Dequantized> AsDequantized(const Builder& builder, const Affine& x) {
  const auto& [codes, scales] = x.parts[0];
  if (x.parts.size() != 1 || builder.type(codes).scalar != ScalarType::kUint8 ||
      !scales.is_number() || !x.offset.is_number() || x.is_clamped()) {
    return std::nullopt;
  }
  const double scale = scales.values[0];
  const double zero = std::rint(-x.offset.values[0] / scale);
  if (!(scale > 0 && zero >= 0 && zero <= 255) || zero * scale != -x.offset.values[0])
    return std::nullopt;
  return Dequantized{.codes = codes, .zero = static_cast<int>(zero), .scale = scale};
}

ValueId AddFloats(Builder& builder, const Affine& x) {
  constexpr ScalarType kFloat = ScalarType::kFloat32;
  ValueId sum = x.offset.AddTo(builder, kFloat);
  for (const auto& [integers, scale] : x.parts) {
    const ValueId part = builder.Map(
        MapOp::kMultiply, {builder.Cast(integers, kFloat), scale.AddTo(builder, kFloat)});
    sum = builder.Map(MapOp::kAdd, {part, sum});
  }
  if (std::isfinite(x.low)) sum = builder.Map(MapOp::kMax, {sum, builder.Scalar(kFloat, x.low)});
  if (std::isfinite(x.high)) sum = builder.Map(MapOp::kMin, {sum, builder.Scalar(kFloat, x.high)});
  return sum;
}

}  // namespace ingot
