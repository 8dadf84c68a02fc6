#include "gpu/common/schedule/chains.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "gpu/common/base/arithmetic.h"
#include "gpu/common/task/links.h"

namespace ingot {
namespace {

constexpr int kMostVirtualGroups = 15;  // Each needs a barrier, and the work-group keeps one of 16.
constexpr int64_t kReservedLocalBytes = 256;

constexpr int kFewestLinks = 4;
constexpr int kMostLinks = 512;

// A task that streams weights loses nothing in a chain, however many they are, unless its threads
// would have to take many turns.
constexpr int64_t kMostFlopsForByte = 8;
constexpr int64_t kMostTurns = 4;

int64_t LocalRoom(const Kernel& kernel, const GpuInfo& info) {
  if (kernel.Needs(Ability::kLargeLocalMemory)) return info.abilities.large_local_bytes;
  return std::max(info.abilities.cheap_local_bytes, info.limits.local_memory_bytes);
}

}  // namespace

bool IsLink(const LaunchWork& launch, const GpuInfo& info) {
  const Kernel& kernel = *launch.kernel;
  const auto is_buffer = [](const Resource& resource) {
    return resource.kind == Resource::Kind::kGlobalBuffer ||
           resource.kind == Resource::Kind::kLocalBuffer;
  };
  const bool is_short =
      launch.flops <=
          (kernel.Needs(Ability::kMatrixUnits) ? kMostMatrixUnitFlopsInLink : kMostFlopsInLink) &&
      launch.bytes_moved <= kMostBytesInLink;
  const bool streams =
      launch.flops <= kMostFlopsForByte * launch.bytes_moved &&
      launch.tiles * kernel.threads <= kMostTurns * kChainThreads * info.compute_units;
  return !kernel.Needs(Ability::kGroupsWait) && (is_short || streams) &&
         kernel.threads % info.abilities.subgroup_size == 0 &&
         VirtualGroupCount(launch, info) > 0 &&
         std::all_of(kernel.resources.begin(), kernel.resources.end(), is_buffer);
}

int VirtualGroupCount(const LaunchWork& launch, const GpuInfo& info) {
  const Kernel& kernel = *launch.kernel;
  // A launch also serves sizes above the typical ones.
  const int64_t most_tiles = std::min(kernel.tiles.max(), 2 * launch.tiles + 1);
  const int64_t by_memory =
      (LocalRoom(kernel, info) - kReservedLocalBytes) / std::max<int64_t>(kernel.local_bytes(), 1);
  return static_cast<int>(
      std::min<int64_t>({kChainThreads / kernel.threads, kMostVirtualGroups, by_memory,
                         DivideRoundUp(most_tiles, info.compute_units)}));
}

std::vector<LaunchRange> FindChains(const std::vector<LaunchWork>& launches, const GpuInfo& info) {
  if (!info.Can(Ability::kGroupsWait)) return {};
  std::vector<LaunchRange> chains;
  const int count = static_cast<int>(launches.size());
  for (int first = 0, end = 0; first < count; first = end + 1) {
    end = first;
    while (end < count && IsLink(launches[end], info)) ++end;
    if (end - first < kFewestLinks) continue;
    const auto parts = static_cast<int>(DivideRoundUp(end - first, kMostLinks));
    for (int i = 0; i < parts; ++i) {
      chains.push_back({.first = first + (end - first) * i / parts,
                        .end = first + (end - first) * (i + 1) / parts});
    }
  }
  return chains;
}

}  // namespace ingot
