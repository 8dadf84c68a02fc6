#ifndef INGOT_GPU_COMMON_TASK_WORK_GROUP_H_
#define INGOT_GPU_COMMON_TASK_WORK_GROUP_H_

#include <array>
#include <cstdint>

#include "gpu/common/task/gpu_info.h"

namespace ingot {

// The smallest grid of work-groups that covers `tiles` within every API's limit for one axis.
std::array<int32_t, 2> WorkGroupCount(int64_t tiles);

// The work-group size for a kernel that has no preference.
int DefaultWorkGroupSize(const GpuInfo& info);

// How many threads keep the whole device busy.
int64_t ThreadsToFill(const GpuInfo& info);

// How many output vectors one thread of a convolution should sum. A larger block reuses more of
// what it loads, but takes registers and leaves fewer threads to hide latency.
int RecommendedConvBlockSize(const GpuInfo& info, bool is_half_precision, int64_t output_vectors);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_WORK_GROUP_H_
