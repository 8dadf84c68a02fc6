#ifndef INGOT_GPU_GLSL_DIALECT_H_
#define INGOT_GPU_GLSL_DIALECT_H_

#include "gpu/common/task/dialect.h"

namespace ingot::glsl {

// GLSL ES 3.1.
const Dialect& GetDialect();

}  // namespace ingot::glsl

#endif  // INGOT_GPU_GLSL_DIALECT_H_
