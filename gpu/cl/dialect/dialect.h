#ifndef INGOT_GPU_CL_DIALECT_DIALECT_H_
#define INGOT_GPU_CL_DIALECT_DIALECT_H_

#include "gpu/common/task/dialect.h"

namespace ingot::cl {

// OpenCL C 1.2.
const Dialect& GetDialect();

}  // namespace ingot::cl

#endif  // INGOT_GPU_CL_DIALECT_DIALECT_H_
