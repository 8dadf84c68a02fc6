#include <vector>

#include "gpu/backends/backends.h"
#include "gpu/cl/device.h"

namespace ingot {

std::vector<runtime::Backend> LinkedBackends() { return {BackendOf<GpuApi::kOpenCl>()}; }

}  // namespace ingot
