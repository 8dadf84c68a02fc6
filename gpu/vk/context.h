#ifndef INGOT_GPU_VK_CONTEXT_H_
#define INGOT_GPU_VK_CONTEXT_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gpu/common/target/gpu_info.h"
#include "gpu/vk/discovery.h"
#include "gpu/vk/driver.h"

namespace ingot::vk {

// A logical device, and the one queue that all its work goes to. Thread-safe.
class Context {
 public:
  static absl::StatusOr<std::unique_ptr<Context>> Create(PhysicalDevice physical);
  // The app's own, whose queue is of `physical.family`.
  static absl::StatusOr<std::unique_ptr<Context>> Borrow(PhysicalDevice physical, VkDevice device,
                                                         VkQueue queue);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  VkDevice device() const { return device_; }
  const PhysicalDevice& physical() const { return physical_; }
  const GpuInfo& info() const { return physical_.info; }
  const VkPhysicalDeviceLimits& limits() const { return physical_.properties.limits; }
  bool is_borrowed() const { return is_borrowed_; }
  VkSampler sampler() const { return sampler_.get(); }

  absl::Status Submit(VkCommandBuffer commands, VkFence fence);
  // For when a fence cannot tell. After it, objects may be destroyed.
  void WaitUntilIdle();

  // Drivers need not notice when there are too many.
  std::atomic<int64_t>& allocations() { return allocations_; }

 private:
  Context(PhysicalDevice physical, VkDevice device, VkQueue queue, bool is_borrowed);
  static absl::StatusOr<std::unique_ptr<Context>> WithSampler(std::unique_ptr<Context> context);

  PhysicalDevice physical_;
  VkDevice device_;
  VkQueue queue_;
  bool is_borrowed_;
  std::mutex queue_mutex_;
  Owned<VkSampler> sampler_;
  std::atomic<int64_t> allocations_ = 0;
};

}  // namespace ingot::vk

#endif  // INGOT_GPU_VK_CONTEXT_H_
