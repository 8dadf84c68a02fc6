// Apart from runtime.cc, because it alone depends on which backends are linked.

#include <utility>

#include "gpu/api/access.h"
#include "gpu/api/runtime.h"
#include "gpu/backends/backends.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/runtime/backend.h"

namespace ingot {

DeviceList ListDevices() {
  const runtime::Discovery discovery = runtime::FindDevices(LinkedBackends());
  DeviceList list = {.problems = discovery.problems};
  for (const runtime::FoundDevice& device : discovery.devices) {
    list.devices.push_back({device.selector, device.info});
  }
  return list;
}

absl::StatusOr<Device> OpenDevice(absl::string_view selector) {
  ASSIGN_OR_RETURN(auto device, runtime::OpenDevice(LinkedBackends(), selector));
  return ApiAccess::Wrap(std::move(device));
}

}  // namespace ingot
