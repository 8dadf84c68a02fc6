#include <vector>

#include "gpu/backends/backends.h"
#include "gpu/gl/device.h"

namespace ingot {

std::vector<runtime::Backend> LinkedBackends() { return {BackendOf<GpuApi::kOpenGl>()}; }

}  // namespace ingot
