#ifndef INGOT_GPU_COMMON_KERNELS_NVIDIA_TILING_H_
#define INGOT_GPU_COMMON_KERNELS_NVIDIA_TILING_H_

#include <vector>

#include "gpu/common/kernels/matmul/tiling.h"
#include "gpu/common/target/gpu_info.h"

namespace ingot::nvidia {

// The tilings for NVIDIA's tensor cores, best guess first. The list is never empty.
std::vector<Tiling> RankTensorCoreTilings(const ProductSize& size, const GpuInfo& info);

// For a tiling in warp groups: the work-groups that share a compute unit, and so hide each other's
// start and end.
int ResidentGroups(const Tiling& tiling, const GpuInfo& info);

// Likewise: how many steps ahead the copies are. Where that leaves two stages, one step's products
// run on while the next starts.
int StepsAhead(const ProductSize& size, const Tiling& tiling);

}  // namespace ingot::nvidia

#endif  // INGOT_GPU_COMMON_KERNELS_NVIDIA_TILING_H_
