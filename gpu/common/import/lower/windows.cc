#include "gpu/common/import/lower/windows.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"

namespace ingot::lower {
namespace {

constexpr double kMaxTableSize = 1 << 24;

double FilterWeight(const Resizing& resizing, double distance) {
  const double d = std::abs(distance) / resizing.stretch;
  if (resizing.filter != Resizing::Filter::kCubic) return std::max(1 - d, 0.0);
  const double a = resizing.cubic_coefficient;
  if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? ((d - 5) * d + 8) * d * a - 4 * a : 0;
}

double TapCount(const Resizing& resizing) {
  if (resizing.filter == Resizing::Filter::kNearest) return 1;
  return 2 * std::ceil((resizing.filter == Resizing::Filter::kCubic ? 2 : 1) * resizing.stretch);
}

op::Resample::Axis MakeTable(const Resizing& resizing, int64_t input_size) {
  op::Resample::Axis table{resizing.axis, static_cast<int>(TapCount(resizing))};
  const auto last = static_cast<double>(input_size - 1);
  const int taps_before = (table.taps - 1) / 2;
  std::vector<double> weights(table.taps);
  for (int64_t i = 0; i < resizing.size; ++i) {
    const double source = resizing.source(i);
    for (int tap = 0; tap < table.taps; ++tap) {
      const double at = std::floor(source) - taps_before + tap;
      const bool dropped = resizing.exclude_outside && table.taps > 1 && (at < 0 || at > last);
      weights[tap] = dropped ? 0 : FilterWeight(resizing, source - at);
      table.indices.push_back(static_cast<int32_t>(at > 0 ? std::min(at, last) : 0));
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double weight : weights) {
      table.weights.push_back(total == 0 ? 0 : static_cast<float>(weight / total));
    }
  }
  return table;
}

bool IsIdentity(const Resizing& resizing, int64_t input_size) {
  if (resizing.size != input_size || resizing.stretch != 1) return false;
  for (int64_t i = 0; i < input_size; ++i) {
    if (resizing.source(i) != static_cast<double>(i)) return false;
  }
  return true;
}

}  // namespace

op::Window PadToSame(op::Window window, int64_t size, bool extra_first) {
  if (window.stride <= 0) return window;
  const int64_t reach = (DivideRoundUp(size, window.stride) - 1) * window.stride + window.span();
  const int64_t total = std::max<int64_t>(reach - size, 0);
  window.pad_before = (total + (extra_first ? 1 : 0)) / 2;
  window.pad_after = total - window.pad_before;
  return window;
}

Value WindowMean(Value x, std::vector<op::Window> windows) {
  Shape before;
  Shape after;
  for (op::Window& window : windows) {
    before.push_back(std::exchange(window.pad_before, 0));
    after.push_back(std::exchange(window.pad_after, 0));
  }
  return x.Pad(before, after).Apply(op::Pool{op::Pool::Kind::kAverage, std::move(windows)});
}

Value WindowSum(Value x, const std::vector<op::Window>& windows) {
  double cells = 1;
  for (const op::Window& window : windows) cells *= static_cast<double>(window.size);
  return WindowMean(x, windows) * cells;
}

Value LocalResponseNorm(Value x, int64_t axis, op::Window window, double bias, double alpha,
                        double beta) {
  const int along = x.Axis(axis);
  if (!x.graph().ok()) return x;
  std::vector<op::Window> windows(x.rank());
  windows[along] = window;
  return x * Map(MapOp::kPower, WindowSum(Square(x), windows) * alpha + bias, -beta);
}

Value Resize(Value x, const std::vector<Resizing>& axes) {
  Lowering& graph = x.graph();
  op::Resample resample;
  for (const Resizing& resizing : axes) {
    const int64_t size = x.size(resizing.axis);
    const double entries = TapCount(resizing) * static_cast<double>(resizing.size);
    if (!graph.Require(size > 0 && entries > 0 && entries <= kMaxTableSize,
                       "a size to resize from or to is out of range")) {
      return x;
    }
    if (IsIdentity(resizing, size)) continue;
    if (!graph.ReserveTable(8 * static_cast<int64_t>(entries))) return x;
    op::Resample::Axis table = MakeTable(resizing, size);
    if (IsFloat(x.scalar())) {
      resample.axes.push_back(std::move(table));
    } else if (resizing.filter == Resizing::Filter::kNearest) {
      const Value indices = graph.Constant(Tensor::OfInts({resizing.size}, table.indices));
      x = x.Apply(op::Gather{table.axis}, {indices.Along(table.axis, x.rank())});
    } else {
      return graph.Refuse(absl::StrCat("interpolating ", NameOf(x.scalar())));
    }
  }
  return resample.axes.empty() ? x : x.Apply(std::move(resample));
}

}  // namespace ingot::lower
