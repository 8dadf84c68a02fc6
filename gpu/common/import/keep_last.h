#ifndef INGOT_GPU_COMMON_IMPORT_KEEP_LAST_H_
#define INGOT_GPU_COMMON_IMPORT_KEEP_LAST_H_

#include <string>

#include "absl/status/status.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/ir/graph.h"

namespace ingot {

// Cuts the output down to the last place along its last axis that follows the inputs' sizes.
absl::Status KeepLast(const std::string& output, const DeclaredPorts& ports, Graph& graph);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IMPORT_KEEP_LAST_H_
