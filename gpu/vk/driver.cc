#include "gpu/vk/driver.h"

#include <atomic>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/shared_library.h"

namespace ingot::vk {
namespace {

absl::Status FindFunctions() {
  const SharedLibrary loader({"libvulkan.so.1", "libvulkan.so"});
  if (!loader.is_open()) {
    return absl::NotFoundError(
        "Vulkan: libvulkan.so.1 was not found. Install it (Debian: libvulkan1) and your GPU's "
        "driver, or mesa-vulkan-drivers to use the CPU.");
  }
  bool found = true;
#define INGOT_FIND(name) found &= loader.Find(#name, name);
  INGOT_VK_FUNCTIONS(INGOT_FIND)
#undef INGOT_FIND
  if (found) return absl::OkStatus();
  return absl::NotFoundError("Vulkan: the loader is older than version 1.1. Update it.");
}

}  // namespace

absl::Status LoadDriver() {
  static const auto* const loaded = new absl::Status(FindFunctions());
  return *loaded;
}

absl::Status Check(VkResult result, absl::string_view action) {
  if (result >= VK_SUCCESS) return absl::OkStatus();
  const auto because = [&](absl::string_view cause) {
    return absl::StrCat("Vulkan could not ", action, cause);
  };
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
      return absl::ResourceExhaustedError(because(": the host is out of memory"));
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
      return absl::ResourceExhaustedError(because(": the device is out of memory"));
    case VK_ERROR_TOO_MANY_OBJECTS:
      return absl::ResourceExhaustedError(because(": the driver allows no more of them"));
    case VK_ERROR_DEVICE_LOST:
      return absl::UnavailableError(because(": the device is lost. Open it again"));
    case VK_ERROR_INVALID_EXTERNAL_HANDLE:
      return absl::InvalidArgumentError(because(": the driver does not know it as memory"));
    default:
      return absl::InternalError(because(absl::StrCat(" (error ", result, ")")));
  }
}

uint64_t NewId() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

}  // namespace ingot::vk
