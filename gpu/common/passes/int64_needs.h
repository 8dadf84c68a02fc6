#ifndef INGOT_GPU_COMMON_PASSES_INT64_NEEDS_H_
#define INGOT_GPU_COMMON_PASSES_INT64_NEEDS_H_

#include <vector>

#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/integer_ranges.h"

namespace ingot {

// How much of an int64 its users look at.
enum class Need {
  kIndex,      // It is only an index, and so is wrong unless it fits 32 bits.
  kLowWord,    // As for a term of a sum whose range fits, or that is cast to int32.
  kBothWords,  // As for an output, or what is compared or divided.
};

// Finds where the device's 32 bits are not enough: both words are needed, and the range exceeds
// one.
class Int64Needs {
 public:
  explicit Int64Needs(const Graph& graph);

  const IntegerRange& range(ValueId value) const { return ranges_[value]; }
  Need need(ValueId value) const { return needs_[value]; }
  bool NeedsTwoWords(ValueId value) const;

  // The Map's expression, with `has_64_bits` set on the terms that need it, operands included.
  Expression MarkedExpression(ValueId map) const;

 private:
  std::vector<Need> TermNeeds(ValueId map, const std::vector<IntegerRange>& ranges) const;
  Need NeedOfInput(ValueId user, int input) const;

  const Graph& graph_;
  std::vector<IntegerRange> ranges_;
  std::vector<Need> needs_;
};

// Whether any value or term has that type.
bool HasInt64(const Graph& graph);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_PASSES_INT64_NEEDS_H_
