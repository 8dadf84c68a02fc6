#ifndef INGOT_GPU_COMMON_IR_TENSOR_H_
#define INGOT_GPU_COMMON_IR_TENSOR_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/tensor_type.h"

namespace ingot {

// Immutable row-major values on the host. Copies share them.
class Tensor {
 public:
  Tensor() = default;
  // `bytes` has `type.bytes()` bytes, aligned for the scalar type.
  Tensor(TensorType type, SharedBytes bytes) : type_(std::move(type)), bytes_(std::move(bytes)) {}

  static Tensor OfFloats(Shape shape, std::vector<float> values);
  static Tensor OfInts(Shape shape, std::vector<int32_t> values);
  // Each value is converted to `type.scalar` as by MapOp::kCast.
  static Tensor OfDoubles(TensorType type, absl::Span<const double> values);
  static Tensor OfInt64s(TensorType type, absl::Span<const int64_t> values);

  const TensorType& type() const { return type_; }
  const Shape& shape() const { return type_.shape; }
  int64_t size() const { return ElementCount(shape()); }
  const SharedBytes& bytes() const { return recipe_ ? KeptBytes() : bytes_; }

  // `T` is the scalar type's own C++ type.
  template <typename T>
  absl::Span<const T> values() const {
    return {reinterpret_cast<const T*>(bytes().data()), bytes().size() / sizeof(T)};
  }

  // An element of any scalar type, by its row-major position.
  double DoubleAt(int64_t index) const;
  int64_t IntAt(int64_t index) const;
  std::vector<double> ToDoubles() const;
  std::vector<int64_t> ToInts() const;

  // Shares the values. `shape` has as many elements.
  Tensor Reshaped(Shape shape) const;

  // The tensor that `make` makes of this one. If it is large, it is deferred: made only when its
  // values are needed, so that a model's weights are not held a second time in another order.
  Tensor Derived(TensorType type, std::function<SharedBytes(const Tensor&)> make) const;
  static Tensor Derived(std::vector<Tensor> sources, TensorType type,
                        std::function<SharedBytes(absl::Span<const Tensor>)> make);
  bool is_deferred() const { return recipe_ != nullptr; }
  // Equal for a tensor's copies and reshapes, and for no other with as many elements.
  const void* identity() const {
    return is_deferred() ? static_cast<const void*>(recipe_.get()) : bytes_.data();
  }
  // A deferred tensor keeps its values once they are read. Read them from this copy instead, and
  // they go with it.
  Tensor Loaded() const;

 private:
  struct Recipe;

  const SharedBytes& KeptBytes() const;

  TensorType type_;
  SharedBytes bytes_;
  std::shared_ptr<Recipe> recipe_;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IR_TENSOR_H_
