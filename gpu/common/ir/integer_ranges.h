#ifndef INGOT_GPU_COMMON_IR_INTEGER_RANGES_H_
#define INGOT_GPU_COMMON_IR_INTEGER_RANGES_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/graph.h"

namespace ingot {

// Bounds that hold for every element in every run. They need not be reached.
struct IntegerRange {
  int64_t min = 0;
  int64_t max = 0;

  // All that the type can hold. A float counts as an int64.
  static IntegerRange Of(ScalarType type);

  bool Fits(ScalarType type) const { return min >= Of(type).min && max <= Of(type).max; }
  // How many bits hold it in two's complement, beside the sign.
  int MagnitudeBits() const;

  bool operator==(const IntegerRange&) const = default;
};

// For each value. An input may hold anything that its type can, and so may what might wrap around.
std::vector<IntegerRange> FindIntegerRanges(const Graph& graph);

// For each term of a Map, from the ranges of the graph's values.
std::vector<IntegerRange> TermRanges(const Node& map, absl::Span<const IntegerRange> ranges);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IR_INTEGER_RANGES_H_
