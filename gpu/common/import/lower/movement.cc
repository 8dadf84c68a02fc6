#include "gpu/common/import/lower/movement.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/ir/value_type.h"

namespace ingot::lower {
namespace {

// Turns the coordinates on the last axis into row-major positions in a tensor of `sizes`.
Value FlatIndices(Value indices, const Sizes& sizes) {
  if (sizes.empty()) return indices.graph().Invalid("the indices have no coordinates");
  if (sizes.size() == 1) return indices;
  indices = indices.Cast(ScalarType::kInt32);
  Value flat = FromStart(indices.Slice(-1, 0, 1), sizes[0]);
  for (int i = 1; i < sizes.size(); ++i) {
    flat = flat * sizes[i] + FromStart(indices.Slice(-1, i, 1), sizes[i]);
  }
  return flat;
}

}  // namespace

Value ReshapeInferring(Value x, Sizes shape) {
  if (const auto open = std::find(shape.begin(), shape.end(), -1); open != shape.end()) {
    *open = 1;
    const Size known = CheckShape(shape).ok() ? ElementCount(shape) : 0;
    // Where it is not known to divide, the Reshape has that checked in each run.
    const Size rest = known == 0 ? 1 : x.count() % known;
    *open = rest.is_fixed() && rest != 0 ? -1 : x.count() / known;
  }
  if (!CheckShape(shape).ok()) {
    return x.graph().Invalid(absl::StrCat(
        ShapeText(x.shape()), " cannot take the shape [",
        absl::StrJoin(shape, ", ",
                      [](std::string* text, const Size& size) { *text += size.Text(); }),
        "]"));
  }
  return x.Reshape(std::move(shape));
}

Value Squeeze(Value x, absl::Span<const int64_t> axes) {
  Sizes shape = x.shape();
  if (axes.empty()) {
    std::erase(shape, 1);
    for (const Size& size : shape) {
      if (size.min() > 1 || size.max() < 1) continue;
      return x.graph().Refuse(absl::StrCat("removing every axis of size 1 from ",
                                           ShapeText(x.shape()), ", whose rank then varies unless ",
                                           size.Text(), " is kept above 1,"));
    }
  }
  int removed = 0;
  for (int axis : x.Axes(axes)) {
    const auto size = shape.begin() + (axis - removed++);
    if (!size->is_fixed()) x.graph().RequireEqual(*size, 1, "an axis cannot be removed");
    shape.erase(size);
  }
  return x.Reshape(std::move(shape));
}

Value Unsqueeze(Value x, absl::Span<const int64_t> axes) {
  const std::vector<int> added = x.WithRank(x.rank() + static_cast<int>(axes.size())).Axes(axes);
  if (!x.graph().Require(added.size() == axes.size(), "an axis repeats")) return x;
  Sizes shape = x.shape();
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

std::vector<Value> Split(Value x, int64_t axis, const Sizes& sizes) {
  std::vector<Value> parts;
  Size start = 0;
  for (const Size& size : sizes) {
    parts.push_back(x.Slice(axis, start, size));
    if (!x.graph().ok()) return parts;
    start += size;
  }
  x.graph().RequireEqual(start, x.size(axis), "the parts do not add up to the whole");
  return parts;
}

Value SliceBetween(Value x, int64_t axis, const Size& start, const Size& end, int64_t step) {
  if (step == 0) return x.graph().Invalid("a slice's step is zero");
  const Size size = x.size(axis);
  step = std::clamp(step, -size.max() - 1, size.max() + 1);
  const int64_t low = step > 0 ? 0 : -1;
  const auto place = [&](const Size& i) {
    return Size::Min(Size::Max(FromStart(i, size), low), size + low);
  };
  const Size distance = step > 0 ? place(end) - place(start) : place(start) - place(end);
  const Size count = DivideRoundUp(Size::Max(distance, 0), std::abs(step));
  if (count.max() <= 1) step = 1;
  if (!x.graph().ok() || (place(start) == 0 && count == size && step == 1)) return x;
  // It lies inside, which a Slice could not always tell, and would have each run check.
  const int along = x.Axis(axis);
  op::View view = op::IdentityView(x.shape());
  view.start[along] = place(start);
  view.axes[along] = {.size = count, .source = along, .step = step};
  return x.Apply(std::move(view));
}

Value Reverse(Value x, int64_t axis) { return x.Slice(axis, x.size(axis) - 1, x.size(axis), -1); }

Value Tile(Value x, const Sizes& repeats) {
  if (!x.graph().Require(repeats.size() == x.rank() && CheckShape(repeats).ok(),
                         "the repeats do not fit the input")) {
    return x;
  }
  if (ElementCount(repeats) == 1) return x;
  op::View view{.start = Sizes(x.rank(), 0)};
  Sizes tiled = x.shape();
  for (int axis = 0; axis < tiled.size(); ++axis) {
    if (repeats[axis] != 1) view.axes.push_back({.size = repeats[axis]});
    if (repeats[axis] == 1 || tiled[axis] != 1)
      view.axes.push_back({.size = tiled[axis], .source = axis});
    tiled[axis] *= repeats[axis];
  }
  return x.Apply(view).Reshape(tiled);
}

Value PadWith(Value x, const Sizes& before, const Sizes& after, const std::optional<Value>& fill) {
  if (!fill) return x.Pad(before, after);
  // A border is a double, which does not hold every int64.
  if (fill->IsConstant() && (IsFloat(x.scalar()) || std::abs(fill->Double()) < 0x1p53))
    return x.Pad(before, after, op::Border::kFill, fill->Double());
  const Value inside = x.graph().Filled({ScalarType::kBool, x.shape()}, 1).Pad(before, after);
  return Select(inside, x.Pad(before, after), fill->Reshape({}));
}

Value Shuffle(Value x, const Sizes& split, absl::Span<const int64_t> order, const Sizes& merged) {
  return x.Reshape(split).Transpose(order).Reshape(merged);
}

Value Take(Value data, Value indices, int64_t axis, int64_t batch_rank) {
  const int along = data.Axis(axis);
  if (!data.graph().Require(batch_rank >= 0 && batch_rank <= std::min(along, indices.rank()),
                            "the number of batch axes is out of range")) {
    return data;
  }
  const Sizes picked = indices.sizes(batch_rank);
  const Sizes shape = Join({data.sizes(0, along), picked, data.sizes(along + 1)});
  if (indices.count() == 1 && indices.IsConstant()) {
    return data.Slice(along, FromStart(indices.Int(), data.size(along)), 1).Reshape(shape);
  }
  const Sizes aligned = Join({indices.sizes(0, batch_rank), Sizes(data.rank() - batch_rank, 1)});
  return data
      .Apply(op::Gather{along}, {indices.Reshape(WithSize(aligned, along, ElementCount(picked)))})
      .Reshape(shape);
}

Value GatherNd(Value data, Value indices, int64_t batch_rank) {
  const int64_t depth = indices.FixedSize(-1);
  if (!data.graph().Require(batch_rank >= 0 && batch_rank <= data.rank() - depth,
                            "the indices have more coordinates than the data has axes")) {
    return data;
  }
  const Sizes indexed = data.sizes(batch_rank, batch_rank + depth);
  const Value rows = data.Reshape(
      Join({data.sizes(0, batch_rank), {ElementCount(indexed)}, data.sizes(batch_rank + depth)}));
  return Take(rows, Squeeze(FlatIndices(indices, indexed), {-1}), batch_rank, batch_rank);
}

Value ScatterNd(Value data, Value indices, Value updates, op::Scatter scatter) {
  const int64_t depth = indices.FixedSize(-1);
  data.graph().Require(depth <= data.rank(),
                       "the indices have more coordinates than the data has axes");
  const Sizes indexed = data.sizes(0, depth);
  const Size width = ElementCount(data.sizes(depth));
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

Value OneHot(Value indices, const Size& depth, int64_t axis) {
  const Value spread = Unsqueeze(indices.Cast(ScalarType::kInt64), {axis});
  const Value classes = indices.graph().Iota(depth).Cast(ScalarType::kInt64);
  return Equal(spread, classes.Along(spread.Axis(axis), spread.rank()));
}

Value DiagonalOffsets(Lowering& graph, const Size& rows, const Size& columns) {
  const Value row = graph.Iota(rows).Along(0, 2);
  return graph.Iota(columns) - row;
}

Value FromStart(Value indices, const Size& size) {
  return Select(Less(indices, 0), indices + size, indices);
}

Size FromStart(const Size& index, const Size& size) {
  return index + size * Size::Min(Size::Max(-index, 0), 1);
}

}  // namespace ingot::lower
