#ifndef INGOT_GPU_COMMON_KERNELS_MATMUL_TILING_H_
#define INGOT_GPU_COMMON_KERNELS_MATMUL_TILING_H_

#include <cstdint>
#include <vector>

#include "gpu/common/task/gpu_info.h"

namespace ingot {

// `matrices` products of [rows, depth] and [depth, slices], with the last two counted in slices.
struct ProductSize {
  int64_t matrices = 1;
  int64_t rows = 1;
  int64_t depth = 1;
  int64_t slices = 1;
  bool is_half_precision = false;
};

// The slices of depth that a warp multiplies at a time on tensor cores.
inline constexpr int kTensorCoreDepth = 8;

// How a matrix product divides its work: see matmul_tile.cl.
struct Tiling {
  int rows = 1;
  int slices = 1;
  int threads_m = 1;
  int threads_n = 1;
  int split = 1;
  int stage_depth = 0;  // Slices staged in local memory at a time; 0 to read directly.
  bool on_tensor_cores = false;
  int stages = 1;  // In local memory at once.

  int threads() const { return threads_m * threads_n * split; }
  int tile_rows() const { return rows * threads_m; }
  int tile_slices() const { return slices * threads_n; }
  int step_depth() const {
    return stage_depth > 0 ? stage_depth : split * (on_tensor_cores ? kTensorCoreDepth : 1);
  }
  int local_vectors() const;
  int64_t LoopIterations(const ProductSize& size) const;
};

// The tilings that the device can run, by estimated time. Neither list is ever empty.
std::vector<Tiling> RankTilings(const ProductSize& size, const GpuInfo& info);
std::vector<Tiling> RankTensorCoreTilings(const ProductSize& size, const GpuInfo& info);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_KERNELS_MATMUL_TILING_H_
