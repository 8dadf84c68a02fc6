#ifndef INGOT_GPU_COMMON_BASE_TENSOR_TYPE_H_
#define INGOT_GPU_COMMON_BASE_TENSOR_TYPE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace ingot {

// A bool takes one byte, 0 or 1.
enum class ScalarType { kFloat32, kFloat16, kInt8, kUint8, kInt16, kUint16, kInt32, kInt64, kBool };

int SizeOf(ScalarType type);
absl::string_view NameOf(ScalarType type);  // As NumPy spells it.

constexpr bool IsFloat(ScalarType type) {
  return type == ScalarType::kFloat32 || type == ScalarType::kFloat16;
}

// The size of each axis, outermost first.
using Shape = std::vector<int64_t>;

int64_t ElementCount(const Shape& shape);
Shape RowMajorStrides(const Shape& shape);
std::string ShapeText(const Shape& shape);  // "1x224x224x3", or "scalar".

struct TensorType {
  ScalarType scalar = ScalarType::kFloat32;
  Shape shape;

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t bytes() const { return ElementCount(shape) * SizeOf(scalar); }
  bool operator==(const TensorType&) const = default;
};

// real = scale * (raw - zero_point). A scale of zero means that the tensor is not quantized.
struct Quantization {
  float scale = 0;
  int32_t zero_point = 0;

  bool operator==(const Quantization&) const = default;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_BASE_TENSOR_TYPE_H_
