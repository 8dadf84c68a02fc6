#ifndef INGOT_GPU_COMMON_IR_TENSOR_H_
#define INGOT_GPU_COMMON_IR_TENSOR_H_

#include <cstdint>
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
  const SharedBytes& bytes() const { return bytes_; }

  // `T` is the scalar type's own C++ type.
  template <typename T>
  absl::Span<const T> values() const {
    return {reinterpret_cast<const T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

  // An element of any scalar type, by its row-major position.
  double DoubleAt(int64_t index) const;
  int64_t IntAt(int64_t index) const;
  std::vector<double> ToDoubles() const;
  std::vector<int64_t> ToInts() const;

  // Shares the values. `shape` has as many elements.
  Tensor Reshaped(Shape shape) const { return {{type_.scalar, std::move(shape)}, bytes_}; }

 private:
  TensorType type_;
  SharedBytes bytes_;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IR_TENSOR_H_
