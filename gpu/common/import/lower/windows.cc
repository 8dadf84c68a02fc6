#include "gpu/common/import/lower/windows.h"

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/value_type.h"

namespace ingot::lower {
namespace {

// Windows for a primitive, and the padding that is left for a Pad beside it.
struct Parted {
  std::vector<op::Window> windows;
  Sizes before;
  Sizes after;
};

// The primitive takes padding that is fixed. Of the rest it takes none, or with `takes_least` what
// every run has. `axes` are those of the windows.
Parted PartPadding(const std::vector<Window>& windows, const std::vector<int>& axes, int rank,
                   bool takes_least = false) {
  Parted parted = {.before = Sizes(rank, 0), .after = Sizes(rank, 0)};
  for (size_t i = 0; i < windows.size(); ++i) {
    const Window& window = windows[i];
    op::Window fixed = {.size = window.size, .stride = window.stride, .dilation = window.dilation};
    if (takes_least || (window.pad_before.is_fixed() && window.pad_after.is_fixed())) {
      fixed.pad_before = window.pad_before.min();
      fixed.pad_after = window.pad_after.min();
    }
    parted.windows.push_back(fixed);
    if (i >= axes.size()) continue;  // The Builder reports that.
    parted.before[axes[i]] = window.pad_before - fixed.pad_before;
    parted.after[axes[i]] = window.pad_after - fixed.pad_after;
  }
  return parted;
}

}  // namespace

Window PadToSame(Window window, const Size& size, bool extra_first) {
  if (window.stride <= 0) return window;
  const Size reach = (DivideRoundUp(size, window.stride) - 1) * window.stride + window.span();
  const Size total = Size::Max(reach - size, 0);
  const auto before = [&](const Size& cells) { return (cells + (extra_first ? 1 : 0)) / 2; };
  const int64_t least = total.min();
  const int64_t most = total.max();
  window.pad_before = before(least) == before(most) ? before(least) : before(total);
  // Cells that no window reaches do no harm, so the most that any size needs serves all.
  window.pad_after = (least == most ? least : window.span() - 1) - window.pad_before;
  return window;
}

Value Conv(Value x, absl::Span<const Value> parameters, int channel_axis,
           const std::vector<Window>& windows, int64_t groups) {
  Parted parted = PartPadding(windows, op::WindowedAxes(x.rank(), channel_axis), x.rank());
  return x.Pad(parted.before, parted.after)
      .Apply(
          op::Conv{
              .channel_axis = channel_axis, .windows = std::move(parted.windows), .groups = groups},
          parameters);
}

Value ConvTranspose(Value x, absl::Span<const Value> parameters, int channel_axis,
                    const std::vector<Window>& windows, int64_t groups) {
  // What is left then only crops, which matters as any extension must get the bias.
  Parted parted = PartPadding(windows, op::WindowedAxes(x.rank(), channel_axis), x.rank(),
                              /*takes_least=*/true);
  for (Size& size : parted.before) size = -size;
  for (Size& size : parted.after) size = -size;
  return x
      .Apply(
          op::ConvTranspose{
              .channel_axis = channel_axis, .windows = std::move(parted.windows), .groups = groups},
          parameters)
      .Pad(parted.before, parted.after);
}

Value Pool(Value x, op::Pool::Kind kind, const std::vector<Window>& windows) {
  const std::vector<int64_t> axes = AxisRange(0, x.rank());
  const Parted parted = PartPadding(windows, {axes.begin(), axes.end()}, x.rank());
  op::Pool pool = {.kind = kind, .windows = parted.windows};
  if (kind == op::Pool::Kind::kMax) {
    const double lowest = op::IdentityOf(op::Combine::kMax, x.scalar());
    return x.Pad(parted.before, parted.after, op::Border::kFill, lowest).Apply(pool);
  }
  const Value padded = x.Pad(parted.before, parted.after);
  const Value mean = padded.Apply(pool);
  if (padded.id() == x.id() || !x.graph().ok()) return mean;

  // The zeros must not count: divide by the share of each window that they leave.
  Sizes cells = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (parted.before[axis] != 0 || parted.after[axis] != 0) continue;
    cells[axis] = 1;
    pool.windows[axis] = {};
  }
  const Value ones = x.graph().Filled({ScalarType::kFloat32, cells}, 1);
  return mean / ones.Pad(parted.before, parted.after).Apply(pool);
}

Value WindowMean(Value x, std::vector<Window> windows) {
  Sizes before;
  Sizes after;
  for (Window& window : windows) {
    before.push_back(std::exchange(window.pad_before, 0));
    after.push_back(std::exchange(window.pad_after, 0));
  }
  return Pool(x.Pad(before, after), op::Pool::Kind::kAverage, windows);
}

Value WindowSum(Value x, const std::vector<Window>& windows) {
  double cells = 1;
  for (const Window& window : windows) cells *= static_cast<double>(window.size);
  return WindowMean(x, windows) * cells;
}

Value LocalResponseNorm(Value x, int64_t axis, const Window& window, double bias, double alpha,
                        double beta) {
  const int along = x.Axis(axis);
  if (!x.graph().ok()) return x;
  std::vector<Window> windows(x.rank());
  windows[along] = window;
  return x * Map(MapOp::kPower, WindowSum(Square(x), windows) * alpha + bias, -beta);
}

}  // namespace ingot::lower
