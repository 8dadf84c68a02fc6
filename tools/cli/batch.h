#ifndef INGOT_TOOLS_CLI_BATCH_H_
#define INGOT_TOOLS_CLI_BATCH_H_

#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/api/runtime.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/tensor.h"

// Runs host tensors through a device or the interpreter. A `max_batch` of 0 is a fixed batch.
namespace ingot::cli {

// These take and give a whole batch.
absl::StatusOr<std::vector<Tensor>> RunSession(const Model& model, Session& session,
                                               absl::Span<const Tensor> inputs);
absl::StatusOr<std::vector<Tensor>> InterpretBatch(const Graph& graph, int max_batch,
                                                   absl::Span<const Tensor> inputs);

// How many rows of a dynamic batch the inputs hold, and one such row of each tensor.
absl::StatusOr<int> CountRows(const Graph& graph, int max_batch, absl::Span<const Tensor> inputs);
std::vector<Tensor> RowOf(absl::Span<const Tensor> tensors, int row, int rows);

}  // namespace ingot::cli

#endif  // INGOT_TOOLS_CLI_BATCH_H_
