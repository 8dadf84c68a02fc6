#ifndef INGOT_GPU_COMMON_IR_REFERENCE_H_
#define INGOT_GPU_COMMON_IR_REFERENCE_H_

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"

// What each primitive computes. `type` is the type of the result.
namespace ingot::reference {

using Inputs = absl::Span<const Tensor>;

// reference_map.cc
Tensor Run(const op::Map& map, Inputs inputs, const TensorType& type);
Tensor Run(const op::Quantized& weights, Inputs inputs, const TensorType& type);
// An operation with one or two arguments, before rounding or wrapping to the term's type.
double Apply(MapOp op, double x, double y);
int64_t Apply(MapOp op, int64_t x, int64_t y);

// reference_move.cc
Tensor Run(const op::View& view, Inputs inputs, const TensorType& type);
Tensor Run(const op::Concat& concat, Inputs inputs, const TensorType& type);
Tensor Run(const op::Gather& gather, Inputs inputs, const TensorType& type);
Tensor Transposed(const Tensor& tensor, const std::vector<int>& order);
Tensor Broadcast(const Tensor& tensor, const Shape& shape);

// reference_combine.cc
Tensor Run(const op::Scatter& scatter, Inputs inputs, const TensorType& type);
Tensor Run(const op::Reduce& reduce, Inputs inputs, const TensorType& type);
Tensor Run(const op::Scan& scan, Inputs inputs, const TensorType& type);
Tensor Run(const op::TopK& top, Inputs inputs, const TensorType& type);
Tensor Run(const op::Pool& pool, Inputs inputs, const TensorType& type);
Tensor Run(const op::Resample& resample, Inputs inputs, const TensorType& type);
Tensor Run(const op::Softmax& softmax, Inputs inputs, const TensorType& type);
Tensor Run(const op::Norm& norm, Inputs inputs, const TensorType& type);
Tensor Run(const op::Moments& moments, Inputs inputs, const TensorType& type);

// reference_detect.cc
Tensor Run(const op::Suppress& suppress, Inputs inputs, const TensorType& type);
Tensor Run(const op::RoiAlign& align, Inputs inputs, const TensorType& type);

// reference_multiply.cc
Tensor Run(const op::Conv& conv, Inputs inputs, const TensorType& type);
Tensor Run(const op::ConvTranspose& conv, Inputs inputs, const TensorType& type);
Tensor Run(const op::MatMul& product, Inputs inputs, const TensorType& type);

// reference_recurrent.cc
Tensor Run(const op::Recurrent& layer, Inputs inputs, const TensorType& type);

// Steps to the next position in row-major order. After the last, returns to zeros and gives false.
inline bool Advance(Shape& position, const Shape& shape) {
  for (int axis = static_cast<int>(shape.size()) - 1; axis >= 0; --axis) {
    if (++position[axis] < shape[axis]) return true;
    position[axis] = 0;
  }
  return false;
}

// The row-major offset of a position. Axes of size 1 broadcast.
inline int64_t OffsetOf(const Shape& position, const Shape& shape) {
  int64_t offset = 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) offset = offset * shape[axis] + position[axis];
  }
  return offset;
}

// Goes through a tensor in row-major order, in runs that lie in one block. `visit` takes a run's
// length and its block's row-major position.
template <typename Visit>
void ForEachRun(Shape shape, Shape block, Visit visit) {
  if (shape.empty()) return visit(1, 0);
  const Shape counts = op::BlockCounts(shape, block);
  const int64_t length = std::exchange(shape.back(), 1);
  Shape row(shape.size());
  do {
    int64_t index = 0;
    for (int axis = 0; axis < shape.size(); ++axis) {
      index = index * counts[axis] + row[axis] / block[axis];
    }
    for (int64_t left = length; left > 0; left -= block.back()) {
      visit(std::min(left, block.back()), index++);
    }
  } while (Advance(row, shape));
}

}  // namespace ingot::reference

#endif  // INGOT_GPU_COMMON_IR_REFERENCE_H_
