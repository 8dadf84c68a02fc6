#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_COMPUTED_SIZES_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_COMPUTED_SIZES_H_

#include "gpu/common/import/lower/value.h"

// Operators whose results' sizes depend on values.
namespace ingot::lower {

// The int32 positions, in row-major order, of the elements that are not zero.
Value TruePositions(Value x);
// The same as int64 coordinates: a row for each axis, of which a scalar counts as having one.
Value TrueCoordinates(Value x);

// The slices along axis 0 that differ. The rest are int32 vectors.
struct Distinct {
  Value values;
  Value firsts;  // Where each first stands.
  Value places;  // For each slice, which of them it is.
  Value counts;
};
// In ascending order, or else in that of their first appearance. Compares every pair.
Distinct Unique(Value x, bool sorted);

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_COMPUTED_SIZES_H_
