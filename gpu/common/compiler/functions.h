#ifndef INGOT_GPU_COMMON_COMPILER_FUNCTIONS_H_
#define INGOT_GPU_COMMON_COMPILER_FUNCTIONS_H_

#include "absl/status/statusor.h"
#include "gpu/common/compiler/target.h"
#include "gpu/common/import/import.h"
#include "gpu/common/target/options.h"
#include "serialization/plan.h"

namespace ingot::compiler {

// Compiles the function that `import_options` name, or else all of the model's. The first must
// compile. Another that does not is left out, and the variant's notes say why.
absl::StatusOr<plan::Variant> CompileFunctions(const ModelFile& model,
                                               const ImportOptions& import_options,
                                               const Target& target, const Options& options);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_FUNCTIONS_H_
