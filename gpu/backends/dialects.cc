#include "gpu/backends/dialects.h"

#include "gpu/backends/apis.h"
#include "gpu/cl/dialect/dialect.h"
#include "gpu/glsl/dialect.h"

namespace ingot {

const Dialect& DialectOf(GpuApi api) { return RowOf(api).dialect(); }

}  // namespace ingot
