// Apart from runtime.cc, because it alone depends on which backends are linked.

#include <utility>

#include "gpu/api/internal/access.h"
#include "gpu/api/interop.h"
#include "gpu/api/runtime.h"
#include "gpu/backends/backends.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/runtime/backend.h"

namespace ingot {

DeviceList ListDevices() {
  const runtime::Discovery discovery = runtime::FindDevices(LinkedBackends());
  DeviceList list = {.problems = discovery.problems};
  for (const runtime::FoundDevice& device : discovery.devices) {
    list.devices.push_back({.selector = device.selector, .info = device.info});
  }
  return list;
}

absl::StatusOr<Device> OpenDevice(absl::string_view selector) {
  ASSIGN_OR_RETURN(auto device, runtime::OpenDevice(LinkedBackends(), selector));
  return ApiAccess::Wrap(std::move(device));
}

absl::StatusOr<Device> OpenDeviceOnQueue(_cl_command_queue* queue) {
  for (const runtime::Backend& backend : LinkedBackends()) {
    if (backend.open_on_queue == nullptr) continue;
    ASSIGN_OR_RETURN(auto device, backend.open_on_queue(queue));
    return ApiAccess::Wrap(std::move(device));
  }
  return absl::UnimplementedError("this program is linked without Ingot's OpenCL backend");
}

}  // namespace ingot
