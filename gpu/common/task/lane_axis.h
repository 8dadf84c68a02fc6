#ifndef INGOT_GPU_COMMON_TASK_LANE_AXIS_H_
#define INGOT_GPU_COMMON_TASK_LANE_AXIS_H_

#include "gpu/common/task/task_context.h"
#include "gpu/common/task/tensor_layout.h"

namespace ingot {

// The axis of the root's result along which all of the task's candidates write vectors, or kNoAxis.
// It can be asked before the output has a layout.
int LaneAxis(const TaskContext& context);

// How far a step along one of the root's axes moves in the output.
Size OutputStride(const TaskContext& context, const TensorLayout& output, int axis, int step);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_LANE_AXIS_H_
