#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/computed_sizes.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/onnx/node.h"
#include "gpu/common/ir/conditions.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/ir/value_type.h"

// Operators that make, reshape, cut and index tensors.
namespace ingot::onnx {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.

namespace {

Results ImportConstant(Node& node) {
  Lowering& graph = node.graph();
  if (node.HasAttribute("value_int")) return node.IntegerValue("value_int", AttributeProto::kInt);
  if (node.HasAttribute("value_ints"))
    return node.IntegerValue("value_ints", AttributeProto::kInts);
  if (node.HasAttribute("value_float")) return graph.Filled({}, node.Float("value_float", 0));
  if (node.HasAttribute("value_floats")) return graph.Floats(node.Floats("value_floats"));
  if (!node.HasAttribute("value")) node.RefuseUnread();
  return node.TensorValue("value");
}

Results ImportConstantOfShape(Node& node) {
  Value value = node.HasAttribute("value") ? node.TensorValue("value") : node.graph().Filled({}, 0);
  if (IsFloat(value.scalar())) value = value.Float();
  return value.Reshape({}).Broadcast(node[0].AsSizes());
}

Results ImportEyeLike(Node& node) {
  const Value offsets = DiagonalOffsets(node.graph(), node[0].size(0), node[0].size(1));
  return Equal(offsets, static_cast<double>(node.Int("k", 0)))
      .Cast(node.Type("dtype", node[0].scalar()));
}

Results ImportShape(Node& node) {
  const int rank = node[0].rank();
  const auto place = [&](int64_t axis) { return axis < 0 ? axis + rank : axis; };
  return node.graph().SizeList(
      node[0].sizes(place(node.Int("start", 0)), place(node.Int("end", rank))));
}

Results ImportSize(Node& node) { return node.graph().SizeList({node[0].count()}).Reshape({}); }
Results ImportSqueeze(Node& node) { return Squeeze(node[0], node.IntsOrInput("axes", 1)); }
Results ImportUnsqueeze(Node& node) { return Unsqueeze(node[0], node.IntsOrInput("axes", 1)); }
Results ImportGather(Node& node) { return Take(node[0], node[1], node.Int("axis", 0)); }
Results ImportGatherNd(Node& node) { return GatherNd(node[0], node[1], node.Int("batch_dims", 0)); }

Results ImportRange(Node& node) {
  node.Ignore("stash_type");  // Every float is float32 inside.
  return Range(node[0], node[1], node[2], /*counts_in_double=*/true);
}

Results ImportTile(Node& node) {
  return node.Has(2) ? node.Refuse("the form with an axis") : Tile(node[0], node[1].AsSizes());
}

Results ImportReshape(Node& node) {
  Sizes shape = node.SizesOrInput("shape", 1);
  const bool allow_zero = node.Flag("allowzero");
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (allow_zero) continue;
    if (shape[axis] == 0) shape[axis] = node[0].size(axis);
    if (shape[axis].is_fixed()) continue;
    // A size that varies may come to zero too, which is only the same if the input's does.
    const Size copied = axis < node[0].rank() ? node[0].size(axis) : 1;
    if (copied == shape[axis]) continue;
    node.graph().RequireAtMost(Size::Min(copied, 1), shape[axis],
                               "a size of zero stands for the input's size");
  }
  return ReshapeInferring(node[0], shape);
}

Results ImportFlatten(Node& node) {
  const Value x = node[0];
  int64_t axis = node.Int("axis", 1);
  if (axis != x.rank()) axis = x.Axis(axis);
  return x.Reshape({ElementCount(x.sizes(0, axis)), ElementCount(x.sizes(axis))});
}

Results ImportExpand(Node& node) {
  const Sizes shape = node[1].AsSizes();
  // Where they can never match, Broadcast's message shows both.
  Conditions unused;
  if (!BroadcastShapes(node[0].shape(), shape, unused).ok()) return node[0].Broadcast(shape);
  return node[0].Broadcast(node.graph().builder().BroadcastShapes(node[0].shape(), shape));
}

Results ImportTranspose(Node& node) {
  const std::vector<int64_t> axes = AxisRange(0, node[0].rank());
  return node[0].Transpose(node.Ints("perm", {axes.rbegin(), axes.rend()}));
}

Results ImportConcat(Node& node) {
  if (!node.Has(0)) return node[0];
  // PyTorch lets an empty list stand beside tensors of any rank.
  std::vector<Value> parts = node.Inputs();
  std::erase_if(parts, [](Value part) { return part.shape() == Sizes{0}; });
  const int64_t axis = node.Int("axis");
  return parts.empty() ? node[0] : Concat(parts, axis);
}

Results ImportSplit(Node& node) {
  const int64_t axis = node.Int("axis", 0);
  const int count = node.output_count();
  Sizes sizes = node.SizesOrInput("split", 1);
  if (!node.Require(count > 0 && node.Int("num_outputs", count) == count,
                    "the number of outputs is wrong")) {
    return node.Failed();
  }
  if (sizes.empty()) {
    sizes.assign(count, DivideRoundUp(node[0].size(axis), count));
    sizes.back() = node[0].size(axis) - (count - 1) * sizes[0];
  }
  return Split(node[0], axis, sizes);
}

Results ImportSlice(Node& node) {
  int64_t longest = 0;
  for (const Size& size : node[0].shape()) longest = std::max(longest, size.max());
  const Sizes starts = node.Has(1) ? node[1].AsPositions(longest) : Sizes(node.Ints("starts"));
  const Sizes ends = node.Has(2) ? node[2].AsPositions(longest) : Sizes(node.Ints("ends"));
  Shape axes = node.IntsOrInput("axes", 3);
  if (axes.empty()) axes = AxisRange(0, static_cast<int>(starts.size()));
  const Shape steps = node.Has(4) ? node[4].Ints() : Shape(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size()) {
    return node.Invalid("the starts, ends, axes and steps differ in length");
  }
  Value x = node[0];
  for (size_t i = 0; i < axes.size(); ++i) {
    // Unlike in Python, a backward slice that starts too low starts at the first element.
    const Size start = steps[i] < 0 ? Size::Max(starts[i], -x.size(axes[i])) : starts[i];
    // ONNX's text would leave nothing. Models mean "to the end", as ONNX Runtime reads it.
    const bool is_endless = steps[i] < 0 && ends[i].min() >= kMaxElements;
    x = SliceBetween(x, axes[i], start, is_endless ? -kMaxElements - 1 : ends[i], steps[i]);
  }
  return x;
}

Results ImportPad(Node& node) {
  const Value x = node[0];
  const Sizes pads = node.SizesOrInput("pads", 1);
  const Shape axes = node.Has(3) ? node[3].Ints() : AxisRange(0, x.rank());
  if (pads.size() != 2 * axes.size()) return node.Invalid("the pads do not match the axes");
  Sizes before(x.rank());
  Sizes after(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    before = WithSize(before, x.Axis(axes[i]), pads[i]);
    after = WithSize(after, x.Axis(axes[i]), pads[axes.size() + i]);
  }
  constexpr op::Border kBorders[] = {op::Border::kFill, op::Border::kReflect, op::Border::kEdge,
                                     op::Border::kWrap};
  const op::Border border = kBorders[node.Choice("mode", {"constant", "reflect", "edge", "wrap"})];
  const float fill = node.Float("value", 0);
  if (border == op::Border::kFill) {
    return node.Has(2) && node[2].count() != 0 ? PadWith(x, before, after, node[2])
                                               : x.Pad(before, after, border, fill);
  }
  // What is cropped away must not come back as a border.
  const auto take_crops = [](Sizes& amounts) {
    Sizes crops;
    for (Size& amount : amounts) {
      crops.push_back(Size::Min(amount, 0));
      amount -= crops.back();
    }
    return crops;
  };
  const Value cropped = x.Pad(take_crops(before), take_crops(after));
  return cropped.Pad(before, after, border);
}

Results ImportCenterCropPad(Node& node) {
  const Value x = node[0];
  const Sizes sizes = node[1].AsSizes();
  const Shape axes = node.Ints("axes", AxisRange(0, x.rank()));
  if (sizes.size() != axes.size()) return node.Invalid("the shape does not match the axes");
  Sizes before(x.rank());
  Sizes after(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    const Size growth = sizes[i] - x.size(axes[i]);
    const Size half = Size::Max(growth, 0) / 2 - Size::Max(-growth, 0) / 2;
    before = WithSize(before, x.Axis(axes[i]), half);
    after = WithSize(after, x.Axis(axes[i]), growth - half);
  }
  return x.Pad(before, after);
}

int64_t BlockSize(Node& node) {
  const int64_t block = node.Int("blocksize");
  return node.Require(block > 0 && block * block <= kMaxElements, "the block size is out of range")
             ? block
             : 1;
}

Results ImportDepthToSpace(Node& node) {
  const Value x = node[0];
  const int64_t block = BlockSize(node);
  const Size depth = x.size(1) / (block * block);
  const Sizes merged = {x.size(0), depth, x.size(2) * block, x.size(3) * block};
  if (node.Choice("mode", {"DCR", "CRD"}) == 0) {
    return Shuffle(x, {x.size(0), block, block, depth, x.size(2), x.size(3)}, {0, 3, 4, 1, 5, 2},
                   merged);
  }
  return Shuffle(x, {x.size(0), depth, block, block, x.size(2), x.size(3)}, {0, 1, 4, 2, 5, 3},
                 merged);
}

Results ImportSpaceToDepth(Node& node) {
  const Value x = node[0];
  const int64_t block = BlockSize(node);
  const Size height = x.size(2) / block;
  const Size width = x.size(3) / block;
  const Shape order =
      node.Choice("mode", {"DCR", "CRD"}) == 0 ? Shape{0, 3, 5, 1, 2, 4} : Shape{0, 1, 3, 5, 2, 4};
  return Shuffle(x, {x.size(0), x.size(1), height, block, width, block}, order,
                 {x.size(0), x.size(1) * block * block, height, width});
}

// The indices may cover only a corner of the data's other axes.
Results ImportGatherElements(Node& node) {
  Value data = node[0];
  const int along = data.Axis(node.Int("axis", 0));
  for (int axis = 0; axis < data.rank(); ++axis) {
    if (axis != along) data = data.Slice(axis, 0, node[1].size(axis));
  }
  return data.Apply(op::Gather{along}, {node[1]});
}

// Where the indices cover only a corner, they are padded with one that is skipped.
Value ScatterElements(Value data, Value indices, Value updates, op::Scatter scatter) {
  const Sizes none(data.rank());
  Sizes missing;
  for (int axis = 0; axis < data.rank(); ++axis) {
    missing.push_back(axis == scatter.axis ? 0 : data.size(axis) - indices.size(axis));
  }
  const auto outside = static_cast<double>(data.size(scatter.axis).max());
  return data.Apply(scatter, {indices.Pad(none, missing, op::Border::kFill, outside),
                              updates.Pad(none, missing)});
}

template <auto kScatter>
Results Scatter(Node& node) {
  using op::Combine;
  constexpr Combine kCombines[] = {Combine::kSum, Combine::kSum, Combine::kProduct,
                                   Combine::kMin, Combine::kMax, Combine::kSum};
  constexpr int kMean = 5;
  const int reduction = node.Choice("reduction", {"none", "add", "mul", "min", "max", "mean"});
  op::Scatter scatter = {.replaces = reduction == 0, .combine = kCombines[reduction]};
  if (node.HasAttribute("axis")) scatter.axis = node[0].Axis(node.Int("axis", 0));
  if (reduction != kMean) return kScatter(node[0], node[1], node[2], scatter);
  // The data counts as one of the values.
  const ScalarType type = node[0].scalar();
  const ScalarType wide = IsFloat(type) || type == ScalarType::kInt64 ? type : ScalarType::kInt32;
  const auto ones = [&](Value x) { return node.graph().Filled({wide, x.shape()}, 1); };
  const Value sum = kScatter(node[0].Cast(wide), node[1], node[2].Cast(wide), scatter);
  const Value count = kScatter(ones(node[0]), node[1], ones(node[2]), scatter);
  return IsFloat(type) ? sum / count : FloorDivide(sum, count).Cast(type);
}

// The condition may be shorter than the axis, or longer.
Results ImportCompress(Node& node) {
  const Value data = node.HasAttribute("axis") ? node[0] : node[0].Flatten();
  const int64_t axis = node.Int("axis", 0);
  const Value condition = SliceBetween(node[1].Flatten(), 0, 0, data.size(axis), 1);
  return Take(data, TruePositions(condition), axis);
}

Results ImportNonZero(Node& node) { return TrueCoordinates(node[0]); }

Results ImportUnique(Node& node) {
  const int64_t axis = node.Int("axis", 0);
  const Value x = node.HasAttribute("axis") ? node[0].MoveAxis(axis, 0) : node[0].Flatten();
  const Distinct distinct = Unique(x, node.Flag("sorted", true));
  return {distinct.values.MoveAxis(0, axis), distinct.firsts.Cast(ScalarType::kInt64),
          distinct.places.Cast(ScalarType::kInt64), distinct.counts.Cast(ScalarType::kInt64)};
}

Results ImportOneHot(Node& node) {
  const Size depth = node[1].AsSize();
  const Value indices = FromStart(node[0].Cast(ScalarType::kInt64), depth);
  return Select(OneHot(indices, depth, node.Int("axis", -1)), node[2].At(0, 1), node[2].At(0, 0));
}

Results ImportTrilu(Node& node) {
  const Value k = node.Has(1) ? node[1].Reshape({}) : node.graph().SizeValue(0);
  const Value offsets =
      DiagonalOffsets(node.graph(), node[0].size(-2), node[0].size(-1)).Cast(k.scalar());
  return Select(node.Flag("upper", true) ? GreaterEqual(offsets, k) : LessEqual(offsets, k),
                node[0], 0);
}

Results ImportReverseSequence(Node& node) {
  return ReverseSequence(node[0], node[1], node.Int("time_axis", 0), node.Int("batch_axis", 1));
}

constexpr Operator kOperators[] = {
    {"CenterCropPad", ImportCenterCropPad},
    {"Compress", ImportCompress},
    {"Concat", ImportConcat},
    {"Constant", ImportConstant, "No sparse values."},
    {"ConstantOfShape", ImportConstantOfShape},
    {"DepthToSpace", ImportDepthToSpace},
    {"Expand", ImportExpand},
    {"EyeLike", ImportEyeLike},
    {"Flatten", ImportFlatten},
    {"Gather", ImportGather},
    {"GatherElements", ImportGatherElements},
    {"GatherND", ImportGatherNd},
    {"NonZero", ImportNonZero},
    {"OneHot", ImportOneHot},
    {"Pad", ImportPad},
    {"Range", ImportRange},
    {"Reshape", ImportReshape},
    {"ReverseSequence", ImportReverseSequence},
    {"Scatter", Scatter<ScatterElements>},
    {"ScatterElements", Scatter<ScatterElements>},
    {"ScatterND", Scatter<ScatterNd>},
    {"Shape", ImportShape},
    {"Size", ImportSize},
    {"Slice", ImportSlice},
    {"SpaceToDepth", ImportSpaceToDepth},
    {"Split", ImportSplit},
    {"Squeeze", ImportSqueeze},
    {"Tile", ImportTile},
    {"Transpose", ImportTranspose},
    {"Trilu", ImportTrilu},
    {"Unique", ImportUnique, "Up to 46,340 elements or slices."},
    {"Unsqueeze", ImportUnsqueeze},
};

}  // namespace

absl::Span<const Operator> MovementOperators() { return kOperators; }

}  // namespace ingot::onnx
