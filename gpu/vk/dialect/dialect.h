#ifndef INGOT_GPU_VK_DIALECT_DIALECT_H_
#define INGOT_GPU_VK_DIALECT_DIALECT_H_

#include "gpu/common/task/dialect.h"

namespace ingot::vk {

// GLSL 4.50 for Vulkan, which it translates to SPIR-V.
const Dialect& GetDialect();

}  // namespace ingot::vk

#endif  // INGOT_GPU_VK_DIALECT_DIALECT_H_
