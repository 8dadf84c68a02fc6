#ifndef INGOT_GPU_COMMON_BASE_ARITHMETIC_H_
#define INGOT_GPU_COMMON_BASE_ARITHMETIC_H_

#include <cstdint>

namespace ingot {

// For `value` >= 0 and `divisor` > 0.
constexpr int64_t DivideRoundUp(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr int64_t RoundUp(int64_t value, int64_t multiple) {
  return DivideRoundUp(value, multiple) * multiple;
}

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_BASE_ARITHMETIC_H_
