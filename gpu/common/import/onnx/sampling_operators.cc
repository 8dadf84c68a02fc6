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
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/lower/windows.h"
#include "gpu/common/import/onnx/node.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/type_check.h"

// Resizing, and sampling at given points.
namespace ingot::onnx {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.

namespace {

using Filter = Resizing::Filter;

enum Transform {
  kHalfPixel,
  kHalfPixelSymmetric,
  kPytorchHalfPixel,
  kAlignCorners,
  kAsymmetric,
  kHalfPixelForNearest,
  kCrop
};
enum Rounding { kHalfDown, kHalfUp, kDown, kUp };

// Positions are worked out in float32, as ONNX Runtime does: that decides a tie between pixels.
struct Extent {
  int axis = 0;
  float input = 1;
  float output = 1;
  float scale = 1;
  float crop_start = 0;
  float crop_end = 1;

  float Source(int transform, float i) const {
    const float centered = (i + 0.5f) / scale - 0.5f;
    const float last = input - 1;
    switch (transform) {
      case kHalfPixelSymmetric:
        return input / 2 * (1 - output / (scale * input)) + centered;
      case kPytorchHalfPixel:
        return output > 1 ? centered : 0;
      case kAlignCorners:
        return output > 1 ? i * last / (output - 1) : 0;
      case kAsymmetric:
        return i / scale;
      case kHalfPixelForNearest:
        return (i + 0.5f) / scale;
      case kCrop:
        return output > 1 ? crop_start * last + i * (crop_end - crop_start) * last / (output - 1)
                          : (crop_start + crop_end) * last / 2;
      default:
        return centered;
    }
  }
};

double Nearest(double at, int rounding) {
  if (rounding == kHalfDown) return std::ceil(at - 0.5);
  if (rounding == kHalfUp) return std::floor(at + 0.5);
  return rounding == kDown ? std::floor(at) : std::ceil(at);
}

std::vector<double> OptionalList(Node& node, int input) {
  return node.Has(input) ? node[input].Doubles() : std::vector<double>();
}

void KeepAspectRatio(std::vector<Extent>& extents, bool not_larger) {
  float scale = extents[0].scale;
  for (const Extent& extent : extents) {
    scale = not_larger ? std::min(scale, extent.scale) : std::max(scale, extent.scale);
  }
  for (Extent& extent : extents) {
    extent.scale = scale;
    extent.output = std::round(scale * extent.input);
  }
}

// In ascending order of axis. One of `scales` and `sizes` is empty.
std::vector<Extent> ReadExtents(Node& node, const std::vector<double>& scales,
                                const std::vector<double>& sizes, const std::vector<double>& crop) {
  const Shape axes = node.Ints("axes", AxisRange(0, node[0].rank()));
  const int policy =
      node.Choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  const size_t count = axes.size();
  if (!node.Require(count > 0 && (sizes.empty() ? scales : sizes).size() == count &&
                        (crop.empty() || crop.size() == 2 * count),
                    "the scales, sizes or region do not match the axes")) {
    return {};
  }
  std::vector<Extent> extents;
  for (size_t i = 0; i < count; ++i) {
    Extent extent{node[0].Axis(axes[i]), static_cast<float>(node[0].size(axes[i]))};
    extent.scale =
        sizes.empty() ? static_cast<float>(scales[i]) : static_cast<float>(sizes[i]) / extent.input;
    extent.output =
        sizes.empty() ? std::floor(extent.scale * extent.input) : static_cast<float>(sizes[i]);
    if (!crop.empty()) {
      extent.crop_start = static_cast<float>(crop[i]);
      extent.crop_end = static_cast<float>(crop[count + i]);
    }
    if (!node.Require(extent.input > 0 && extent.scale > 0 && double{extent.output} < kMaxElements,
                      "a size or scale is out of range")) {
      return {};
    }
    extents.push_back(extent);
  }
  if (policy != 0 && !sizes.empty()) KeepAspectRatio(extents, policy == 1);
  std::sort(extents.begin(), extents.end(),
            [](const Extent& a, const Extent& b) { return a.axis < b.axis; });
  return extents;
}

Resizing MakeResizing(const Extent& extent, Filter filter, int transform, int rounding) {
  const auto source = [=](int64_t i) {
    const double at = extent.Source(transform, static_cast<float>(i));
    return filter == Filter::kNearest ? Nearest(at, rounding) : at;
  };
  return {extent.axis, static_cast<int64_t>(extent.output), source, filter};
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
    axes.push_back(MakeResizing(extent, filter, kAsymmetric, extent.scale < 1 ? kUp : kDown));
  }
  return Resize(node[0], axes);
}

Value Extrapolate(Value resized, const Extent& extent, double value) {
  std::vector<int64_t> inside(resized.size(extent.axis));
  for (size_t i = 0; i < inside.size(); ++i) {
    const float at = extent.Source(kCrop, static_cast<float>(i));
    inside[i] = at >= 0 && at <= extent.input - 1 ? 1 : 0;
  }
  const Value mask = resized.graph().Integers(inside, ScalarType::kBool);
  return Select(mask.Along(extent.axis, resized.rank()), resized, value);
}

Results ImportResize(Node& node) {
  if (node.opset() < 11) return ImportUpsample(node);
  const auto filter = static_cast<Filter>(node.Choice("mode", {"nearest", "linear", "cubic"}));
  const int transform =
      node.Choice("coordinate_transformation_mode",
                  {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                   "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
  const int rounding =
      node.Choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  const std::vector<double> sizes = OptionalList(node, 3);
  if (transform == kCrop && sizes.empty()) return node.Refuse("tf_crop_and_resize by scales");
  const std::vector<Extent> extents =
      ReadExtents(node, OptionalList(node, 2), sizes,
                  transform == kCrop ? OptionalList(node, 1) : std::vector<double>());
  std::vector<Resizing> axes;
  for (const Extent& extent : extents) {
    // ONNX's own tests and ONNX Runtime disagree on what this means.
    if (transform == kAlignCorners && sizes.empty() &&
        extent.scale * extent.input - extent.output > 1e-3f) {
      return node.Refuse("align_corners with a scale that gives a fractional size");
    }
    Resizing& axis = axes.emplace_back(MakeResizing(extent, filter, transform, rounding));
    axis.cubic_coefficient = node.Float("cubic_coeff_a", -0.75f);
    axis.exclude_outside = node.Flag("exclude_outside");
    if (node.Flag("antialias") && filter != Filter::kNearest)
      axis.stretch = std::max(1 / extent.scale, 1.0f);
  }
  Value result = Resize(node[0], axes);
  const float outside = node.Float("extrapolation_value", 0);
  if (transform != kCrop) return result;
  for (const Extent& extent : extents) result = Extrapolate(result, extent, outside);
  return result;
}

// A whole position, held as a float, and its share of a sample.
struct Tap {
  Value position;
  Value weight;
};

std::vector<Tap> FilterTaps(Value at, Filter filter) {
  if (filter == Filter::kNearest) return {{Round(at), at.graph().Filled({}, 1)}};
  const Value first = Floor(at);
  const Value t = at - first;
  if (filter == Filter::kLinear) return {{first, 1 - t}, {first + 1, t}};
  constexpr double kA = -0.75;
  const auto near = [](Value d) { return (d * (kA + 2) - (kA + 3)) * d * d + 1; };
  const auto far = [](Value d) { return (((d - 5) * d + 8) * d - 4) * kA; };
  return {
      {first - 1, far(t + 1)}, {first, near(t)}, {first + 1, near(1 - t)}, {first + 2, far(2 - t)}};
}

enum GridPadding { kZeros, kBorder, kReflection };

Tap BringInside(Tap tap, double size, int padding, bool align_corners) {
  if (padding == kReflection && size > 1) {
    const double period = align_corners ? 2 * (size - 1) : 2 * size;
    const Value phase = FloorRemainder(tap.position, tap.position.graph().Filled({}, period));
    tap.position = Min(phase, period - (align_corners ? 0 : 1) - phase);
  }
  const Value inside = Clamp(tap.position, 0, size - 1);
  return {inside,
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

  // Their positions are int32, in the flattened image.
  std::vector<Tap> taps = {
      {node.graph().Filled({ScalarType::kInt32, {}}, 0), node.graph().Filled({}, 1)}};
  for (int i = 0; i < count; ++i) {
    const auto size = static_cast<double>(x.size(i + 2));
    const Value at = grid.At(3, count - 1 - i) * ((align ? size - 1 : size) / 2) + (size - 1) / 2;
    std::vector<Tap> product;
    for (const Tap& raw : FilterTaps(at, filter)) {
      const Tap tap = BringInside(raw, size, padding, align);
      const Value index = tap.position.Cast(ScalarType::kInt32);
      for (const Tap& outer : taps)
        product.push_back({outer.position * size + index, outer.weight * tap.weight});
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
