#ifndef INGOT_GPU_COMMON_KERNELS_NVIDIA_MATMUL_H_
#define INGOT_GPU_COMMON_KERNELS_NVIDIA_MATMUL_H_

#include <vector>

#include "gpu/common/task/candidate.h"
#include "gpu/common/task/task_context.h"

namespace ingot::nvidia {

// None unless the target has tensor cores, and both sides fit half precision.
std::vector<Candidate> MatMulCandidates(const TaskContext& context, int limit);

}  // namespace ingot::nvidia

#endif  // INGOT_GPU_COMMON_KERNELS_NVIDIA_MATMUL_H_
