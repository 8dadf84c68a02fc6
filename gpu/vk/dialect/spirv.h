#ifndef INGOT_GPU_VK_DIALECT_SPIRV_H_
#define INGOT_GPU_VK_DIALECT_SPIRV_H_

#include <string>

#include "absl/status/statusor.h"
#include "gpu/common/base/bytes.h"

namespace ingot::vk {

// Makes a compute shader into SPIR-V 1.3, which Vulkan 1.1 takes. Thread-safe.
absl::StatusOr<SharedBytes> CompileToSpirv(const std::string& glsl);

}  // namespace ingot::vk

#endif  // INGOT_GPU_VK_DIALECT_SPIRV_H_
