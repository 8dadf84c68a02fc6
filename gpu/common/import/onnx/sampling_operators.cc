#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/ratio.h"
#include "gpu/common/import/lower/resize.h"
#include "gpu/common/import/lower/size_arithmetic.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/onnx/node.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/ir/value_type.h"

// Resizing, and sampling at given points.
namespace ingot::onnx {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.

namespace {

using Filter = Resizing::Filter;
using Rounding = Resizing::Rounding;

enum Transform {
  kHalfPixel,
  kHalfPixelSymmetric,
  kPytorchHalfPixel,
  kAlignCorners,
  kAsymmetric,
  kHalfPixelForNearest,
  kCrop
};

struct Extent {
  int axis = 0;
  Size input;
  Size output;
  Ratio scale = 1;
  Ratio crop_start = 0;
  Ratio crop_end = 1;
};

std::vector<double> OptionalList(Node& node, int input) {
  return node.Has(input) ? node[input].Doubles() : std::vector<double>();
}

// The specification's floor of the product, in the scale's own type.
Size Scaled(Lowering& graph, const Size& size, float scale) {
  if (const std::optional<Size> scaled =
          size.is_fixed() ? std::nullopt : FloorOfProduct(size, scale, graph.folder().steps())) {
    return *scaled;
  }
  const int64_t fixed = graph.Fixed(size, absl::StrCat("a size that is scaled by ", scale));
  return static_cast<int64_t>(std::min(std::floor(scale * static_cast<float>(fixed)), 0x1p31f));
}

void KeepAspectRatio(Lowering& graph, std::vector<Extent>& extents, bool not_larger) {
  constexpr char kWhat[] = "a size whose aspect ratio is kept";
  const auto number = [&](const Extent& extent) {
    return static_cast<double>(graph.Fixed(extent.output, kWhat)) /
           static_cast<double>(graph.Fixed(extent.input, kWhat));
  };
  const Ratio scale =
      (not_larger ? std::ranges::min(extents, {}, number) : std::ranges::max(extents, {}, number))
          .scale;
  for (Extent& extent : extents) {
    extent.scale = scale;
    extent.output = (scale * extent.input + Ratio(1, 2)).Floor();
  }
}

// In ascending order of axis. One of `scales` and `sizes` is empty.
std::vector<Extent> ReadExtents(Node& node, const std::vector<double>& scales, const Sizes& sizes,
                                const std::vector<double>& crop) {
  constexpr char kOutOfRange[] = "a size or scale is out of range";
  const Shape axes = node.Ints("axes", AxisRange(0, node[0].rank()));
  const int policy =
      node.Choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  const size_t count = axes.size();
  if (!node.Require(count > 0 && (sizes.empty() ? scales.size() : sizes.size()) == count &&
                        (crop.empty() || crop.size() == 2 * count),
                    "the scales, sizes or region do not match the axes")) {
    return {};
  }
  std::vector<Extent> extents;
  for (size_t i = 0; i < count; ++i) {
    Extent extent = {.axis = node[0].Axis(axes[i]), .input = node[0].size(axes[i])};
    if (sizes.empty()) {
      if (!node.Require(scales[i] > 0 && scales[i] < kMaxElements, kOutOfRange)) return {};
      extent.scale = Ratio::Near(static_cast<float>(scales[i]));
      extent.output = Scaled(node.graph(), extent.input, static_cast<float>(scales[i]));
    } else {
      extent.scale = Ratio(sizes[i], extent.input);
      extent.output = sizes[i];
    }
    if (!crop.empty()) {
      extent.crop_start = Ratio::Near(static_cast<float>(crop[i]));
      extent.crop_end = Ratio::Near(static_cast<float>(crop[count + i]));
    }
    if (!node.Require(extent.input.max() > 0 && extent.scale.numerator().max() > 0 &&
                          extent.output.max() < kMaxElements,
                      kOutOfRange)) {
      return {};
    }
    extents.push_back(extent);
  }
  if (policy != 0 && !sizes.empty()) KeepAspectRatio(node.graph(), extents, policy == 1);
  std::ranges::sort(extents, {}, &Extent::axis);
  return extents;
}

Resizing MakeResizing(const Extent& extent, Filter filter, int transform, Rounding rounding) {
  const Ratio half(1, 2);
  Resizing resizing = {.axis = extent.axis,
                       .size = extent.output,
                       .step = 1 / extent.scale,
                       .filter = filter,
                       .rounding = rounding};
  const Ratio centered = resizing.step * half - half;
  const Size gaps = Size::Max(extent.output - 1, 0);
  const Size has_gaps = Size::Min(gaps, 1);
  const Ratio last = extent.input - 1;
  switch (transform) {
    case kHalfPixel:
      resizing.start = centered;
      break;
    case kHalfPixelSymmetric:
      resizing.start = centered + (Ratio(extent.input) - resizing.step * extent.output) * half;
      break;
    case kPytorchHalfPixel:
      resizing.start = centered * has_gaps;
      break;
    case kAlignCorners:
      resizing.step = last / Size::Max(gaps, 1);
      break;
    case kHalfPixelForNearest:
      resizing.start = resizing.step * half;
      break;
    case kCrop: {
      const Ratio length = (extent.crop_end - extent.crop_start) * last;
      resizing.start = extent.crop_start * last + length * half * (1 - has_gaps);
      resizing.step = length / Size::Max(gaps, 1);
      break;
    }
    default:
      break;
  }
  return resizing;
}

// Upsample, and Resize in set 10.
Results ImportUpsample(Node& node) {
  const std::vector<float> stated = node.Floats("scales");
  const std::vector<double> scales =
      node.Has(1) ? node[1].Doubles() : std::vector<double>(stated.begin(), stated.end());
  const Filter filter = node.Choice("mode", {"nearest", "linear", "bilinear"}) == 0
                            ? Filter::kNearest
                            : Filter::kLinear;
  std::vector<Resizing> axes;
  for (const Extent& extent : ReadExtents(node, scales, {}, {})) {
    const bool grows = IsAtMost(extent.scale.denominator(), extent.scale.numerator());
    axes.push_back(
        MakeResizing(extent, filter, kAsymmetric, grows ? Rounding::kDown : Rounding::kUp));
  }
  return Resize(node[0], axes);
}

// ONNX's own tests and ONNX Runtime disagree on what align_corners means otherwise.
void RequireWholeSize(Node& node, const Extent& extent) {
  constexpr char kFractional[] = "align_corners with a scale that gives a fractional size";
  const Size exact = extent.input * extent.scale.numerator();
  const Size whole = extent.output * extent.scale.denominator();
  if (!extent.input.is_fixed()) {
    node.graph().RequireEqual(exact, whole, absl::StrCat(kFractional, " is not supported"));
  } else if (!IsAtMost((exact - whole) * 1000, extent.scale.denominator())) {
    node.Refuse(kFractional);
  }
}

Results ImportResize(Node& node) {
  if (node.opset() < 11) return ImportUpsample(node);
  const auto filter = static_cast<Filter>(node.Choice("mode", {"nearest", "linear", "cubic"}));
  const int transform =
      node.Choice("coordinate_transformation_mode",
                  {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                   "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
  const auto rounding = static_cast<Rounding>(
      node.Choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
  const float cubic_coefficient = node.Float("cubic_coeff_a", -0.75f);
  const bool exclude_outside = node.Flag("exclude_outside");
  const bool antialias = node.Flag("antialias") && filter != Filter::kNearest;
  const float outside = node.Float("extrapolation_value", 0);
  const Sizes sizes = node.Has(3) ? node[3].AsSizes() : Sizes();
  if (transform == kCrop && sizes.empty()) return node.Refuse("tf_crop_and_resize by scales");
  const std::vector<Extent> extents =
      ReadExtents(node, OptionalList(node, 2), sizes,
                  transform == kCrop ? OptionalList(node, 1) : std::vector<double>());
  std::vector<Resizing> axes;
  for (const Extent& extent : extents) {
    // Where a size varies, Resize cannot always tell that nothing changes.
    if (extent.scale == 1 && extent.crop_start == 0 && extent.crop_end == 1 &&
        transform != kHalfPixelForNearest) {
      continue;
    }
    if (transform == kAlignCorners && sizes.empty()) RequireWholeSize(node, extent);
    Resizing& axis = axes.emplace_back(MakeResizing(extent, filter, transform, rounding));
    axis.cubic_coefficient = cubic_coefficient;
    axis.exclude_outside = exclude_outside;
    if (antialias) axis.stretch = 1 / extent.scale;
    if (transform == kCrop) axis.extrapolation = outside;
  }
  return Resize(node[0], axes);
}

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

  // Their positions are int32, in the flattened image.
  std::vector<Tap> taps = {{.position = node.graph().Filled({ScalarType::kInt32, {}}, 0),
                            .weight = node.graph().Filled({}, 1)}};
  for (int i = 0; i < count; ++i) {
    const Size size = x.size(i + 2);
    const Value at = grid.At(3, count - 1 - i) * half(align ? size - 1 : size) + half(size - 1);
    std::vector<Tap> product;
    for (const Tap& raw : FilterTaps(at, filter)) {
      const Tap tap = BringInside(raw, size, padding, align);
      const Value index = tap.position.Cast(ScalarType::kInt32);
      for (const Tap& outer : taps)
        product.push_back(
            {.position = outer.position * size + index, .weight = outer.weight * tap.weight});
    }
    taps = std::move(product);
  }
  const Value image = ReshapeInferring(x, {x.size(0), x.size(1), -1});
  std::optional<Value> sum;
  for (const Tap& tap : taps)
    sum = Plus(image.Apply(op::Gather{2}, {tap.position}) * tap.weight, sum);
  return sum->Reshape(Join({x.sizes(0, 2), node[1].sizes(1, count + 1)}));
}

constexpr Operator kOperators[] = {
    {"GridSample", ImportGridSample},
    {"Resize", ImportResize,
     "Integers only by `nearest`. `tf_crop_and_resize` only by sizes. `align_corners` not with a "
     "scale that gives a fractional size."},
    {"Upsample", ImportUpsample},
};

}  // namespace

absl::Span<const Operator> SamplingOperators() { return kOperators; }

}  // namespace ingot::onnx
