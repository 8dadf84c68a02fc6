#ifndef INGOT_GPU_COMMON_IMPORT_BATCH_H_
#define INGOT_GPU_COMMON_IMPORT_BATCH_H_

#include <vector>

#include "absl/status/status.h"
#include "gpu/common/import/model_file.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/ir/graph.h"

namespace ingot {

// Finds out whether running `one_row`, which `feeds` gave, once for each row of a batch of up to
// `max_batch` is what the model means. Errors name the operator for which it is not.
absl::Status CheckDynamicBatch(const SourceModel& model, const std::vector<DeclaredPort>& inputs,
                               const std::vector<Feed>& feeds, const Graph& one_row, int max_batch);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IMPORT_BATCH_H_
