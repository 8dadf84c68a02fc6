#ifndef INGOT_GPU_COMMON_KERNELS_ELEMENT_WISE_ELEMENT_WISE_H_
#define INGOT_GPU_COMMON_KERNELS_ELEMENT_WISE_ELEMENT_WISE_H_

#include <cstdint>
#include <vector>

#include "gpu/common/task/candidate.h"
#include "gpu/common/task/task_context.h"

// Element-wise work and data movement.
namespace ingot {

std::vector<Candidate> MapCandidates(const TaskContext& context);

// Zeroes a buffer of `vectors` vectors. It belongs to no task.
Candidate ClearingCandidate(int64_t vectors, const GpuInfo& info);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_KERNELS_ELEMENT_WISE_ELEMENT_WISE_H_
