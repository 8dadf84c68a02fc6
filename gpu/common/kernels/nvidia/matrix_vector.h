#ifndef INGOT_GPU_COMMON_KERNELS_NVIDIA_MATRIX_VECTOR_H_
#define INGOT_GPU_COMMON_KERNELS_NVIDIA_MATRIX_VECTOR_H_

#include <vector>

#include "gpu/common/task/candidate.h"
#include "gpu/common/task/task_context.h"

namespace ingot::nvidia {

// Only for int4 weights: four bits are so few that a large GPU's arithmetic would not keep up with
// its memory.
std::vector<Candidate> MatrixVectorCandidates(const TaskContext& context, int limit);

}  // namespace ingot::nvidia

#endif  // INGOT_GPU_COMMON_KERNELS_NVIDIA_MATRIX_VECTOR_H_
