#ifndef INGOT_GPU_COMMON_FUSION_SPLIT_SCANS_H_
#define INGOT_GPU_COMMON_FUSION_SPLIT_SCANS_H_

#include "absl/status/status.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/target/gpu_info.h"
#include "gpu/common/task/task.h"

namespace ingot {

// On a GPU, scans a few long rows in parts, each of which starts from the totals of those before
// it.
absl::Status SplitScans(const GpuInfo& info, Graph& graph, Widths& widths);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_FUSION_SPLIT_SCANS_H_
