#ifndef INGOT_SERIALIZATION_VALIDATE_H_
#define INGOT_SERIALIZATION_VALIDATE_H_

#include "absl/status/status.h"
#include "serialization/plan.h"

namespace ingot::plan {

// Checks every index, offset and size that the executor relies on, at every batch. What a kernel
// does with its arguments cannot be checked.
absl::Status Validate(const Variant& variant);

}  // namespace ingot::plan

#endif  // INGOT_SERIALIZATION_VALIDATE_H_
