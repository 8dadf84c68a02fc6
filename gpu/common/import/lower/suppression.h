#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_SUPPRESSION_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_SUPPRESSION_H_

#include <optional>

#include "gpu/common/import/lower/value.h"

// Non-maximum suppression.
namespace ingot::lower {

// Its numbers have one element each, and need not be constant.
struct Suppression {
  Value most;   // Picks for each row of scores.
  Value limit;  // On the intersection over union with a better box.
  bool drops_at_limit = false;
  std::optional<Value> floor;  // Scores must be above it.
  std::optional<Value> decay;  // As op::Suppress has it.
};

// The int32 indices of the picks of each row of `scores` [B, C, N], best first, and then -1. The
// last axis is as long as any run may need, and at least 1. `boxes` [B, N, 4] hold two low edges
// and two high ones.
Value Suppress(Value boxes, Value scores, const Suppression& how);

// Such boxes from those that name any two opposite corners, or else a center and a size.
Value EdgesOf(Value boxes, bool has_centers = false);

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_SUPPRESSION_H_
