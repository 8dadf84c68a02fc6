#ifndef INGOT_GPU_COMMON_KERNELS_INTEL_SUBGROUP_MATMUL_H_
#define INGOT_GPU_COMMON_KERNELS_INTEL_SUBGROUP_MATMUL_H_

#include <vector>

#include "gpu/common/task/candidate.h"
#include "gpu/common/task/task_context.h"

// Products and convolutions in subgroups of sixteen.
namespace ingot::intel {

// None unless the target has fixed subgroups, and the weights are constant.
std::vector<Candidate> MatMulCandidates(const TaskContext& context);

}  // namespace ingot::intel

#endif  // INGOT_GPU_COMMON_KERNELS_INTEL_SUBGROUP_MATMUL_H_
