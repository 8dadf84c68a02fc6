#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/ratio.h"
#include "gpu/common/import/lower/resize.h"
#include "gpu/common/import/lower/size_arithmetic.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/onnx/node.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/ir/value_type.h"

// Resizing.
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

constexpr Operator kOperators[] = {
    {"Resize", ImportResize,
     "Integers only by `nearest`. `tf_crop_and_resize` only by sizes. `align_corners` not with a "
     "scale that gives a fractional size."},
    {"Upsample", ImportUpsample},
};

}  // namespace

absl::Span<const Operator> SamplingOperators() { return kOperators; }

}  // namespace ingot::onnx
