#ifndef INGOT_GPU_COMMON_FUSION_NEST_PARTS_H_
#define INGOT_GPU_COMMON_FUSION_NEST_PARTS_H_

#include "gpu/common/fusion/task_graph.h"

namespace ingot {

// Lays an input of a Concat that has other users too in its place in the result, and drops the task
// that would copy it there. The storage must be settled.
void NestParts(TaskGraph& fused);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_FUSION_NEST_PARTS_H_
