#ifndef INGOT_GPU_COMMON_FUSION_SORT_IN_STAGES_H_
#define INGOT_GPU_COMMON_FUSION_SORT_IN_STAGES_H_

#include "absl/status/status.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/target/gpu_info.h"
#include "gpu/common/task/task.h"

namespace ingot {

// Where one work-group cannot sort a row, or too few rows would leave a GPU idle, takes a TopK of
// the row's parts and then of what those picked. A Scatter of many updates gets them sorted by
// their places, so that no place need look at all.
absl::Status SortInStages(const GpuInfo& info, Graph& graph, Widths& widths);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_FUSION_SORT_IN_STAGES_H_
