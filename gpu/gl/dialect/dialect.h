#ifndef INGOT_GPU_GL_DIALECT_DIALECT_H_
#define INGOT_GPU_GL_DIALECT_DIALECT_H_

#include "gpu/common/task/dialect.h"

namespace ingot::gl {

// GLSL ES 3.1.
const Dialect& GetDialect();

}  // namespace ingot::gl

#endif  // INGOT_GPU_GL_DIALECT_DIALECT_H_
