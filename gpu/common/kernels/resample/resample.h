#ifndef INGOT_GPU_COMMON_KERNELS_RESAMPLE_RESAMPLE_H_
#define INGOT_GPU_COMMON_KERNELS_RESAMPLE_RESAMPLE_H_

#include <vector>

#include "gpu/common/task/candidate.h"
#include "gpu/common/task/task_context.h"

// Separable filters.
namespace ingot {

std::vector<Candidate> ResampleCandidates(const TaskContext& context);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_KERNELS_RESAMPLE_RESAMPLE_H_
