#include "gpu/common/import/lower/movement.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/type_check.h"

namespace ingot::lower {
namespace {

// Turns the coordinates on the last axis into row-major positions in a tensor of `sizes`.
Value FlatIndices(Value indices, const Shape& sizes) {
  if (sizes.empty()) return indices.graph().Invalid("the indices have no coordinates");
  if (sizes.size() == 1) return indices;
  indices = indices.Cast(ScalarType::kInt32);
  Value flat = FromStart(indices.Slice(-1, 0, 1), sizes[0]);
  for (int i = 1; i < sizes.size(); ++i) {
    flat = flat * static_cast<double>(sizes[i]) + FromStart(indices.Slice(-1, i, 1), sizes[i]);
  }
  return flat;
}

}  // namespace

Value ReshapeInferring(Value x, Shape shape) {
  if (const auto open = std::find(shape.begin(), shape.end(), -1); open != shape.end()) {
    *open = 1;
    const int64_t known = CheckShape(shape).ok() ? ElementCount(shape) : 0;
    *open = known > 0 && x.count() % known == 0 ? x.count() / known : -1;
  }
  if (!CheckShape(shape).ok()) {
    return x.graph().Invalid(absl::StrCat(ShapeText(x.shape()), " cannot take the shape [",
                                          absl::StrJoin(shape, ", "), "]"));
  }
  return x.Reshape(std::move(shape));
}

Value Squeeze(Value x, absl::Span<const int64_t> axes) {
  Shape shape = x.shape();
  if (axes.empty()) std::erase(shape, 1);
  int removed = 0;
  for (int axis : x.Axes(axes)) shape.erase(shape.begin() + (axis - removed++));
  return x.Reshape(std::move(shape));
}

Value Unsqueeze(Value x, absl::Span<const int64_t> axes) {
  const std::vector<int> added = x.WithRank(x.rank() + static_cast<int>(axes.size())).Axes(axes);
  if (!x.graph().Require(added.size() == axes.size(), "an axis repeats")) return x;
  Shape shape = x.shape();
  for (int axis : added) shape.insert(shape.begin() + axis, 1);
  return x.Reshape(std::move(shape));
}

Value Concat(const std::vector<Value>& parts, int64_t axis) {
  const op::Concat concat{parts[0].Axis(axis)};
  return parts.size() == 1 ? parts[0] : parts[0].Apply(concat, absl::MakeSpan(parts).subspan(1));
}

Value Stack(std::vector<Value> parts, int64_t axis) {
  for (Value& part : parts) part = Unsqueeze(part, {axis});
  return Concat(parts, axis);
}

std::vector<Value> Split(Value x, int64_t axis, const Shape& sizes) {
  std::vector<Value> parts;
  int64_t start = 0;
  for (int64_t size : sizes) {
    parts.push_back(x.Slice(axis, start, size));
    if (!x.graph().ok()) return parts;
    start += size;
  }
  x.graph().Require(start == x.size(axis), "the parts do not add up to the whole");
  return parts;
}

Value SliceBetween(Value x, int64_t axis, int64_t start, int64_t end, int64_t step) {
  if (step == 0) return x.graph().Invalid("a slice's step is zero");
  const int64_t size = x.size(axis);
  step = std::clamp(step, -size - 1, size + 1);
  const int64_t low = step > 0 ? 0 : -1;
  const auto place = [&](int64_t i) { return std::clamp(i < 0 ? i + size : i, low, size + low); };
  const int64_t distance = step > 0 ? place(end) - place(start) : place(start) - place(end);
  const int64_t count = DivideRoundUp(std::max<int64_t>(distance, 0), std::abs(step));
  return x.Slice(axis, place(start), count, count > 1 ? step : 1);
}

Value Reverse(Value x, int64_t axis) { return x.Slice(axis, x.size(axis) - 1, x.size(axis), -1); }

Value Tile(Value x, const Shape& repeats) {
  if (!x.graph().Require(repeats.size() == x.rank() && CheckShape(repeats).ok(),
                         "the repeats do not fit the input")) {
    return x;
  }
  if (ElementCount(repeats) == 1) return x;
  op::View view{.start = Shape(x.rank(), 0)};
  Shape tiled = x.shape();
  for (int axis = 0; axis < tiled.size(); ++axis) {
    if (repeats[axis] != 1) view.axes.push_back({repeats[axis]});
    if (repeats[axis] == 1 || tiled[axis] != 1) view.axes.push_back({tiled[axis], axis});
    tiled[axis] *= repeats[axis];
  }
  return x.Apply(view).Reshape(tiled);
}

Value PadWith(Value x, const Shape& before, const Shape& after, const std::optional<Value>& fill) {
  if (!fill) return x.Pad(before, after);
  if (fill->IsConstant()) return x.Pad(before, after, op::Border::kFill, fill->Double());
  const Value inside = x.graph().Filled({ScalarType::kBool, x.shape()}, 1).Pad(before, after);
  return Select(inside, x.Pad(before, after), fill->Reshape({}));
}

Value Shuffle(Value x, const Shape& split, absl::Span<const int64_t> order, const Shape& merged) {
  return x.Reshape(split).Transpose(order).Reshape(merged);
}

Value Take(Value data, Value indices, int64_t axis, int64_t batch_rank) {
  const int along = data.Axis(axis);
  if (!data.graph().Require(batch_rank >= 0 && batch_rank <= std::min(along, indices.rank()),
                            "the number of batch axes is out of range")) {
    return data;
  }
  const Shape picked = indices.sizes(batch_rank);
  const Shape shape = Join({data.sizes(0, along), picked, data.sizes(along + 1)});
  if (indices.count() == 1 && indices.IsConstant()) {
    const int64_t index = indices.Int();
    return data.Slice(along, index < 0 ? index + data.size(along) : index, 1).Reshape(shape);
  }
  const Shape aligned = Join({indices.sizes(0, batch_rank), Shape(data.rank() - batch_rank, 1)});
  return data
      .Apply(op::Gather{along}, {indices.Reshape(WithSize(aligned, along, ElementCount(picked)))})
      .Reshape(shape);
}

Value GatherNd(Value data, Value indices, int64_t batch_rank) {
  const int64_t depth = indices.size(-1);
  if (!data.graph().Require(batch_rank >= 0 && batch_rank <= data.rank() - depth,
                            "the indices have more coordinates than the data has axes")) {
    return data;
  }
  const Shape indexed = data.sizes(batch_rank, batch_rank + depth);
  const Value rows = data.Reshape(
      Join({data.sizes(0, batch_rank), {ElementCount(indexed)}, data.sizes(batch_rank + depth)}));
  return Take(rows, Squeeze(FlatIndices(indices, indexed), {-1}), batch_rank, batch_rank);
}

Value ScatterNd(Value data, Value indices, Value updates, op::Scatter scatter) {
  const int64_t depth = indices.size(-1);
  data.graph().Require(depth <= data.rank(),
                       "the indices have more coordinates than the data has axes");
  const Shape indexed = data.sizes(0, depth);
  const int64_t width = ElementCount(data.sizes(depth));
  const Value rows = FlatIndices(indices, indexed).Along(0, 2);
  scatter.axis = 0;
  return data.Reshape({ElementCount(indexed), width})
      .Apply(scatter, {rows, updates.Reshape({rows.count(), width})})
      .Reshape(data.shape());
}

Value ReverseSequence(Value x, Value lengths, int64_t time_axis, int64_t batch_axis) {
  const int time = x.Axis(time_axis);
  const Value step = x.graph().Iota(x.size(time)).Along(time, x.rank());
  const Value last = lengths.Cast(ScalarType::kInt32).Along(x.Axis(batch_axis), x.rank()) - 1;
  return x.Apply(op::Gather{time}, {Select(LessEqual(step, last), last - step, step)});
}

Value OneHot(Value indices, int64_t depth, int64_t axis) {
  const Value spread = Unsqueeze(indices.Cast(ScalarType::kInt32), {axis});
  return Equal(spread, indices.graph().Iota(depth).Along(spread.Axis(axis), spread.rank()));
}

Value DiagonalOffsets(Lowering& graph, int64_t rows, int64_t columns) {
  const Value row = graph.Iota(rows).Along(0, 2);
  return graph.Iota(columns) - row;
}

Value FromStart(Value indices, int64_t size) {
  return Select(Less(indices, 0), indices + static_cast<double>(size), indices);
}

}  // namespace ingot::lower
