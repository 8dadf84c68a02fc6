#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_HEADS_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_HEADS_H_

#include <cstdint>
#include <limits>

#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/size.h"

// The parts of attention. A tensor with split heads is [batch, head, position, width].
namespace ingot::lower {

// The score of a key that a query does not see.
inline constexpr double kMasked = -std::numeric_limits<double>::infinity();

// An input of rank 3 has its heads side by side; one of rank 4 is split already.
Value SplitHeads(Value x, int64_t heads);
Value MergeHeads(Value x);
Value MergeHeadsLike(Value x, Value input);

// Each head of the keys or values serves several heads of the queries.
Value RepeatHeads(Value x, const Size& heads);

// One over the root of the heads' width.
Operand UsualScale(Value x);
// Bends the scores toward `cap`, if that is above 0.
Value SoftCap(Value scores, double cap);

// Turns `pairs` pairs of each head's first elements. A pair is two neighbours if `interleaved`, and
// else one element from each half.
Value Rotate(Value x, Value cosine, Value sine, const Size& pairs, bool interleaved);

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_HEADS_H_
