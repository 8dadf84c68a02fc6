#ifndef INGOT_GPU_COMMON_KERNELS_DETECTION_DETECTION_H_
#define INGOT_GPU_COMMON_KERNELS_DETECTION_DETECTION_H_

#include <vector>

#include "gpu/common/task/candidate.h"
#include "gpu/common/task/task_context.h"

namespace ingot {

std::vector<Candidate> SuppressCandidates(const TaskContext& context);
std::vector<Candidate> RoiAlignCandidates(const TaskContext& context);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_KERNELS_DETECTION_DETECTION_H_
