#ifndef INGOT_GPU_COMMON_PASSES_SEPARATE_FILTERS_H_
#define INGOT_GPU_COMMON_PASSES_SEPARATE_FILTERS_H_

#include "absl/status/statusor.h"
#include "gpu/common/ir/graph.h"

namespace ingot {

// Pools or resamples one axis after another, where a large window makes that much less work.
absl::StatusOr<Graph> SeparateFilters(const Graph& graph);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_PASSES_SEPARATE_FILTERS_H_
