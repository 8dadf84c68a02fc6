#ifndef INGOT_GPU_COMMON_KERNELS_FAMILIES_H_
#define INGOT_GPU_COMMON_KERNELS_FAMILIES_H_

#include <cstdint>
#include <vector>

#include "gpu/common/task/candidate.h"
#include "gpu/common/task/task_context.h"

// Which kernel families serve a task. It is the one list of them, vendors' included.
namespace ingot {

// At most `limit`, best guess first. A smaller limit gives the start of the same list.
std::vector<Candidate> Candidates(const TaskContext& context, int limit);

// Whether a task with `scores` has a kernel that beats separate launches.
bool HasAttentionKernel(const Graph& graph, const Task& task, const Widths& widths,
                        const GpuInfo& info);

// Whether that kernel is the one for a few queries, whose reads may also compute Maps and Concats.
bool SplitsKeys(const Graph& graph, const Task& task, const GpuInfo& info);

// The most steps that a recurrent layer's kernel may take in one launch.
int64_t MostRecurrentSteps(const Graph& graph, const Node& layer, const GpuInfo& info,
                           const compiler::Options& options);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_KERNELS_FAMILIES_H_
