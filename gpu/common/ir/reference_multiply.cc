#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "gpu/common/base/bytes.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/reference.h"
#include "gpu/common/ir/tensor.h"

namespace ingot::reference {
namespace {

// T is float, or uint32_t for int32 so that sums wrap around.
template <typename T>
using Sum = std::conditional_t<std::is_same_v<T, float>, double, T>;

// Bytes are multiplied as int32.
Tensor Widened(const Tensor& factor) {
  if (SizeOf(factor.type().scalar) > 1) return factor;
  return Tensor::OfInt64s({.scalar = ScalarType::kInt32, .shape = factor.shape()}, factor.ToInts());
}

// Adds the product of a row of `depth` and a matrix of `depth` x `width`.
template <typename T>
void AddProduct(const T* row, const T* matrix, int64_t depth, int64_t width, Sum<T>* sums) {
  for (int64_t k = 0; k < depth; ++k) {
    const Sum<T> factor = row[k];
    for (int64_t n = 0; n < width; ++n) sums[n] += factor * matrix[k * width + n];
  }
}

template <typename T>
Tensor Multiply(const Tensor& left, const Tensor& right, const TensorType& type) {
  const int64_t depth = left.shape().back();
  const int64_t width = type.shape.back();
  const Shape rows(type.shape.begin(), type.shape.end() - 1);
  const Shape left_rows(left.shape().begin(), left.shape().end() - 1);
  const Shape right_matrices(right.shape().begin(), right.shape().end() - 2);
  std::vector<T> result;
  result.reserve(ElementCount(type.shape));
  std::vector<Sum<T>> sums;
  Shape position(rows.size());
  do {
    sums.assign(width, 0);
    AddProduct(&left.values<T>()[OffsetOf(position, left_rows) * depth],
               &right.values<T>()[OffsetOf(position, right_matrices) * depth * width], depth, width,
               sums.data());
    result.insert(result.end(), sums.begin(), sums.end());
  } while (Advance(position, rows));
  return {type, SharedBytes::Own(std::move(result))};
}

// Finds the input pixel, batch first, that a tap reads for an output pixel, if there is one.
bool FindSource(const op::Conv& conv, bool transposed, const Shape& pixel, const Shape& tap,
                const Shape& input_pixels, Shape& source) {
  source[0] = pixel[0];
  for (int i = 0; i < tap.size(); ++i) {
    const op::Window& window = conv.windows[i];
    const int64_t shift = tap[i] * window.dilation - window.pad_before;
    int64_t& at = source[i + 1];
    if (transposed && (pixel[i + 1] - shift) % window.stride != 0) return false;
    at = transposed ? (pixel[i + 1] - shift) / window.stride : pixel[i + 1] * window.stride + shift;
    if (at < 0 || at >= input_pixels[i + 1]) return false;
  }
  return true;
}

// The input and the result have their channels last.
template <typename T>
Tensor Convolve(const op::Conv& conv, bool transposed, Inputs inputs, const TensorType& type) {
  const Tensor& input = inputs[0];
  const Shape input_pixels(input.shape().begin(), input.shape().end() - 1);
  const Shape pixels(type.shape.begin(), type.shape.end() - 1);
  const Shape taps(inputs[1].shape().begin() + 1, inputs[1].shape().end() - 1);
  const int64_t depth = inputs[1].shape().back();
  const int64_t width = type.shape.back() / conv.groups;
  const Tensor matrices =
      Transposed(inputs[1].Reshaped({conv.groups, width, ElementCount(taps), depth}), {2, 0, 3, 1});

  std::vector<T> result;
  result.reserve(ElementCount(type.shape));
  std::vector<Sum<T>> bias(type.shape.back());
  if (inputs.size() == 3) std::copy_n(inputs[2].values<T>().begin(), bias.size(), bias.begin());
  Shape pixel(pixels.size());
  Shape source(pixels.size());
  Shape tap(taps.size());
  do {
    std::vector<Sum<T>> sums = bias;
    do {
      if (!FindSource(conv, transposed, pixel, tap, input_pixels, source)) continue;
      const T* row = &input.values<T>()[OffsetOf(source, input_pixels) * conv.groups * depth];
      const T* matrix = &matrices.values<T>()[OffsetOf(tap, taps) * conv.groups * depth * width];
      for (int64_t group = 0; group < conv.groups; ++group) {
        AddProduct(row + group * depth, matrix + group * depth * width, depth, width,
                   &sums[group * width]);
      }
    } while (Advance(tap, taps));
    result.insert(result.end(), sums.begin(), sums.end());
  } while (Advance(pixel, pixels));
  return {type, SharedBytes::Own(std::move(result))};
}

Tensor RunConvolution(const op::Conv& conv, bool transposed, Inputs inputs,
                      const TensorType& type) {
  std::vector<int> order = op::WindowedAxes(type.rank(), conv.channel_axis);
  order.insert(order.begin(), 0);
  order.push_back(conv.channel_axis);
  std::vector<Tensor> moved(inputs.begin(), inputs.end());
  moved[0] = Transposed(Widened(inputs[0]), order);
  moved[1] = Transposed(Widened(inputs[1]), order);
  TensorType moved_type = type;
  std::vector<int> inverse(order.size());
  for (int axis = 0; axis < type.rank(); ++axis) {
    moved_type.shape[axis] = type.shape[order[axis]];
    inverse[order[axis]] = axis;
  }
  const auto convolve = IsFloat(type.scalar) ? Convolve<float> : Convolve<uint32_t>;
  return Transposed(convolve(conv, transposed, moved, moved_type), inverse);
}

}  // namespace

Tensor Run(const op::Conv& conv, Inputs inputs, const TensorType& type) {
  return RunConvolution(conv, false, inputs, type);
}

Tensor Run(const op::ConvTranspose& conv, Inputs inputs, const TensorType& type) {
  return RunConvolution(
      {.channel_axis = conv.channel_axis, .windows = conv.windows, .groups = conv.groups}, true,
      inputs, type);
}

Tensor Run(const op::MatMul& /*product*/, Inputs inputs, const TensorType& type) {
  const auto multiply = IsFloat(type.scalar) ? Multiply<float> : Multiply<uint32_t>;
  return multiply(Widened(inputs[0]), Widened(inputs[1]), type);
}

}  // namespace ingot::reference
