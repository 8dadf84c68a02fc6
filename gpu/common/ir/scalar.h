#ifndef INGOT_GPU_COMMON_IR_SCALAR_H_
#define INGOT_GPU_COMMON_IR_SCALAR_H_

#include <fp16.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "gpu/common/base/tensor_type.h"

// The scalar types as C++ types, and the conversions of MapOp::kCast.
namespace ingot {

struct Half {
  uint16_t bits;
};

// Not `bool`: a file may hold any byte there, and std::vector<bool> is packed.
struct Bool {
  uint8_t byte;
};

// Calls `function` with a value of the C++ type that stores `type`.
template <typename Function>
auto VisitScalar(ScalarType type, Function function) {
  switch (type) {
    case ScalarType::kFloat32:
      return function(float{});
    case ScalarType::kFloat16:
      return function(Half{});
    case ScalarType::kInt8:
      return function(int8_t{});
    case ScalarType::kUint8:
      return function(uint8_t{});
    case ScalarType::kInt16:
      return function(int16_t{});
    case ScalarType::kUint16:
      return function(uint16_t{});
    case ScalarType::kInt32:
      return function(int32_t{});
    case ScalarType::kInt64:
      return function(int64_t{});
    case ScalarType::kBool:
      break;
  }
  return function(Bool{});
}

// Integers wrap around. A float beyond an integer's range saturates, and NaN gives zero.
template <typename To, typename From>
To ConvertScalar(From value) {
  if constexpr (std::is_same_v<From, Half>) {
    return ConvertScalar<To>(fp16_ieee_to_fp32_value(value.bits));
  } else if constexpr (std::is_same_v<From, Bool>) {
    return ConvertScalar<To>(value.byte != 0 ? 1 : 0);
  } else if constexpr (std::is_same_v<To, Half>) {
    return {fp16_ieee_from_fp32_value(static_cast<float>(value))};
  } else if constexpr (std::is_same_v<To, Bool>) {
    return {value != 0};
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    return std::isnan(value) ? 0 : static_cast<To>(value);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): int8 is a number.
  }
}

// The nearest float whose low sixteen bits are zero.
inline float RoundedToBfloat16(float value) {
  return std::bit_cast<float>((std::bit_cast<uint32_t>(value) + 0x8000) & 0xffff0000);
}

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IR_SCALAR_H_
