#ifndef INGOT_GPU_COMMON_KERNELS_DEPTHWISE_DEPTHWISE_H_
#define INGOT_GPU_COMMON_KERNELS_DEPTHWISE_DEPTHWISE_H_

#include <vector>

#include "gpu/common/task/candidate.h"
#include "gpu/common/task/task_context.h"

// Lowering leaves only depthwise convolutions of [N, H, W, C], with no padding and no bias.
namespace ingot {

std::vector<Candidate> DepthwiseCandidates(const TaskContext& context, int limit);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_KERNELS_DEPTHWISE_DEPTHWISE_H_
