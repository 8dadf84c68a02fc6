#ifndef INGOT_GPU_VK_DRIVER_H_
#define INGOT_GPU_VK_DRIVER_H_

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/status_macros.h"

// The functions of Vulkan 1.1. They are found at run time, so that a program starts without them.
namespace ingot::vk {

// clang-format off
#define INGOT_VK_FUNCTIONS(F) \
  F(vkAllocateCommandBuffers) F(vkAllocateDescriptorSets) F(vkAllocateMemory) \
  F(vkBeginCommandBuffer) F(vkBindBufferMemory) F(vkBindImageMemory) F(vkCmdBindDescriptorSets) \
  F(vkCmdBindPipeline) F(vkCmdCopyBuffer) F(vkCmdCopyBufferToImage) F(vkCmdCopyImageToBuffer) \
  F(vkCmdDispatch) F(vkCmdPipelineBarrier) F(vkCmdPushConstants) F(vkCmdResetQueryPool) \
  F(vkCmdWriteTimestamp) F(vkCreateBuffer) F(vkCreateCommandPool) F(vkCreateComputePipelines) \
  F(vkCreateDescriptorPool) F(vkCreateDescriptorSetLayout) F(vkCreateDevice) F(vkCreateFence) \
  F(vkCreateImage) F(vkCreateImageView) F(vkCreateInstance) F(vkCreatePipelineCache) \
  F(vkCreatePipelineLayout) F(vkCreateQueryPool) F(vkCreateSampler) F(vkCreateShaderModule) \
  F(vkDestroyBuffer) F(vkDestroyCommandPool) F(vkDestroyDescriptorPool) \
  F(vkDestroyDescriptorSetLayout) F(vkDestroyDevice) F(vkDestroyFence) F(vkDestroyImage) \
  F(vkDestroyImageView) F(vkDestroyPipeline) F(vkDestroyPipelineCache) F(vkDestroyPipelineLayout) \
  F(vkDestroyQueryPool) F(vkDestroySampler) F(vkDestroyShaderModule) F(vkEndCommandBuffer) \
  F(vkEnumerateDeviceExtensionProperties) F(vkEnumeratePhysicalDevices) F(vkFreeMemory) \
  F(vkGetBufferMemoryRequirements) F(vkGetDeviceProcAddr) F(vkGetDeviceQueue) F(vkGetFenceStatus) \
  F(vkGetImageMemoryRequirements) F(vkGetInstanceProcAddr) F(vkGetPhysicalDeviceFeatures2) \
  F(vkGetPhysicalDeviceMemoryProperties) F(vkGetPhysicalDeviceProperties) \
  F(vkGetPhysicalDeviceProperties2) F(vkGetPhysicalDeviceQueueFamilyProperties) \
  F(vkGetPipelineCacheData) F(vkGetQueryPoolResults) F(vkMapMemory) F(vkQueueSubmit) \
  F(vkQueueWaitIdle) F(vkResetCommandPool) F(vkResetDescriptorPool) F(vkResetFences) \
  F(vkUpdateDescriptorSets) F(vkWaitForFences)
// clang-format on

// These hide the global declarations, which nothing links. They are null before LoadDriver.
#define INGOT_DECLARE(name) inline PFN_##name name = nullptr;  // NOLINT
INGOT_VK_FUNCTIONS(INGOT_DECLARE)
#undef INGOT_DECLARE

absl::Status LoadDriver();

// `action` completes "Vulkan could not ...".
absl::Status Check(VkResult result, absl::string_view action);

// A number that is never given again, as a freed object's handle and address may be.
uint64_t NewId();

// One of a device's objects, or none.
template <typename Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned() = default;
  // With a null `destroy`, it stays the app's.
  Owned(VkDevice device, Handle handle, Destroy destroy)
      : device_(device), handle_(handle), destroy_(destroy) {}
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Owned() {
    if (destroy_ != nullptr) destroy_(device_, handle_, nullptr);
  }

  Handle get() const { return handle_; }

 private:
  VkDevice device_ = nullptr;
  Handle handle_ = VK_NULL_HANDLE;
  Destroy destroy_ = nullptr;
};

template <typename Info, typename Handle>
absl::StatusOr<Owned<Handle>> Create(
    VkDevice device,
    VkResult(VKAPI_PTR* create)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
    typename Owned<Handle>::Destroy destroy, const std::type_identity_t<Info>& info,
    absl::string_view action) {
  Handle handle = VK_NULL_HANDLE;
  RETURN_IF_ERROR(Check(create(device, &info, nullptr, &handle), action));
  return Owned<Handle>(device, handle, destroy);
}

// Calls `list(&count, items)` twice: for the count, and for the items.
template <typename Item, typename Count = uint32_t, typename List>
absl::StatusOr<std::vector<Item>> ListAll(absl::string_view action, List list) {
  Count count = 0;
  RETURN_IF_ERROR(Check(list(&count, nullptr), action));
  std::vector<Item> items(count);
  if (count > 0) RETURN_IF_ERROR(Check(list(&count, items.data()), action));
  items.resize(count);
  return items;
}

}  // namespace ingot::vk

#endif  // INGOT_GPU_VK_DRIVER_H_
