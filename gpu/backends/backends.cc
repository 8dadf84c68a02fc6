#include "gpu/backends/backends.h"

#include <vector>

#include "gpu/cl/device.h"
#include "gpu/gl/device.h"

namespace ingot {

std::vector<runtime::Backend> LinkedBackends() { return {cl::GetBackend(), gl::GetBackend()}; }

}  // namespace ingot
