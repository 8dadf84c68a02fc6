#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "gpu/common/base/bytes.h"
#include "gpu/common/base/pages.h"
#include "gpu/common/base/parallel.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/reference.h"
#include "gpu/common/ir/tensor.h"

namespace ingot::reference {
namespace {

constexpr int64_t kFilled = -1;
constexpr int64_t kTile = 16;
constexpr int64_t kGrainElements = 1 << 19;  // That a thread takes at a time.

// Moving elements needs only their size: `function` fills integers as wide as `type`.
template <typename Function>
Tensor MoveWords(const TensorType& type, Function function) {
  const int size = SizeOf(type.scalar);
  const NewBytes result = AllocateZeros(type.bytes());
  size == 1   ? function(result.data)
  : size == 2 ? function(reinterpret_cast<uint16_t*>(result.data))
  : size == 4 ? function(reinterpret_cast<uint32_t*>(result.data))
              : function(reinterpret_cast<uint64_t*>(result.data));
  return {type, result.shared};
}

int64_t Modulo(int64_t value, int64_t period) { return (value % period + period) % period; }

// The coordinate that stands for `i`, or kFilled.
int64_t Resolve(int64_t i, int64_t size, op::Border border) {
  if (i >= 0 && i < size) return i;
  if (border == op::Border::kFill) return kFilled;
  if (border == op::Border::kEdge || size == 1) return i < 0 ? 0 : size - 1;
  if (border == op::Border::kWrap) return Modulo(i, size);
  const int64_t repeated_edge = border == op::Border::kSymmetric ? 1 : 0;
  const int64_t period = 2 * (size - 1 + repeated_edge);
  i = Modulo(i, period);
  return i < size ? i : period - repeated_edge - i;
}

struct FixedAxis {
  int64_t size = 1;
  int source = op::View::kNoSource;
  int64_t step = 1;
};

template <typename Word>
class ViewReader {
 public:
  ViewReader(const op::View& view, const Tensor& input)
      : view_(view),
        shape_(input.shape()),
        strides_(RowMajorStrides(shape_)),
        input_(input.values<Word>().data()),
        fill_(Tensor::OfDoubles({.scalar = input.type().scalar, .shape = {}}, {view.fill})
                  .values<Word>()[0]),
        position_(view.start.value()) {
    for (const auto& [size, source, step] : view.axes) {
      const FixedAxis axis = {.size = size.value(), .source = source, .step = step};
      if (axis.size != 1) axes_.push_back(axis);
    }
    if (axes_.empty()) axes_.emplace_back();
  }

  void Read(int64_t count, Word* result) {
    output_ = result;
    if (count == 0) return;
    if (!op::StaysInside(view_, shape_)) return CopyWithBorder(0);
    const int64_t inner = count / axes_[0].size;
    const int64_t grain = std::max(kGrainElements / inner, 4 * kTile);
    ParallelRanges(axes_[0].size, grain, [&](int64_t first, int64_t end) {
      ViewReader part = *this;
      part.axes_[0].size = end - first;
      part.output_ += first * inner;
      part.CopyStrided(0, input_ + OffsetOf(position_, shape_) + first * StrideOf(axes_[0]));
    });
  }

 private:
  int64_t StrideOf(const FixedAxis& axis) const {
    return axis.source == op::View::kNoSource ? 0 : axis.step * strides_[axis.source];
  }

  // Copies the last two axes in bands, so that each cache line is fetched once.
  void Transpose(const Word* from) {
    const FixedAxis rows = axes_[axes_.size() - 2];
    const int64_t width = axes_.back().size;
    const int64_t row_stride = StrideOf(rows);
    const int64_t column_stride = StrideOf(axes_.back());
    Word* to = std::exchange(output_, output_ + rows.size * width);
    for (int64_t first = 0; first < width; first += kTile) {
      for (int64_t y = 0; y < rows.size; ++y) {
        for (int64_t x = first; x < std::min(first + kTile, width); ++x) {
          to[y * width + x] = from[y * row_stride + x * column_stride];
        }
      }
    }
  }

  void CopyStrided(int depth, const Word* from) {
    const FixedAxis axis = axes_[depth];
    const int64_t stride = StrideOf(axis);
    if (depth + 2 == axes_.size() && StrideOf(axes_.back()) > kTile) return Transpose(from);
    if (depth + 1 < axes_.size()) {
      for (int64_t i = 0; i < axis.size; ++i) CopyStrided(depth + 1, from + i * stride);
      return;
    }
    Word* to = std::exchange(output_, output_ + axis.size);
    for (int64_t i = 0; i < axis.size; ++i) to[i] = from[i * stride];
  }

  void CopyWithBorder(int depth) {
    const FixedAxis axis = axes_[depth];
    if (depth + 1 == axes_.size()) return CopyRowWithBorder(axis);
    const bool moves = axis.source != op::View::kNoSource;
    for (int64_t i = 0; i < axis.size; ++i) {
      CopyWithBorder(depth + 1);
      if (moves) position_[axis.source] += axis.step;
    }
    if (moves) position_[axis.source] -= axis.step * axis.size;
  }

  void CopyRowWithBorder(const FixedAxis& row) {
    Word* to = std::exchange(output_, output_ + row.size);
    const Word* from = input_;
    for (int axis = 0; axis < shape_.size(); ++axis) {
      if (axis == row.source) continue;
      const int64_t at = Resolve(position_[axis], shape_[axis], view_.border);
      if (at == kFilled) return std::fill(to, output_, fill_);
      from += at * strides_[axis];
    }
    if (row.source == op::View::kNoSource) return std::fill(to, output_, *from);
    for (int64_t i = 0; i < row.size; ++i) {
      const int64_t at =
          Resolve(position_[row.source] + i * row.step, shape_[row.source], view_.border);
      to[i] = at == kFilled ? fill_ : from[at * strides_[row.source]];
    }
  }

  const op::View& view_;
  const Shape& shape_;
  const Shape strides_;
  const Word* const input_;
  const Word fill_;
  std::vector<FixedAxis> axes_;  // Those longer than 1.
  Shape position_;               // In the input.
  Word* output_ = nullptr;
};

Tensor Viewed(const Tensor& tensor, const op::View& view) {
  TensorType type{.scalar = tensor.type().scalar};
  for (const auto& axis : view.axes) type.shape.push_back(axis.size.value());
  return Run(view, {tensor}, type);
}

}  // namespace

Tensor Run(const op::View& view, Inputs inputs, const TensorType& type) {
  return MoveWords(type, [&]<typename Word>(Word* result) {
    ViewReader<Word>(view, inputs[0]).Read(ElementCount(type.shape), result);
  });
}

Tensor Transposed(const Tensor& tensor, const std::vector<int>& order) {
  if (std::is_sorted(order.begin(), order.end())) return tensor;
  return Viewed(tensor, op::TransposingView(tensor.shape(), order));
}

Tensor Broadcast(const Tensor& tensor, const Shape& shape) {
  if (tensor.shape() == shape) return tensor;
  return Viewed(tensor, op::BroadcastingView(tensor.shape(), shape));
}

Tensor Run(const op::Concat& concat, Inputs inputs, const TensorType& type) {
  const int64_t rows = ElementCount(Shape{type.shape.begin(), type.shape.begin() + concat.axis});
  const NewBytes result = AllocateZeros(type.bytes());
  if (type.bytes() == 0) return {type, result.shared};
  const int64_t row_bytes = type.bytes() / rows;
  ParallelRanges(rows, 4 * kGrainElements / row_bytes + 1, [&](int64_t first, int64_t end) {
    uint8_t* to = result.data + first * row_bytes;
    for (int64_t row = first; row < end; ++row) {
      for (const Tensor& input : inputs) {
        const size_t size = input.bytes().size() / rows;
        to = std::copy_n(input.bytes().data() + row * size, size, to);
      }
    }
  });
  return {type, result.shared};
}

Tensor Run(const op::Gather& gather, Inputs inputs, const TensorType& type) {
  const Tensor& data = inputs[0];
  const std::vector<int64_t> indices = inputs[1].ToInts();
  const int64_t size = data.shape()[gather.axis];
  return MoveWords(type, [&]<typename Word>(Word* result) {
    Shape position(type.rank());
    for (Word& word : absl::MakeSpan(result, ElementCount(type.shape))) {
      int64_t index = indices[OffsetOf(position, inputs[1].shape())];
      index = std::clamp<int64_t>(index < 0 ? index + size : index, 0, size - 1);
      std::swap(position[gather.axis], index);
      word = data.values<Word>()[OffsetOf(position, data.shape())];
      std::swap(position[gather.axis], index);
      Advance(position, type.shape);
    }
  });
}

}  // namespace ingot::reference
