#ifndef INGOT_GPU_COMMON_KERNELS_SCATTER_SCATTER_H_
#define INGOT_GPU_COMMON_KERNELS_SCATTER_SCATTER_H_

#include <vector>

#include "gpu/common/task/candidate.h"
#include "gpu/common/task/task_context.h"

namespace ingot {

std::vector<Candidate> ScatterCandidates(const TaskContext& context);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_KERNELS_SCATTER_SCATTER_H_
