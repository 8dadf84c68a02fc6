#ifndef INGOT_GPU_COMMON_SCHEDULE_CHAINS_H_
#define INGOT_GPU_COMMON_SCHEDULE_CHAINS_H_

#include <cstdint>
#include <vector>

#include "gpu/common/target/gpu_info.h"
#include "gpu/common/task/kernel.h"

// A task that takes less time than its launch does is better run as a link of a chain: a persistent
// kernel that runs many tasks in one launch.
namespace ingot {

struct LaunchWork {
  const Kernel* kernel = nullptr;
  int64_t tiles = 0;  // This and the rest at typical sizes.
  int64_t flops = 0;
  int64_t bytes_moved = 0;
};

struct LaunchRange {
  int first = 0;
  int end = 0;

  bool operator==(const LaunchRange&) const = default;
};

bool IsLink(const LaunchWork& launch, const GpuInfo& info);

// The runs of short launches, in order. None unless the target's work-groups can wait for each
// other.
std::vector<LaunchRange> FindChains(const std::vector<LaunchWork>& launches, const GpuInfo& info);

// How many of the kernel's work-groups run side by side in one of a chain's; 0 if none fits.
int VirtualGroupCount(const LaunchWork& launch, const GpuInfo& info);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_SCHEDULE_CHAINS_H_
