#ifndef INGOT_GPU_COMMON_KERNELS_NVIDIA_ATTENTION_H_
#define INGOT_GPU_COMMON_KERNELS_NVIDIA_ATTENTION_H_

#include <vector>

#include "gpu/common/task/candidate.h"
#include "gpu/common/task/task_context.h"

namespace ingot::nvidia {

// Whether the target has tensor cores, and the task's heads fit them.
bool SuitsAttention(const Graph& graph, const Task& task, const Widths& widths,
                    const GpuInfo& info);

// None unless SuitsAttention.
std::vector<Candidate> AttentionCandidates(const TaskContext& context, int limit);

}  // namespace ingot::nvidia

#endif  // INGOT_GPU_COMMON_KERNELS_NVIDIA_ATTENTION_H_
