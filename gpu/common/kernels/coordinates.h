#ifndef INGOT_GPU_COMMON_KERNELS_COORDINATES_H_
#define INGOT_GPU_COMMON_KERNELS_COORDINATES_H_

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/kernels/task.h"
#include "gpu/common/task/accessor.h"

// Follows a position through the primitives that only move data.
namespace ingot {

// The same elements in another shape.
Position Reshaped(Position position, const Shape& from, const Shape& to);

// Where an input of this shape is read when it broadcasts.
Position InBroadcastInput(Position position, const Shape& input);

// Where a View reads its input. Guards are added for a border that is filled.
Position InViewInput(Position position, const op::View& view, const Shape& input);

// Where the step puts what arrives at `position`. A View must be one-to-one.
Position AfterStep(Position position, const Graph& graph, const Task::Step& step);

// Whether the View only transposes and crops, and so can be applied while its input is written.
bool IsOneToOne(const op::View& view, const Shape& input);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_KERNELS_COORDINATES_H_
