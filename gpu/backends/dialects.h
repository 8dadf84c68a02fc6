#ifndef INGOT_GPU_BACKENDS_DIALECTS_H_
#define INGOT_GPU_BACKENDS_DIALECTS_H_

#include "gpu/api/device_info.h"
#include "gpu/common/task/dialect.h"

namespace ingot {

const Dialect& DialectOf(GpuApi api);

}  // namespace ingot

#endif  // INGOT_GPU_BACKENDS_DIALECTS_H_
