#ifndef INGOT_GPU_COMMON_KERNELS_SCATTER_SCATTER_H_
#define INGOT_GPU_COMMON_KERNELS_SCATTER_SCATTER_H_

#include <vector>

#include "gpu/common/ir/graph.h"
#include "gpu/common/target/gpu_info.h"
#include "gpu/common/task/candidate.h"
#include "gpu/common/task/task_context.h"

namespace ingot {

std::vector<Candidate> ScatterCandidates(const TaskContext& context);

// The shape of a Scatter's indices, with 1 along the other axes on which they only repeat.
Sizes DistinctIndices(const Graph& graph, const Node& scatter);

// Whether sorting its updates takes less time than going through them for each span of places.
bool GainsBySorting(const Graph& graph, const Node& scatter, const GpuInfo& info);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_KERNELS_SCATTER_SCATTER_H_
