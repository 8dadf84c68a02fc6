#ifndef INGOT_GPU_COMMON_KERNELS_REDUCTION_REDUCTION_H_
#define INGOT_GPU_COMMON_KERNELS_REDUCTION_REDUCTION_H_

#include <vector>

#include "gpu/common/task/candidate.h"
#include "gpu/common/task/task_context.h"

// The kernels that work along rows: reductions, scans, softmaxes, norms and top-k.
namespace ingot {

std::vector<Candidate> RowCandidates(const TaskContext& context);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_KERNELS_REDUCTION_REDUCTION_H_
