#include <vector>

#include "gpu/backends/backends.h"
#include "gpu/gl/device.h"

namespace ingot {

std::vector<runtime::Backend> LinkedBackends() { return {gl::GetBackend()}; }

}  // namespace ingot
