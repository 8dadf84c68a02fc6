#ifndef INGOT_GPU_COMMON_FUSION_SPLIT_LONG_ROWS_H_
#define INGOT_GPU_COMMON_FUSION_SPLIT_LONG_ROWS_H_

#include "absl/status/status.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/target/gpu_info.h"
#include "gpu/common/task/task.h"

namespace ingot {

// A row kernel gives each row to one work-group. Where rows are too few and too long for that, this
// reduces them in two stages, and makes a norm or a softmax of such reductions and a Map. It comes
// after the widths are known, which the steps would hide: what it adds is wide.
absl::Status SplitLongRows(const GpuInfo& info, Graph& graph, Widths& widths);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_FUSION_SPLIT_LONG_ROWS_H_
