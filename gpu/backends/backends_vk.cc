#include <vector>

#include "gpu/backends/backends.h"
#include "gpu/vk/device.h"

namespace ingot {

std::vector<runtime::Backend> LinkedBackends() { return {BackendOf<GpuApi::kVulkan>()}; }

}  // namespace ingot
