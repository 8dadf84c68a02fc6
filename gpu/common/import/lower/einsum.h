#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_EINSUM_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_EINSUM_H_

#include <vector>

#include "absl/strings/string_view.h"
#include "gpu/common/import/lower/value.h"

namespace ingot::lower {

// As NumPy's einsum. There is at least one operand.
Value Einsum(absl::string_view equation, const std::vector<Value>& operands);

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_EINSUM_H_
