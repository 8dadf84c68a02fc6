#include "gpu/common/kernels/nvidia/tiling.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <utility>
#include <vector>

#include "gpu/common/base/arithmetic.h"
#include "gpu/common/task/links.h"

namespace ingot::nvidia {
namespace {

constexpr int64_t kStagingBytes = 48 << 10;

constexpr int kWarpGroupDepth = 2 * kMatrixUnitDepth;
constexpr int64_t kMostStages = 12;
constexpr int64_t kReservedBytes = 2 << 10;  // Of local memory, for each work-group.
constexpr int64_t kFewestWarpGroupRows = 40;

std::vector<Tiling> TilingsInWarps(const ProductSize& size) {
  std::vector<Tiling> tilings;
  for (const int rows : {2, 4, 8}) {
    for (const int slices : {1, 2, 3, 4}) {
      // Sixteen warps leave each thread 128 registers.
      for (int warps = 2; warps <= (rows * slices > 8 ? 8 : 16); warps *= 2) {
        for (int warps_n = 1; warps_n <= warps; warps_n *= 2) {
          for (int split_k = 1; split_k * warps_n <= warps; split_k *= 2) {
            const Tiling direct = {.rows = rows,
                                   .slices = slices,
                                   .threads_m = 8 * warps / warps_n / split_k,
                                   .threads_n = 4 * warps_n,
                                   .split_k = split_k,
                                   .arithmetic = Arithmetic::kMatrixUnits};
            tilings.push_back(direct);
            if (split_k > 1 || size.depth <= kMatrixUnitDepth) continue;
            for (const int depth : {kMatrixUnitDepth, 2 * kMatrixUnitDepth}) {
              Tiling staged = direct;
              staged.stage_depth = depth;
              // As many stages as fit, or as are of use.
              staged.stages = static_cast<int>(std::min<int64_t>(
                  {kStagingBytes / staged.local_bytes(), 4, DivideRoundUp(size.depth, depth) + 1}));
              if (staged.stages > 1) tilings.push_back(staged);
            }
          }
        }
      }
    }
  }
  return tilings;
}

std::vector<Tiling> TilingsInWarpGroups(const ProductSize& size, const GpuInfo& info) {
  std::vector<Tiling> tilings;
  for (const auto& [rows, groups] : {std::pair{2, 1}, {2, 2}, {2, 3}, {4, 1}, {4, 2}}) {
    for (const int slices : {1, 2, 3, 4, 6, 8, 12, 16}) {
      const int block = rows * slices;
      if (block > (IsShort(size) ? 16 : 32) || (slices > 1 && 2 * slices >= size.slices)) continue;
      for (int split_k = 1; split_k * groups <= (block > 16 ? groups : 4); ++split_k) {
        const int depth = split_k * kWarpGroupDepth;
        if (depth - kWarpGroupDepth >= size.depth) break;
        const int steps = static_cast<int>(std::min(DivideRoundUp(size.depth, depth), kMostStages));
        Tiling tiling = {.rows = rows,
                         .slices = slices,
                         .threads_m = 32 * groups,
                         .threads_n = 4,
                         .split_k = split_k,
                         .stage_depth = depth,
                         .stages = steps,
                         .arithmetic = Arithmetic::kAsyncMatrixUnits};
        // For each number of resident work-groups, as many stages as fit.
        for (int resident = 0; resident < 4 && tiling.stages >= std::min(steps, 2);
             --tiling.stages) {
          if (ResidentGroups(tiling, info) <= resident) continue;
          resident = ResidentGroups(tiling, info);
          tilings.push_back(tiling);
        }
      }
    }
  }
  return tilings;
}

}  // namespace

bool IsShort(const ProductSize& size) {
  const auto left = static_cast<double>(size.rows * size.depth) / size.left_repeats;
  const int64_t slices = static_cast<int64_t>(left) + (size.rows + 4 * size.depth) * size.slices;
  return 32 * size.matrices * size.rows * size.depth * size.slices <= kMostMatrixUnitFlopsInLink &&
         8 * size.matrices * slices <= kMostBytesInLink;
}

std::vector<Tiling> TensorCoreTilings(const ProductSize& size, const GpuInfo& info) {
  std::vector<Tiling> tilings = TilingsInWarps(size);
  if (info.Can(Ability::kAsyncMatrixUnits) && size.left_taps == 0 &&
      size.least_depth == size.most_depth && size.rows >= kFewestWarpGroupRows &&
      size.depth >= kWarpGroupDepth) {
    std::ranges::copy(TilingsInWarpGroups(size, info), std::back_inserter(tilings));
  }
  return tilings;
}

int ResidentGroups(const Tiling& tiling, const GpuInfo& info) {
  const int registers = 4 * tiling.rows * tiling.slices + 56;
  return static_cast<int>(std::min<int64_t>(65536 / (registers * tiling.threads()),
                                            (info.abilities.large_local_bytes + kReservedBytes) /
                                                (tiling.local_bytes() + kReservedBytes)));
}

bool IsPersistent(const ProductSize& size, const Tiling& tiling, const GpuInfo& info) {
  return !IsShort(size) && tiling.split_k == 1 &&
         TileCount(size, tiling) > ResidentGroups(tiling, info) * info.compute_units;
}

int StepsAhead(const ProductSize& size, const Tiling& tiling) {
  if (tiling.stage_depth == 0) {
    // About twenty chunks in flight fill the registers that the sums leave.
    const int64_t chunks_in_step = tiling.rows * (1 + size.left_taps) + int64_t{2} * tiling.slices;
    const int64_t steps = DivideRoundUp(size.least_depth, tiling.step_depth());
    return static_cast<int>(std::max<int64_t>(std::min(20 / chunks_in_step, steps), 1));
  }
  if (!tiling.is_asynchronous()) return tiling.stages - 1;
  if (tiling.stages == DivideRoundUp(size.depth, tiling.stage_depth)) return tiling.stages;
  return tiling.stages - (tiling.stages > 3 ? 2 : 1);
}

}  // namespace ingot::nvidia
