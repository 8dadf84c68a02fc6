#ifndef INGOT_GPU_COMMON_IMPORT_FUNCTIONS_H_
#define INGOT_GPU_COMMON_IMPORT_FUNCTIONS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/import/import_options.h"
#include "gpu/common/import/model_file.h"

namespace ingot {

// The options for each function that `options` ask for: the one that they name, or else all. Each
// gets the settings for its own ports. One for no function's port stays with the first, whose
// import then explains it.
absl::StatusOr<std::vector<ImportOptions>> OptionsOfFunctions(const ModelFile& model,
                                                              const ImportOptions& options);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IMPORT_FUNCTIONS_H_
