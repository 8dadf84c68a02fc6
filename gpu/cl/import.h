#ifndef INGOT_GPU_CL_IMPORT_H_
#define INGOT_GPU_CL_IMPORT_H_

#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gpu/api/device_info.h"
#include "gpu/cl/objects.h"
#include "gpu/common/runtime/device.h"

// An app's memory as OpenCL's objects. runtime::Device says what each function does.
namespace ingot::cl {

absl::Status CheckRoute(const Context& context, MemoryRoute route);
absl::StatusOr<runtime::Region> Import(const Context& context, const runtime::AppObject& object);

// For a device with memory of its own.
absl::StatusOr<std::shared_ptr<void>> AllocatePinned(const Context& context, int64_t bytes);
bool SharesHostMemory(const Context& context);

}  // namespace ingot::cl

#endif  // INGOT_GPU_CL_IMPORT_H_
