#ifndef INGOT_GPU_GL_IMPORT_H_
#define INGOT_GPU_GL_IMPORT_H_

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gpu/api/device_info.h"
#include "gpu/common/runtime/device.h"
#include "gpu/gl/context.h"

// An app's memory as OpenGL's objects. runtime::Device says what each function does.
namespace ingot::gl {

absl::Status CheckRoute(const Context& context, const DeviceInfo& gpu, MemoryRoute route);
absl::StatusOr<runtime::Region> Import(Context& context, const DeviceInfo& gpu,
                                       const runtime::AppObject& object);

}  // namespace ingot::gl

#endif  // INGOT_GPU_GL_IMPORT_H_
