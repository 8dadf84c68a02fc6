#ifndef INGOT_GPU_VK_RECORDING_H_
#define INGOT_GPU_VK_RECORDING_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/vk/context.h"
#include "gpu/vk/driver.h"
#include "gpu/vk/script.h"

namespace ingot::vk {

// A script's command buffer, with a barrier wherever a command depends on one since the last. It
// follows all earlier work on the device's queue, and later work and the host see its results.
class Recording {
 public:
  explicit Recording(const Context& context) : context_(context) {}

  bool Holds(const Script& script) const { return is_complete_ && script_ == script; }
  // Replaces what it holds, which must not be running.
  absl::Status Record(const Script& script);
  VkCommandBuffer commands() const { return commands_; }

  // For each command of a timed script that has run.
  absl::StatusOr<std::vector<double>> Seconds() const;

 private:
  using Uses = absl::Span<const Script::Use>;

  absl::Status ResetCommands();
  absl::Status ResetDescriptors(const Script& script);
  absl::Status ResetTimestamps(uint32_t count);
  void Barrier(VkPipelineStageFlags before, VkPipelineStageFlags after);
  absl::Status Dispatch(const Script::Command& command, Uses uses, const int32_t* parameters);
  void Copy(const Script::Use& from, const Script::Use& to);
  void ChangeLayout(const Storage& image, VkImageLayout from, VkImageLayout to);
  void HandOver(const Storage& buffer, bool is_acquired);

  const Context& context_;
  Script script_;
  bool is_complete_ = false;
  Owned<VkCommandPool> command_pool_;
  VkCommandBuffer commands_ = nullptr;
  Owned<VkDescriptorPool> descriptor_pool_;
  std::vector<uint32_t> descriptor_room_;  // In that pool: for each type, and then of sets.
  Owned<VkQueryPool> timestamps_;
  uint32_t timestamp_room_ = 0;

  // Only to keep their room from one dispatch to the next.
  std::vector<VkDescriptorBufferInfo> buffers_;
  std::vector<VkDescriptorImageInfo> images_;
  std::vector<VkWriteDescriptorSet> writes_;
};

}  // namespace ingot::vk

#endif  // INGOT_GPU_VK_RECORDING_H_
