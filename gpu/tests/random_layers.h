#ifndef INGOT_GPU_TESTS_RANDOM_LAYERS_H_
#define INGOT_GPU_TESTS_RANDOM_LAYERS_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/testing/dice.h"

namespace ingot {

// Every float is exact in half precision, and some are equal.
inline Tensor RandomTensor(Dice& dice, const TensorType& type, int largest_integer = 5) {
  std::vector<double> values(ElementCount(type.shape));
  for (double& value : values) {
    value = type.scalar == ScalarType::kBool ? dice.Below(2)
            : IsFloat(type.scalar)           ? dice.Between(-64, 64) / 64.0
                                             : dice.Between(-largest_integer, largest_integer);
  }
  return Tensor::OfDoubles(type, values);
}

// A few layers as networks have them. Chance alone would seldom arrange what the fast kernels and
// the fusing passes look for.
class RandomLayers {
 public:
  // The picture may take its sizes from `varying`.
  RandomLayers(Builder& builder, Dice& dice, int64_t most_elements, const Sizes& varying)
      : builder_(builder), dice_(dice), inputs_(AnyChannels()), outputs_(AnyChannels()) {
    const int64_t most_pixels = most_elements / std::max(inputs_, outputs_);
    height_ = dice.Between(1, static_cast<int64_t>(std::sqrt(most_pixels)));
    width_ = dice.OneIn(4) ? 1 : dice.Between(1, most_pixels / height_.value());
    for (Size* size : {&width_, &height_, &batch_}) {
      if (varying.empty() || dice.OneIn(size == &width_ ? 4 : 2)) continue;
      *size = dice.Among(varying);
      for (Size* other : {&height_, &width_}) {
        while (other->is_fixed() && *other != 1 && (batch_ * height_ * width_).max() > most_pixels)
          *other /= 2;
      }
    }
  }

  Sizes input_shape() const { return {batch_, height_, width_, inputs_}; }

  ValueId AddTo(ValueId x) {
    if (dice_.OneIn(3)) x = Activated(Convolved(x, inputs_, AnyWindow(), inputs_));
    const op::Window window = dice_.OneIn(3) ? AnyWindow() : op::Window{};
    const bool is_product = dice_.OneIn(3);
    const auto layer = [&] {
      return Activated(is_product ? Multiplied(x) : Convolved(x, outputs_, window, 1));
    };
    const ValueId first = layer();
    if (dice_.OneIn(2)) {
      const bool is_residual = builder_.shape(first) == builder_.shape(x);
      return is_residual ? builder_.Map(MapOp::kAdd, {first, x}) : first;
    }
    const ValueId second = layer();
    if (dice_.OneIn(2)) return builder_.Map(MapOp::kMultiply, {first, second});
    return Attended(first, second, layer());
  }

 private:
  static constexpr ScalarType kFloat = ScalarType::kFloat32;
  static constexpr int64_t kBlock = 32;

  int64_t AnyChannels() { return dice_.Among<int64_t>({3, 8, 16, 24, 32, 32, 40, 64, 64, 128}); }
  op::Window AnyWindow() { return {3, dice_.Among<int>({1, 1, 2}), 1, dice_.Below(2), 1}; }
  ValueId Floats(const Shape& shape) {
    return builder_.Constant(RandomTensor(dice_, {kFloat, shape}));
  }
  ValueId Integers(const Shape& shape, int largest) {
    const Tensor integers = RandomTensor(dice_, {ScalarType::kInt8, shape}, largest);
    return builder_.Cast(builder_.Constant(integers), kFloat);
  }
  ValueId Scaled(ValueId x, double factor) {
    return builder_.Map(MapOp::kMultiply, {x, builder_.Scalar(kFloat, factor)});
  }

  // Output channels are on axis 0. Some are in four or eight bits, by channel or in blocks.
  ValueId Weights(const Shape& shape) {
    if (dice_.OneIn(2)) return Scaled(Floats(shape), 0.25);
    const int64_t depth = ElementCount(shape) / shape[0];
    const int64_t block = depth % kBlock == 0 && dice_.OneIn(2) ? kBlock : depth;
    const Shape table = {shape[0], depth / block, 1};
    const int half_range = dice_.Among<int>({8, 128});
    const ValueId codes = Integers({shape[0], depth / block, block}, half_range - 1);
    const ValueId steps = builder_.Map(MapOp::kSubtract, {codes, Integers(table, 2)});
    const ValueId scales = Scaled(Floats(table), 0.5 / half_range);
    return builder_.Reshape(builder_.Map(MapOp::kMultiply, {steps, scales}), shape);
  }

  ValueId Convolved(ValueId x, int64_t outputs, const op::Window& window, int64_t groups) {
    const ValueId weights = Weights({outputs, window.size, window.size, inputs_ / groups});
    return builder_.Add(op::Conv{3, {window, window}, groups}, {x, weights, Floats({outputs})});
  }

  ValueId Multiplied(ValueId x) {
    const ValueId weights = builder_.Transpose(Weights({outputs_, inputs_}), {1, 0});
    return builder_.Add(op::MatMul{}, {x, builder_.Reshape(weights, {1, 1, inputs_, outputs_})});
  }

  ValueId Activated(ValueId x) {
    if (dice_.OneIn(2)) return x;
    return dice_.OneIn(2) ? builder_.Map(MapOp::kTanh, {x})
                          : builder_.Map(MapOp::kMax, {x, builder_.Scalar(kFloat, 0)});
  }

  // The rows of the image serve as heads.
  ValueId Attended(ValueId queries, ValueId keys, ValueId values) {
    const ValueId scaled = Scaled(queries, 1.0 / 16);
    const ValueId scores =
        builder_.Add(op::MatMul{}, {scaled, builder_.Transpose(keys, {0, 1, 3, 2})});
    return builder_.Add(op::MatMul{}, {builder_.Add(op::Softmax{3}, {scores}), values});
  }

  Builder& builder_;
  Dice& dice_;
  int64_t inputs_;
  int64_t outputs_;
  Size batch_ = 1;
  Size height_ = 1;
  Size width_ = 1;
};

}  // namespace ingot

#endif  // INGOT_GPU_TESTS_RANDOM_LAYERS_H_
