#include "gpu/api/interop.h"

#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "gpu/api/internal/access.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/runtime/device.h"
#include "gpu/common/runtime/port_memory.h"

namespace ingot {
namespace {

absl::StatusOr<DeviceMemory> Import(const Device& device, const runtime::AppObject& object) {
  ASSIGN_OR_RETURN(auto memory, runtime::PortMemory::Import(ApiAccess::Unwrap(device), object));
  return ApiAccess::Wrap(device, std::move(memory));
}

}  // namespace

bool CanBind(const Device& device, MemoryRoute route) {
  return ApiAccess::Unwrap(device).CheckRoute(route).ok();
}

absl::StatusOr<std::shared_ptr<void>> AllocatePinnedMemory(const Device& device, int64_t bytes) {
  if (bytes < 1)
    return absl::InvalidArgumentError(absl::StrCat("cannot allocate ", bytes, " bytes"));
  ASSIGN_OR_RETURN(std::shared_ptr<void> memory, ApiAccess::Unwrap(device).AllocatePinned(bytes));
  void* const data = memory.get();
  return std::shared_ptr<void>(
      std::make_shared<std::pair<Device, std::shared_ptr<void>>>(device, std::move(memory)), data);
}

absl::StatusOr<DeviceMemory> WrapHostMemory(const Device& device, void* data, int64_t bytes) {
  return Import(device, {.route = MemoryRoute::kHost, .pointer = data, .bytes = bytes});
}

absl::StatusOr<DeviceMemory> WrapOpenClMemory(const Device& device, _cl_mem* memory,
                                              int64_t offset) {
  return Import(device, {.route = MemoryRoute::kOpenClMemory, .pointer = memory, .offset = offset});
}

absl::StatusOr<DeviceMemory> WrapSharedVirtualMemory(const Device& device, void* pointer,
                                                     int64_t bytes, int64_t offset) {
  return Import(device, {.route = MemoryRoute::kSharedVirtualMemory,
                         .pointer = pointer,
                         .number = 0,
                         .bytes = bytes,
                         .offset = offset});
}

absl::StatusOr<DeviceMemory> WrapOpenGlBuffer(const Device& device, uint32_t buffer,
                                              int64_t offset) {
  return Import(device, {.route = MemoryRoute::kOpenGlBuffer, .number = buffer, .offset = offset});
}

absl::StatusOr<DeviceMemory> WrapOpenGlTexture(const Device& device, uint32_t texture) {
  return Import(device, {.route = MemoryRoute::kOpenGlTexture, .number = texture});
}

absl::StatusOr<DeviceMemory> WrapVulkanBuffer(const Device& device, uint64_t buffer, int64_t bytes,
                                              int64_t offset) {
  return Import(device, {.route = MemoryRoute::kVulkanBuffer,
                         .pointer = buffer != 0 ? &buffer : nullptr,
                         .bytes = bytes,
                         .offset = offset});
}

absl::StatusOr<DeviceMemory> ImportOpaqueFd(const Device& device, int fd, int64_t bytes,
                                            int64_t offset) {
  return Import(device, {.route = MemoryRoute::kOpaqueFd,
                         .pointer = nullptr,
                         .number = fd,
                         .bytes = bytes,
                         .offset = offset});
}

absl::StatusOr<DeviceMemory> ImportDmaBuf(const Device& device, int fd, int64_t bytes,
                                          int64_t offset) {
  return Import(device, {.route = MemoryRoute::kDmaBuf,
                         .pointer = nullptr,
                         .number = fd,
                         .bytes = bytes,
                         .offset = offset});
}

absl::StatusOr<DeviceMemory> ImportHardwareBuffer(const Device& device, AHardwareBuffer* buffer,
                                                  int64_t bytes, int64_t offset) {
  return Import(device, {.route = MemoryRoute::kHardwareBuffer,
                         .pointer = buffer,
                         .number = 0,
                         .bytes = bytes,
                         .offset = offset});
}

}  // namespace ingot
