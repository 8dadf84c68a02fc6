#ifndef INGOT_GPU_COMMON_IMPORT_SIZE_FORMULA_H_
#define INGOT_GPU_COMMON_IMPORT_SIZE_FORMULA_H_

#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "gpu/common/ir/size.h"

namespace ingot {

// The size of a name, if there is such a one.
using SizeOfName = absl::FunctionRef<std::optional<Size>(absl::string_view)>;

// The size that a symbol such as `past + new` or `floor(height/2 - 1/2) + 1` spells with other
// names; nothing if it is no such formula. It may have + - * / //, floor(), ceiling(), whole
// numbers and parentheses. Quotients are exact until something, or the end, rounds them. A name may
// hold any text, and the longest one that fits is taken.
std::optional<Size> EvaluateFormula(absl::string_view text, SizeOfName size_of);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IMPORT_SIZE_FORMULA_H_
