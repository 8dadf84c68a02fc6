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
      "Input",  "Constant", "Quantized", "Map",     "View", "Reshape", "Concat",
      "Gather", "Scatter",  "Reduce",    "Scan",    "TopK", "Conv",    "ConvTranspose",
      "MatMul", "Pool",     "Resample",  "Softmax", "Norm"};
  static_assert(std::size(kNames) == std::variant_size_v<Any>);
  return kNames[op.index()];
}

View IdentityView(const Shape& shape) { return BroadcastingView(shape, shape); }

View TransposingView(const Shape& shape, const std::vector<int>& order) {
  View view{.start = Shape(shape.size(), 0)};
  for (int axis : order) view.axes.push_back({shape[axis], axis});
  return view;
}

View BroadcastingView(const Shape& from, const Shape& to) {
  View view{.start = Shape(from.size(), 0)};
  for (int axis = 0; axis < to.size(); ++axis) {
    view.axes.push_back({to[axis], from[axis] == to[axis] ? axis : View::kNoSource});
  }
  return view;
}

bool StaysInside(const View& view, const Shape& input) {
  Shape lowest = view.start;
  Shape highest = view.start;
  for (const View::Axis& axis : view.axes) {
    if (axis.source == View::kNoSource) continue;
    (axis.step < 0 ? lowest : highest)[axis.source] += axis.step * (axis.size - 1);
  }
  for (int axis = 0; axis < input.size(); ++axis) {
    if (lowest[axis] < 0 || highest[axis] >= input[axis]) return false;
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
  return Tensor::OfDoubles({type, {}}, {extreme}).DoubleAt(0);
}

}  // namespace ingot::op
