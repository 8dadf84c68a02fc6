#include "gpu/common/kernels/nvidia/tiling.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "gpu/common/base/arithmetic.h"

// Costs are in cycles of one compute unit, and are fitted to times on an H200.
namespace ingot::nvidia {
namespace {

constexpr int64_t kStagingBytes = 48 << 10;

constexpr int kWarpGroupDepth = 2 * kMatrixUnitDepth;
constexpr int64_t kMostStages = 12;
constexpr int64_t kReservedBytes = 2 << 10;  // Of local memory, for each work-group.
// A smaller product is mostly latency, of which warps that read directly have less.
constexpr int64_t kFewestWarpGroupMultiplies = 200'000'000;
// Where the best tiling in single warps stands among those in warp groups.
constexpr int kSingleWarpsPlace = 3;

double CostOnTensorCores(const ProductSize& size, const Tiling& tiling, const GpuInfo& info) {
  const bool is_staged = tiling.stage_depth > 0;
  const double tiles = std::ceil(TileCount(size, tiling) / info.compute_units);
  const double warps = Ceiling(tiling.threads(), kSimdWidth);
  const double steps = Ceiling(size.depth, tiling.step_depth());
  const double products = steps * tiling.step_depth() / (tiling.split_k * kMatrixUnitDepth);
  const int block = tiling.rows * tiling.slices;
  const double fetched =
      steps * tiling.step_depth() / 2 * (tiling.tile_rows() + 4 * tiling.tile_slices());

  const double finish = block * (tiling.split_k > 1 ? 14.0 : 8.0) + 15;
  const double arithmetic =
      warps * (products * (7.0 * block + 8 * tiling.rows + 8 * tiling.slices + 6) + 4 * finish) /
      std::min(4.0, warps * tiles);
  const double cache =
      warps * (products * (tiling.rows * (is_staged ? 4 : 8) + 8 * tiling.slices) + finish) +
      (is_staged ? fetched / 6 : 0);
  const double memory = fetched * 0.4;

  const double registers = 4.0 * block + 8 * tiling.rows + 16 * tiling.slices + 32;
  const double resident =
      std::max(std::floor(std::min(65536 / registers, 2048.0) / tiling.threads()), 1.0);
  const double waiting =
      std::ceil(tiles / resident) * (900 +
                                     steps * (is_staged    ? 250.0 / (tiling.stages - 1)
                                              : block <= 8 ? 150
                                                           : 400) +
                                     (tiling.split_k > 1 ? 100 + 10 * tiling.split_k : 0));
  const double busy = tiles * std::sqrt(arithmetic * arithmetic + cache * cache + memory * memory);
  // With one tile at a time, nothing hides a tile's first loads and its epilogue.
  const double overlap = resident == 1 && tiles > 1 ? 1.15 : 1;
  return overlap * (std::max(busy, waiting) + 0.5 * std::min(busy, waiting));
}

std::vector<Tiling> AllTensorCoreTilings(const ProductSize& size) {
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

double CostInWarpGroups(const ProductSize& size, const Tiling& tiling, const GpuInfo& info) {
  const double tiles = std::ceil(TileCount(size, tiling) / info.compute_units);
  const double steps = Ceiling(size.depth, kWarpGroupDepth);
  const double rows = tiling.tile_rows();
  const double columns = 4.0 * tiling.tile_slices();
  // A step's arithmetic, and its copies from the second-level cache.
  const double step = std::hypot(rows * columns / 32, 2.1 * (rows + columns));
  const double busy = tiles * (steps * step + 0.13 * rows * columns);
  const double waiting =
      std::ceil(tiles / ResidentGroups(tiling, info)) *
      (2400 + steps * 500 / StepsAhead(size, tiling) + 44.0 * tiling.rows * tiling.slices);
  return std::max(busy, waiting) + 0.85 * std::min(busy, waiting);
}

std::vector<Tiling> AllWarpGroupTilings(const ProductSize& size, const GpuInfo& info) {
  const int steps =
      static_cast<int>(std::min<int64_t>(DivideRoundUp(size.depth, kWarpGroupDepth), kMostStages));
  std::vector<Tiling> tilings;
  for (const auto& [rows, groups] : {std::pair{2, 1}, {2, 2}, {2, 3}, {4, 1}, {4, 2}}) {
    for (const int slices : {2, 4, 6, 8, 12, 16}) {
      if (rows * slices > 32 || (slices > 2 && 2 * slices >= size.slices)) continue;
      Tiling tiling = {.rows = rows,
                       .slices = slices,
                       .threads_m = 32 * groups,
                       .threads_n = 4,
                       .stage_depth = kWarpGroupDepth,
                       .stages = steps,
                       .arithmetic = Arithmetic::kAsyncMatrixUnits};
      // For each number of resident work-groups, as many stages as fit.
      for (int resident = 0; resident < 4 && tiling.stages >= std::min(steps, 2); --tiling.stages) {
        if (ResidentGroups(tiling, info) <= resident) continue;
        resident = ResidentGroups(tiling, info);
        tilings.push_back(tiling);
      }
    }
  }
  return tilings;
}

}  // namespace

std::vector<Tiling> RankTensorCoreTilings(const ProductSize& size, const GpuInfo& info) {
  std::vector<Tiling> in_warps = Ranked(AllTensorCoreTilings(size), size, info, CostOnTensorCores);
  if (!info.Can(Ability::kAsyncMatrixUnits) || size.left_taps > 0 ||
      size.least_depth != size.most_depth || size.rows < 48 || size.depth < kWarpGroupDepth ||
      16 * size.matrices * size.rows * size.depth * size.slices < kFewestWarpGroupMultiplies) {
    return in_warps;
  }
  std::vector<Tiling> tilings =
      Ranked(AllWarpGroupTilings(size, info), size, info, CostInWarpGroups);
  tilings.insert(
      tilings.begin() + std::min<int>(kSingleWarpsPlace, static_cast<int>(tilings.size())),
      in_warps[0]);
  tilings.insert(tilings.end(), in_warps.begin() + 1, in_warps.end());
  return tilings;
}

int ResidentGroups(const Tiling& tiling, const GpuInfo& info) {
  const int registers = 4 * tiling.rows * tiling.slices + 56;
  return static_cast<int>(std::min<int64_t>(65536 / (registers * tiling.threads()),
                                            (info.abilities.large_local_bytes + kReservedBytes) /
                                                (tiling.local_bytes() + kReservedBytes)));
}

int StepsAhead(const ProductSize& size, const Tiling& tiling) {
  if (tiling.stages == DivideRoundUp(size.depth, kWarpGroupDepth)) return tiling.stages;
  return tiling.stages - (tiling.stages > 3 ? 2 : 1);
}

}  // namespace ingot::nvidia
