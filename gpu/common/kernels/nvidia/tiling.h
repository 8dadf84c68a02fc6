#ifndef INGOT_GPU_COMMON_KERNELS_NVIDIA_TILING_H_
#define INGOT_GPU_COMMON_KERNELS_NVIDIA_TILING_H_

#include <vector>

#include "gpu/common/kernels/matmul/tiling.h"
#include "gpu/common/target/gpu_info.h"

namespace ingot::nvidia {

// Whether the product is mostly latency, and so runs as a link where there are chains.
bool IsShort(const ProductSize& size);

// The tilings for NVIDIA's tensor cores.
std::vector<Tiling> TensorCoreTilings(const ProductSize& size, const GpuInfo& info);

// For a tiling in warp groups: the work-groups that share a compute unit, and so hide each other's
// start and end.
int ResidentGroups(const Tiling& tiling, const GpuInfo& info);

// Likewise: whether a work-group stays for one tile after another.
bool IsPersistent(const ProductSize& size, const Tiling& tiling, const GpuInfo& info);

// How many steps ahead the loads are. Where that leaves warp groups two stages, one step's products
// run on while the next starts.
int StepsAhead(const ProductSize& size, const Tiling& tiling);

}  // namespace ingot::nvidia

#endif  // INGOT_GPU_COMMON_KERNELS_NVIDIA_TILING_H_
