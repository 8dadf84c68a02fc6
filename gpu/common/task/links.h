#ifndef INGOT_GPU_COMMON_TASK_LINKS_H_
#define INGOT_GPU_COMMON_TASK_LINKS_H_

#include <cstdint>

#include "gpu/common/target/gpu_info.h"
#include "gpu/common/target/options.h"

// What a chain has room for. Kernel families size short tasks to suit it.
namespace ingot {

// One work-group of this size fills a compute unit's registers at 128 for each thread.
inline constexpr int kChainThreads = 512;

// Beyond these a task outlasts its launch, and runs faster with a grid of its own.
inline constexpr int64_t kMostFlopsInLink = 100'000'000;
inline constexpr int64_t kMostMatrixUnitFlopsInLink = 1'200'000'000;
inline constexpr int64_t kMostBytesInLink = 16 << 20;

// Whether short tasks may share a launch.
inline bool MayChain(const compiler::Options& options, const GpuInfo& info) {
  return options.fuse && options.chain && options.max_batch == 0 && info.Can(Ability::kGroupsWait);
}

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_LINKS_H_
