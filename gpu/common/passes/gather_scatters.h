#ifndef INGOT_GPU_COMMON_PASSES_GATHER_SCATTERS_H_
#define INGOT_GPU_COMMON_PASSES_GATHER_SCATTERS_H_

#include "absl/status/statusor.h"
#include "gpu/common/ir/graph.h"

namespace ingot {

// Where a Scatter's indices are constant, each place gathers its update instead.
absl::StatusOr<Graph> GatherScatters(const Graph& graph);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_PASSES_GATHER_SCATTERS_H_
