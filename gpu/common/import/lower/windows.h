#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_WINDOWS_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_WINDOWS_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/ops.h"

// Sliding windows and resizing.
namespace ingot::lower {

// Pads so that `size` inputs give size / stride results, rounded up. An odd cell goes last, or
// first with `extra_first`. A malformed window is left for the Builder to report.
op::Window PadToSame(op::Window window, int64_t size, bool extra_first = false);

// The total of each window, and the mean with padding counted as zeros. Every axis has a window.
Value WindowSum(Value x, const std::vector<op::Window>& windows);
Value WindowMean(Value x, std::vector<op::Window> windows);

// x / (bias + alpha * the sum of squares over `window` along the axis) ^ beta.
Value LocalResponseNorm(Value x, int64_t axis, op::Window window, double bias, double alpha,
                        double beta);

// How one axis is resized.
struct Resizing {
  enum class Filter { kNearest, kLinear, kCubic };

  int axis = 0;
  int64_t size = 1;
  // Where an element of the result lies in the input. A whole number for kNearest.
  std::function<double(int64_t)> source;
  Filter filter = Filter::kNearest;
  double cubic_coefficient = -0.75;
  double stretch = 1;            // Widens the filter, against aliasing.
  bool exclude_outside = false;  // Taps outside the input are dropped rather than clamped.
};

// The axes ascend.
Value Resize(Value x, const std::vector<Resizing>& axes);

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_WINDOWS_H_
