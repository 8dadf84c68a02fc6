#ifndef INGOT_GPU_VK_DEVICE_H_
#define INGOT_GPU_VK_DEVICE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "gpu/common/runtime/backend.h"
#include "gpu/common/runtime/device.h"

namespace ingot::vk {

struct PhysicalDevice;

// Vulkan 1.1 or later, through its loader.
runtime::Backend GetBackend();

// One of FindPhysicalDevices.
absl::StatusOr<std::unique_ptr<runtime::Device>> Open(const PhysicalDevice& physical);

}  // namespace ingot::vk

#endif  // INGOT_GPU_VK_DEVICE_H_
