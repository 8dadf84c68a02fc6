#ifndef INGOT_GPU_COMMON_IR_VALUE_TYPE_H_
#define INGOT_GPU_COMMON_IR_VALUE_TYPE_H_

#include <string>
#include <utility>
#include <vector>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/size.h"

namespace ingot {

// A Shape whose sizes may vary from run to run.
class Sizes : public std::vector<Size> {
 public:
  using std::vector<Size>::vector;
  // NOLINTNEXTLINE(google-explicit-constructor)
  Sizes(const Shape& shape) : vector(shape.begin(), shape.end()) {}

  bool is_fixed() const;
  Shape value() const;  // Only of a fixed one.
  Shape max() const;
  Shape At(const SymbolValues& values) const;

  friend bool operator==(const Sizes& a, const Sizes& b) {
    return static_cast<const vector&>(a) == static_cast<const vector&>(b);
  }
};

Size ElementCount(const Sizes& shape);
Sizes RowMajorStrides(const Sizes& shape);
std::string ShapeText(const Sizes& shape);  // "1x3x{height}x{2 * width}"

// The type of a graph's value: a TensorType whose sizes may vary.
struct ValueType {
  ValueType() = default;
  ValueType(ScalarType scalar, Sizes shape) : scalar(scalar), shape(std::move(shape)) {}
  // NOLINTNEXTLINE(google-explicit-constructor)
  ValueType(const TensorType& type) : scalar(type.scalar), shape(type.shape) {}

  int rank() const { return static_cast<int>(shape.size()); }
  TensorType value() const {
    return {.scalar = scalar, .shape = shape.value()};
  }  // Only of a fixed one.
  TensorType max() const { return {.scalar = scalar, .shape = shape.max()}; }
  TensorType At(const SymbolValues& values) const {
    return {.scalar = scalar, .shape = shape.At(values)};
  }
  friend bool operator==(const ValueType&, const ValueType&) = default;

  ScalarType scalar = ScalarType::kFloat32;
  Sizes shape;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IR_VALUE_TYPE_H_
