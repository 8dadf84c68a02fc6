#ifndef INGOT_GPU_COMMON_KERNELS_PROCESSOR_WIDE_DEPTHWISE_H_
#define INGOT_GPU_COMMON_KERNELS_PROCESSOR_WIDE_DEPTHWISE_H_

#include <vector>

#include "gpu/common/task/candidate.h"
#include "gpu/common/task/task_context.h"

namespace ingot {

// For processors with vectors of 8 or 16 floats. None on other devices, for integers, for little
// work, or where the channels would leave half a vector empty.
std::vector<Candidate> WideDepthwiseCandidates(const TaskContext& context);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_KERNELS_PROCESSOR_WIDE_DEPTHWISE_H_
