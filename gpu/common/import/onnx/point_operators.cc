#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/computed_sizes.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/resize.h"
#include "gpu/common/import/lower/suppression.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/lower/windows.h"
#include "gpu/common/import/onnx/node.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/ir/value_type.h"

// Sampling an image at given points, pooling and choosing its regions, and adding patches into one.
namespace ingot::onnx {
namespace {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.

using Filter = Resizing::Filter;

// A whole position, held as a float, and its share of a sample.
struct Tap {
  Value position;
  Value weight;
};

std::vector<Tap> FilterTaps(Value at, Filter filter) {
  if (filter == Filter::kNearest)
    return {{.position = Round(at), .weight = at.graph().Filled({}, 1)}};
  const Value first = Floor(at);
  const Value t = at - first;
  if (filter == Filter::kLinear)
    return {{.position = first, .weight = 1 - t}, {.position = first + 1, .weight = t}};
  constexpr double kA = -0.75;
  const auto near = [](Value d) { return (d * (kA + 2) - (kA + 3)) * d * d + 1; };
  const auto far = [](Value d) { return (((d - 5) * d + 8) * d - 4) * kA; };
  return {{.position = first - 1, .weight = far(t + 1)},
          {.position = first, .weight = near(t)},
          {.position = first + 1, .weight = near(1 - t)},
          {.position = first + 2, .weight = far(2 - t)}};
}

enum GridPadding { kZeros, kBorder, kReflection };

Tap BringInside(Tap tap, const Size& size, int padding, bool align_corners) {
  if (padding == kReflection && size.max() > 1) {
    const Size period = Size::Max(align_corners ? 2 * (size - 1) : 2 * size, 1);
    const Value phase =
        FloorRemainder(tap.position, tap.position.graph().SizeValue(period, ScalarType::kFloat32));
    tap.position = Min(phase, period - (align_corners ? 0 : 1) - phase);
  }
  const Value inside = Clamp(tap.position, 0, size - 1);
  return {.position = inside,
          .weight =
              padding == kZeros ? Select(Equal(inside, tap.position), tap.weight, 0) : tap.weight};
}

// `points` has the coordinates on each axis of an image. The taps' positions are int32, in the
// flattened image.
std::vector<Tap> FlatTaps(const std::vector<Value>& points, const Sizes& sizes, Filter filter,
                          int padding, bool align_corners = false) {
  Lowering& graph = points[0].graph();
  std::vector<Tap> taps = {
      {.position = graph.Filled({ScalarType::kInt32, {}}, 0), .weight = graph.Filled({}, 1)}};
  for (int i = 0; i < points.size(); ++i) {
    std::vector<Tap> product;
    for (const Tap& raw : FilterTaps(points[i], filter)) {
      const Tap tap = BringInside(raw, sizes[i], padding, align_corners);
      const Value index = tap.position.Cast(ScalarType::kInt32);
      for (const Tap& outer : taps)
        product.push_back(
            {.position = outer.position * sizes[i] + index, .weight = outer.weight * tap.weight});
    }
    taps = std::move(product);
  }
  return taps;
}

// The last axis of `image` is the flattened one.
Value Interpolate(Value image, const std::vector<Tap>& taps) {
  std::optional<Value> result;
  for (const Tap& tap : taps) {
    const Value share = image.Apply(op::Gather{image.Axis(-1)}, {tap.position}) * tap.weight;
    result = result ? *result + share : share;
  }
  return *result;
}

Results ImportGridSample(Node& node) {
  constexpr Filter kFilters[] = {Filter::kLinear, Filter::kLinear, Filter::kNearest, Filter::kCubic,
                                 Filter::kCubic};
  const Filter filter =
      kFilters[node.Choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"})];
  const int padding = node.Choice("padding_mode", {"zeros", "border", "reflection"});
  const bool align = node.Flag("align_corners");
  const Value x = node[0];
  const int count = x.rank() - 2;
  if (count < 1 || count > 3) return node.Refuse(absl::StrCat("an input of rank ", x.rank()));
  const Value grid = ReshapeInferring(node[1], {x.size(0), 1, -1, count});

  const auto half = [&](const Size& size) -> Operand {
    if (size.is_fixed()) return static_cast<double>(size.value()) / 2;
    return node.graph().SizeValue(size, ScalarType::kFloat32) * 0.5;
  };

  std::vector<Value> points;
  for (int i = 0; i < count; ++i) {
    const Size size = x.size(i + 2);
    points.push_back(grid.At(3, count - 1 - i) * half(align ? size - 1 : size) + half(size - 1));
  }
  const Value image = ReshapeInferring(x, {x.size(0), x.size(1), -1});
  return Interpolate(image, FlatTaps(points, x.sizes(2), filter, padding, align))
      .Reshape(Join({x.sizes(0, 2), node[1].sizes(1, count + 1)}));
}

Results ImportAffineGrid(Node& node) {
  Lowering& graph = node.graph();
  const bool align = node.Flag("align_corners");
  const Sizes shape = node[1].AsSizes();
  const int count = static_cast<int>(shape.size()) - 2;
  constexpr char kProblem[] = "the matrices do not fit the size";
  if (!node.Require(count == 2 || count == 3, kProblem) ||
      !graph.RequireEqual(node[0].shape(), {shape[0], count, count + 1}, kProblem)) {
    return node.Failed();
  }
  const auto column = [&](int index) {
    return node[0].At(2, index).Reshape(Join({{shape[0]}, Sizes(count, 1), {count}}));
  };
  Value grid = column(count);
  for (int i = 0; i < count; ++i) {
    const Size& size = shape[i + 2];
    const Value at =
        (graph.Iota(size) * 2 - (size - 1)).Float() / Size::Max(align ? size - 1 : size, 1);
    grid = grid + at.Along(i + 1, count + 2) * column(count - 1 - i);
  }
  return grid;
}

// One for each size. None if they are malformed.
std::vector<Window> ReadWindows(Node& node, const Shape& sizes) {
  const size_t count = sizes.size();
  const Shape strides = node.Ints("strides", Shape(count, 1));
  const Shape dilations = node.Ints("dilations", Shape(count, 1));
  const Shape pads = node.Ints("pads", Shape(2 * count, 0));
  const auto is_sound = [](const Shape& list, size_t length, int64_t least) {
    return list.size() == length &&
           std::ranges::all_of(list, [&](int64_t x) { return x >= least && x <= kMaxElements; });
  };
  if (!node.Require(count > 0 && count <= kMaxModelRank - 2 && is_sound(sizes, count, 1) &&
                        is_sound(strides, count, 1) && is_sound(dilations, count, 1) &&
                        is_sound(pads, 2 * count, 0),
                    "the kernel shape, strides, dilations or pads do not fit the input")) {
    return {};
  }
  std::vector<Window> windows;
  for (size_t i = 0; i < count; ++i) {
    windows.push_back({.size = sizes[i],
                       .stride = strides[i],
                       .dilation = dilations[i],
                       .pad_before = pads[i],
                       .pad_after = pads[count + i]});
  }
  return windows;
}

Size PlacesOf(const Window& window, const Size& size) {
  return (size + window.pad_before + window.pad_after - window.span()) / window.stride + 1;
}

// Samples a column for each place, as Conv would but at the offsets, and multiplies by the weights.
Results ImportDeformConv(Node& node) {
  Lowering& graph = node.graph();
  const Value x = node[0];
  const Value weights = node[1];
  const Shape whole = weights.FixedShape();
  const Shape kernel(whole.begin() + std::min(weights.rank(), 2), whole.end());
  const int64_t groups = node.Int("group", 1);
  const int64_t offset_groups = node.Int("offset_group", 1);
  const int64_t channels = x.FixedSize(1);
  const std::vector<Window> windows = ReadWindows(node, kernel);
  if (!node.Require(node.Ints("kernel_shape", kernel) == kernel && x.rank() == weights.rank() &&
                        groups > 0 && offset_groups > 0 && channels == whole[1] * groups &&
                        whole[0] % groups == 0 && channels % offset_groups == 0,
                    "the weights or the groups do not fit the input")) {
    return node.Failed();
  }
  const int count = static_cast<int>(windows.size());
  const int64_t cells = ElementCount(kernel);
  const Size batch = x.size(0);
  Sizes places;
  for (int i = 0; i < count; ++i) places.push_back(PlacesOf(windows[i], x.size(i + 2)));
  graph.RequireEqual(node[2].shape(), Join({{batch, offset_groups * cells * count}, places}),
                     "the offsets do not fit the result");
  const Value offsets = node[2].Reshape(Join({{batch, offset_groups}, kernel, {count}, places}));
  const Sizes flat = {batch, offset_groups, 1, cells * ElementCount(places)};
  std::vector<Value> points;
  for (int i = 0; i < count; ++i) {
    const Window& window = windows[i];
    const Value cell = graph.Iota(window.size).Along(i, 2 * count) * Size(window.dilation);
    const Value place = graph.Iota(places[i]).Along(count + i, 2 * count) * Size(window.stride);
    points.push_back(
        (offsets.At(2 + count, i) + (cell.Float() + (place - window.pad_before).Float()))
            .Reshape(flat));
  }
  const Value image =
      x.Reshape({batch, offset_groups, channels / offset_groups, ElementCount(x.sizes(2))});
  Value columns = Interpolate(image, FlatTaps(points, x.sizes(2), Filter::kLinear, kZeros));
  if (node.Has(4)) columns = columns * node[4].Reshape(flat);
  const int64_t depth = whole[1] * cells;
  const Value product = MatMul(weights.Reshape({groups, whole[0] / groups, depth}),
                               columns.Reshape({batch, groups, depth, ElementCount(places)}))
                            .Reshape(Join({{batch, whole[0]}, places}));
  return node.Has(3) ? product + node[3].Along(1, x.rank()) : product;
}

// Axis by axis, each pixel adds up the cells of the blocks that cover it.
Results ImportCol2Im(Node& node) {
  Lowering& graph = node.graph();
  const Sizes image = node[1].AsSizes();
  const Shape block = node[2].Ints();
  const std::vector<Window> windows = ReadWindows(node, block);
  if (!node.Require(
          image.size() == block.size() && CheckShape(block).ok() && CheckShape(image).ok(),
          "the block does not fit the image") ||
      !node[0].RequireRank(3)) {
    return node.Failed();
  }
  const int count = static_cast<int>(block.size());
  Sizes places;
  for (int i = 0; i < count; ++i) places.push_back(PlacesOf(windows[i], image[i]));
  graph.RequireEqual(node[0].size(2), ElementCount(places),
                     "the number of blocks does not fit the image");
  Value x = node[0].Reshape(
      Join({{node[0].size(0), node[0].size(1) / ElementCount(block)}, block, places}));
  // The next axis of the block is always axis 2, and that of its places lies `count` further on.
  for (int i = 0; i < count; ++i) {
    const Window& window = windows[i];
    const Size stride = window.stride;
    const Value start = graph.Iota(image[i]).Along(2 + count, x.rank()) + window.pad_before -
                        graph.Iota(window.size).Along(2, x.rank()) * Size(window.dilation);
    const Value place = start / stride;
    const Value covers =
        GreaterEqual(start, 0) & Equal(place * stride, start) & Less(place, places[i]);
    x = Sum(Select(covers, x.Apply(op::Gather{2 + count}, {place}), 0), {2}, false);
  }
  return x;
}

Results ImportRoiAlign(Node& node) {
  constexpr char kMode[] = "coordinate_transformation_mode";
  // Set 16 brought the attribute, with a default that earlier sets do not have.
  const bool centers = node.Choice(kMode, {"half_pixel", "output_half_pixel"}) == 0 &&
                       (node.opset() >= 16 || node.HasAttribute(kMode));
  const op::RoiAlign align = {.rows = node.Int("output_height", 1),
                              .columns = node.Int("output_width", 1),
                              .samples = node.Int("sampling_ratio", 0),
                              .takes_max = node.Choice("mode", {"avg", "max"}) == 1};
  const Value corners = node[1] * node.Float("spatial_scale", 1) - (centers ? 0.5 : 0);
  if (!node.graph().RequireEqual(corners.shape(), {node[2].count(), 4},
                                 "the regions do not match their indices")) {
    return node.Failed();
  }
  const Value starts = corners.Slice(1, 0, 2);
  const Value extents = corners.Slice(1, 2, 2) - starts;
  return node[0].Apply(align, {Concat({starts, centers ? extents : Max(extents, 1)}, 1),
                               node[2].Cast(ScalarType::kInt32).Reshape({corners.size(0)})});
}

// Gives a row of image, class and box for each pick.
Results ImportNonMaxSuppression(Node& node) {
  Lowering& graph = node.graph();
  const Value boxes = EdgesOf(node[0], node.Flag("center_point_box"));
  const Value picks = Suppress(boxes, node[1],
                               {.most = node.Has(2) ? node[2] : graph.Integers({0}),
                                .limit = node.Has(3) ? node[3] : graph.Filled({}, 0),
                                .floor = node.Optional(4)});
  const Value places = TruePositions(GreaterEqual(picks, 0));
  const Value rows = places / picks.size(2);
  const Size classes = Size::Max(picks.size(1), 1);
  return Stack({rows / classes, Map(MapOp::kRemainder, rows, classes),
                Take(picks.Flatten(), places, 0)},
               1)
      .Cast(ScalarType::kInt64);
}

constexpr Operator kOperators[] = {
    {"AffineGrid", ImportAffineGrid},
    {"Col2Im", ImportCol2Im},
    {"DeformConv", ImportDeformConv},
    {"GridSample", ImportGridSample},
    {"NonMaxSuppression", ImportNonMaxSuppression, "Up to 262,144 boxes."},
    {"RoiAlign", ImportRoiAlign},
};

}  // namespace

absl::Span<const Operator> PointOperators() { return kOperators; }

}  // namespace ingot::onnx
