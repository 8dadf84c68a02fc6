#include "gpu/backends/backends.h"

#include <vector>

#ifndef INGOT_WITHOUT_OPENCL
#include "gpu/cl/device.h"
#endif
#ifndef INGOT_WITHOUT_OPENGL
#include "gpu/gl/device.h"
#endif

namespace ingot {

std::vector<runtime::Backend> LinkedBackends() {
  return {
#ifndef INGOT_WITHOUT_OPENCL
      cl::GetBackend(),
#endif
#ifndef INGOT_WITHOUT_OPENGL
      gl::GetBackend(),
#endif
  };
}

}  // namespace ingot
