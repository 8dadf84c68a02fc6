#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_WINDOWS_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_WINDOWS_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"

// Sliding windows.
namespace ingot::lower {

// An op::Window whose padding may vary from run to run.
struct Window {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  Size pad_before;
  Size pad_after;

  int64_t span() const { return (size - 1) * dilation + 1; }
};

// Pads so that `size` inputs give size / stride results, rounded up. An odd cell goes last, or
// first with `extra_first`. A malformed window is left for the Builder to report.
Window PadToSame(Window window, const Size& size, bool extra_first = false);

// The primitives of these names. `parameters` are the weights and perhaps a bias.
Value Conv(Value x, absl::Span<const Value> parameters, int channel_axis,
           const std::vector<Window>& windows, int64_t groups = 1);
Value ConvTranspose(Value x, absl::Span<const Value> parameters, int channel_axis,
                    const std::vector<Window>& windows, int64_t groups = 1);
Value Pool(Value x, op::Pool::Kind kind, const std::vector<Window>& windows);

// The total of each window, and the mean with padding counted as zeros. Every axis has a window.
Value WindowSum(Value x, const std::vector<Window>& windows);
Value WindowMean(Value x, std::vector<Window> windows);

// x / (bias + alpha * the sum of squares over `window` along the axis) ^ beta.
Value LocalResponseNorm(Value x, int64_t axis, const Window& window, double bias, double alpha,
                        double beta);

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_WINDOWS_H_
