#include "gpu/common/runtime/device.h"

#include <chrono>
#include <vector>

#include "gpu/common/base/status_macros.h"

namespace ingot::runtime {

absl::Status CheckWholeTexture(int64_t texture_bytes, int64_t offset, size_t bytes) {
  if (offset == 0 && bytes == texture_bytes) return absl::OkStatus();
  return absl::InvalidArgumentError("a texture is uploaded or downloaded whole");
}

absl::StatusOr<std::vector<double>> Queue::TimeOnHost(absl::Span<const Launch* const> launches) {
  RETURN_IF_ERROR(Wait());
  std::vector<double> seconds;
  for (const Launch* launch : launches) {
    const auto start = std::chrono::steady_clock::now();
    RETURN_IF_ERROR(Dispatch({launch}));
    RETURN_IF_ERROR(Wait());
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    seconds.push_back(elapsed.count());
  }
  return seconds;
}

}  // namespace ingot::runtime
