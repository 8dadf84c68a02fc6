#ifndef INGOT_GPU_COMMON_RUNTIME_NATIVE_CODE_H_
#define INGOT_GPU_COMMON_RUNTIME_NATIVE_CODE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "gpu/common/runtime/executable.h"
#include "serialization/plan.h"

namespace ingot::runtime {

// The executable's variant, with the code that its device loads fastest. It may run the model.
absl::StatusOr<plan::Variant> WithNativeCode(const std::shared_ptr<const Executable>& executable);

}  // namespace ingot::runtime

#endif  // INGOT_GPU_COMMON_RUNTIME_NATIVE_CODE_H_
