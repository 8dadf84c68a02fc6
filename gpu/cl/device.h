#ifndef INGOT_GPU_CL_DEVICE_H_
#define INGOT_GPU_CL_DEVICE_H_

#include "gpu/common/runtime/backend.h"

namespace ingot::cl {

// OpenCL 1.2 or later, through the ICD loader.
runtime::Backend GetBackend();

}  // namespace ingot::cl

#endif  // INGOT_GPU_CL_DEVICE_H_
