#ifndef INGOT_GPU_COMMON_BASE_TENSOR_TYPE_H_
#define INGOT_GPU_COMMON_BASE_TENSOR_TYPE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "gpu/api/tensor.h"  // IWYU pragma: export

namespace ingot {

constexpr bool IsFloat(ScalarType type) {
  return type == ScalarType::kFloat32 || type == ScalarType::kFloat16;
}

// The type in which kernels compute with it.
constexpr ScalarType ComputedType(ScalarType type) {
  return IsFloat(type) ? ScalarType::kFloat32 : ScalarType::kInt32;
}

Shape RowMajorStrides(const Shape& shape);
std::string ShapeText(const Shape& shape);                     // "1x224x224x3", or "scalar".
std::string RangeText(SizeRange range);                        // "3", or "32..640".
std::string RangesText(const std::vector<SizeRange>& ranges);  // "1x3x32..640", or "scalar".

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_BASE_TENSOR_TYPE_H_
