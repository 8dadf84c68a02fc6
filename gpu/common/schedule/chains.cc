#include "gpu/common/schedule/chains.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gpu/common/base/arithmetic.h"
#include "gpu/common/task/links.h"

namespace ingot {
namespace {

constexpr int kMostVirtualGroups = 15;  // Each needs a barrier, and the work-group keeps one of 16.
constexpr int64_t kReservedLocalBytes = 256;

constexpr int kFewestLinks = 3;
constexpr int kMostLinks = 512;
// Of a chain's different kernels. Beyond this it is cut in parts, because a driver assembles one
// while it compiles the next.
constexpr int64_t kMostCodeBytes = 320 << 10;

// A task that streams weights loses nothing in a chain, however many they are, unless its threads
// would have to take many turns.
constexpr int64_t kMostFlopsForByte = 8;
constexpr int64_t kMostTurns = 4;

int64_t LocalRoom(const Kernel& kernel, const GpuInfo& info) {
  if (kernel.Needs(Ability::kLargeLocalMemory)) return info.abilities.large_local_bytes;
  return std::max(info.abilities.cheap_local_bytes, info.limits.local_memory_bytes);
}

// For each link: the bytes of different code up to it.
std::vector<int64_t> CodeSoFar(const std::vector<LaunchWork>& launches, int first, int end) {
  std::set<std::pair<std::string, std::map<std::string, std::string>>> known;
  std::vector<int64_t> totals;
  int64_t total = 0;
  for (int i = first; i < end; ++i) {
    const Kernel& kernel = *launches[i].kernel;
    if (known.emplace(kernel.code, kernel.constants).second) total += std::ssize(kernel.code);
    totals.push_back(total);
  }
  return totals;
}

// Where to halve a run, by its links or else by its code; `first` if it stays whole.
int Middle(const std::vector<LaunchWork>& launches, int first, int end) {
  if (end - first > kMostLinks) return (first + end) / 2;
  const std::vector<int64_t> code = CodeSoFar(launches, first, end);
  if (code.back() <= kMostCodeBytes || end - first < 2 * kFewestLinks) return first;
  const auto half =
      static_cast<int>(std::ranges::upper_bound(code, code.back() / 2) - code.begin());
  const int middle = std::clamp(first + half, first + kFewestLinks, end - kFewestLinks);
  // What both halves use is built twice.
  const int64_t both = code[middle - first - 1] + CodeSoFar(launches, middle, end).back();
  return 8 * both <= 9 * code.back() ? middle : first;
}

void AddChains(const std::vector<LaunchWork>& launches, int first, int end,
               std::vector<LaunchRange>& chains) {
  const int middle = Middle(launches, first, end);
  if (middle == first) return chains.push_back({.first = first, .end = end});
  AddChains(launches, first, middle, chains);
  AddChains(launches, middle, end, chains);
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
    if (end - first >= kFewestLinks) AddChains(launches, first, end, chains);
  }
  return chains;
}

}  // namespace ingot
