#ifndef INGOT_GPU_COMMON_KERNELS_NVIDIA_COST_H_
#define INGOT_GPU_COMMON_KERNELS_NVIDIA_COST_H_

#include <string>

#include "gpu/common/kernels/matmul/tiling.h"
#include "gpu/common/target/gpu_info.h"

namespace ingot::nvidia {

// A product's time on tensor cores, in nanoseconds on an H200.
double Cost(const ProductSize& size, const Tiling& tiling, const GpuInfo& info);

// What that is made of, for tools/bench/fit_costs.py: the kernel's number, and then each term's
// bound, amount and weight.
std::string CostTerms(const ProductSize& size, const Tiling& tiling, const GpuInfo& info);

}  // namespace ingot::nvidia

#endif  // INGOT_GPU_COMMON_KERNELS_NVIDIA_COST_H_
