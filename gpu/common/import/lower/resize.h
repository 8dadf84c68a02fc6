#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_RESIZE_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_RESIZE_H_

#include <optional>
#include <vector>

#include "gpu/common/import/lower/ratio.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/size.h"

namespace ingot::lower {

// How one axis is resized.
struct Resizing {
  enum class Filter { kNearest, kLinear, kCubic };
  enum class Rounding { kHalfDown, kHalfUp, kDown, kUp };

  int axis = 0;
  Size size = 1;
  // Element i of the result lies at `start + step * i` in the input. That is exact, so a tie falls
  // the same way on every device, whether sizes are fixed or not.
  Ratio start = 0;
  Ratio step = 1;
  Filter filter = Filter::kNearest;
  Rounding rounding = Rounding::kDown;  // For kNearest.
  double cubic_coefficient = -0.75;
  Ratio stretch = 1;                    // Where it is above 1, widens the filter against aliasing.
  bool exclude_outside = false;         // Taps outside the input are dropped rather than clamped.
  std::optional<double> extrapolation;  // For the elements that lie outside the input.
};

// The axes ascend.
Value Resize(Value x, const std::vector<Resizing>& axes);

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_RESIZE_H_
