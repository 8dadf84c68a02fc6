#include "gpu/common/task/work_group.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "gpu/common/base/arithmetic.h"
#include "gpu/common/task/gpu_info.h"

namespace ingot {
namespace {

constexpr int64_t kMaxGroupsOnAnAxis = 65535;

// OpenGL does not tell how many compute units there are.
int64_t ComputeUnits(const GpuInfo& info) {
  if (info.compute_units > 1 || info.is_software) return info.compute_units;
  return info.vendor == GpuVendor::kNvidia || info.vendor == GpuVendor::kAmd ? 96 : 8;
}

int LargestBlock(const GpuInfo& info, bool is_half_precision) {
  switch (info.vendor) {
    case GpuVendor::kNvidia:
    case GpuVendor::kAmd:
      return 16;
    case GpuVendor::kMali:
    case GpuVendor::kPowerVr:
      return is_half_precision ? 8 : 4;
    default:
      return 8;
  }
}

}  // namespace

std::array<int32_t, 2> WorkGroupCount(int64_t tiles) {
  const int64_t rows = DivideRoundUp(tiles, kMaxGroupsOnAnAxis);
  return {static_cast<int32_t>(DivideRoundUp(tiles, rows)), static_cast<int32_t>(rows)};
}

int DefaultWorkGroupSize(const GpuInfo& info) {
  const uint64_t wanted = info.is_software ? 32 : 128;
  return static_cast<int>(std::bit_floor(std::min<uint64_t>(wanted, info.limits.work_group_size)));
}

int64_t ThreadsToFill(const GpuInfo& info) {
  return ComputeUnits(info) * (info.is_software ? 8 : 256);
}

int RecommendedConvBlockSize(const GpuInfo& info, bool is_half_precision, int64_t output_vectors) {
  const uint64_t affordable = std::max<int64_t>(output_vectors / ThreadsToFill(info), 1);
  return static_cast<int>(
      std::min<uint64_t>(std::bit_floor(affordable), LargestBlock(info, is_half_precision)));
}

}  // namespace ingot
