#ifndef INGOT_GPU_COMMON_TASK_COORDINATES_H_
#define INGOT_GPU_COMMON_TASK_COORDINATES_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/task/accessor.h"
#include "gpu/common/task/task.h"

// Follows a position through the primitives that only move data.
namespace ingot {

// Where an input of this shape is read when it broadcasts.
Position InBroadcastInput(Position position, const Sizes& input);

// Where a View or Reshape reads its input. Guards are added for a border that is filled.
Position InInput(Position position, const Graph& graph, const Node& view_or_reshape);

// Where the step puts what arrives at `position`. A View must be one-to-one.
Position AfterStep(Position position, const Graph& graph, const Task::Step& step);

// The instructions that the task's costliest address takes. The search ends once it exceeds
// `limit`.
int64_t AddressCost(const Graph& graph, const Task& task,
                    absl::FunctionRef<bool(ValueId)> is_stored, int64_t limit);

// The axis of `to` whose neighbours are neighbours along `axis` of `from`.
int ReshapedAxis(const Sizes& from, int axis, const Sizes& to);

// Whether the View only transposes and crops, and so can be applied while its input is written.
bool IsOneToOne(const op::View& view, const Sizes& input);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_COORDINATES_H_
