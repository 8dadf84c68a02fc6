#ifndef INGOT_GPU_COMMON_COMPILER_SHARE_CONSTANTS_H_
#define INGOT_GPU_COMMON_COMPILER_SHARE_CONSTANTS_H_

#include "absl/types/span.h"
#include "serialization/plan.h"

namespace ingot::compiler {

// Lets each variant read its constants from the memories of earlier ones that hold the same bytes.
// It then lists those memories too, and the loader holds equal memories once. The constants of a
// chain stay where they are, because their offsets are in its code.
void ShareConstants(absl::Span<plan::Variant> variants);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_SHARE_CONSTANTS_H_
