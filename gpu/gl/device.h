#ifndef INGOT_GPU_GL_DEVICE_H_
#define INGOT_GPU_GL_DEVICE_H_

#include "gpu/common/runtime/backend.h"

namespace ingot::gl {

// OpenGL ES 3.1 or later, through EGL, with no display or window. A device has one context, so its
// threads take turns.
runtime::Backend GetBackend();

}  // namespace ingot::gl

#endif  // INGOT_GPU_GL_DEVICE_H_
