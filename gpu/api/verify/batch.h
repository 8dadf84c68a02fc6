#ifndef INGOT_GPU_API_VERIFY_BATCH_H_
#define INGOT_GPU_API_VERIFY_BATCH_H_

#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/api/compiler.h"
#include "gpu/api/runtime.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/tensor.h"

// Runs host tensors through a device or the interpreter. A `max_batch` of 0 is a fixed batch.
namespace ingot {

// These take and give a whole batch. The interpreter's state is at its start, and is no output.
absl::StatusOr<std::vector<Tensor>> RunSession(const Model& model, Session& session,
                                               absl::Span<const Tensor> inputs);
absl::StatusOr<std::vector<Tensor>> InterpretBatch(const Graph& graph, int max_batch,
                                                   absl::Span<const Tensor> inputs);

// A graph's ports, without those of its state.
absl::Span<const Port> InputsOf(const Graph& graph);
absl::Span<const Port> OutputsOf(const Graph& graph);

// Adds the state of a new session to one tensor for each of InputsOf.
std::vector<Tensor> WithStartOfState(const Graph& graph, absl::Span<const Tensor> inputs);

// How many rows of a dynamic batch the inputs hold, and one such row of each tensor.
absl::StatusOr<int> CountRows(const Graph& graph, int max_batch, absl::Span<const Tensor> inputs);
std::vector<Tensor> RowOf(absl::Span<const Tensor> tensors, int row, int rows);

// The same values every time, safe for any model: floats from 0 to 1, 8-bit integers of any value,
// and otherwise 0 or 1, since those may be indices. A given shape can set a dynamic batch.
// Sizes that vary lie in the middle of their ranges.
absl::StatusOr<std::vector<Tensor>> RandomInputs(const Graph& graph, const CompileOptions& options);

// Sizes that vary are those of a new session, but for the symbols that a given shape settles.
absl::StatusOr<std::vector<Tensor>> RandomInputs(const Model& model, const CompileOptions& options);

std::vector<TensorInfo> InfoOf(const Graph& graph, absl::Span<const Port> ports);

}  // namespace ingot

#endif  // INGOT_GPU_API_VERIFY_BATCH_H_
