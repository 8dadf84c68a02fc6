#ifndef INGOT_GPU_COMMON_TARGET_OCCUPANCY_H_
#define INGOT_GPU_COMMON_TARGET_OCCUPANCY_H_

#include <cstdint>

#include "gpu/common/target/gpu_info.h"

namespace ingot {

// Kernels work on four neighbours along one axis at a time: the lanes of a slice.
inline constexpr int kLanes = 4;

// The work-group size for a kernel that has no preference.
int DefaultWorkGroupSize(const GpuInfo& info);

// A guess where the API does not tell.
int64_t ComputeUnits(const GpuInfo& info);

// How many threads keep the whole device busy.
int64_t ThreadsToFill(const GpuInfo& info);

// How many output vectors one thread of a convolution should sum. A larger block reuses more of
// what it loads, but takes registers and leaves fewer threads to hide latency.
int RecommendedConvBlockSize(const GpuInfo& info, bool is_half_precision, int64_t output_vectors);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TARGET_OCCUPANCY_H_
