#include "gpu/common/ir/ops.h"

#include <cstdint>
#include <iterator>
#include <limits>
#include <variant>
#include <vector>

#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/tensor.h"

namespace ingot::op {

const char* NameOf(const Any& op) {
  static constexpr const char* kNames[] = {
      "Input",   "Constant", "Quantized", "Range",   "Map",           "View",
      "Reshape", "Concat",   "Gather",    "Scatter", "Reduce",        "Scan",
      "TopK",    "Suppress", "RoiAlign",  "Conv",    "ConvTranspose", "MatMul",
      "Pool",    "Resample", "Softmax",   "Norm",    "Moments",       "Recurrent"};
  static_assert(std::size(kNames) == std::variant_size_v<Any>);
  return kNames[op.index()];
}

View IdentityView(const Sizes& shape) { return BroadcastingView(shape, shape); }

View TransposingView(const Sizes& shape, const std::vector<int>& order) {
  View view{.start = Sizes(shape.size(), 0)};
  for (int axis : order) view.axes.push_back({.size = shape[axis], .source = axis});
  return view;
}

View BroadcastingView(const Sizes& from, const Sizes& to) {
  View view{.start = Sizes(from.size(), 0)};
  for (int axis = 0; axis < to.size(); ++axis) {
    view.axes.push_back(
        {.size = to[axis], .source = from[axis] == to[axis] ? axis : View::kNoSource});
  }
  return view;
}

std::pair<Size, Size> ReadRange(const View& view, int source) {
  Size lowest = view.start[source];
  Size highest = lowest;
  for (const View::Axis& axis : view.axes) {
    if (axis.source == source) (axis.step < 0 ? lowest : highest) += (axis.size - 1) * axis.step;
  }
  return {lowest, highest};
}

bool StaysInsideAlong(const View& view, const Sizes& input, int source) {
  const auto [lowest, highest] = ReadRange(view, source);
  return IsAtMost(0, lowest) && IsAtMost(highest + 1, input[source]);
}

bool StaysInside(const View& view, const Sizes& input) {
  for (int axis = 0; axis < input.size(); ++axis) {
    if (!StaysInsideAlong(view, input, axis)) return false;
  }
  return true;
}

Shape BlockCounts(Shape shape, const Shape& block) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = DivideRoundUp(shape[axis], block[axis]);
  }
  return shape;
}

std::vector<int> WindowedAxes(int rank, int channel_axis) {
  std::vector<int> axes;
  for (int axis = 1; axis < rank; ++axis) {
    if (axis != channel_axis) axes.push_back(axis);
  }
  return axes;
}

double IdentityOf(Combine combine, ScalarType type) {
  if (combine == Combine::kSum) return 0;
  if (combine == Combine::kProduct) return 1;
  if (type == ScalarType::kBool) return combine == Combine::kMin ? 1 : 0;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const double extreme = combine == Combine::kMin ? kInfinity : -kInfinity;
  return Tensor::OfDoubles({.scalar = type, .shape = {}}, {extreme}).DoubleAt(0);
}

}  // namespace ingot::op
