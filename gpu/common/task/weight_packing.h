#ifndef INGOT_GPU_COMMON_TASK_WEIGHT_PACKING_H_
#define INGOT_GPU_COMMON_TASK_WEIGHT_PACKING_H_

#include <optional>
#include <vector>

#include "gpu/common/task/task_context.h"
#include "gpu/common/task/tensor_layout.h"

namespace ingot {

// Whether all of the task's candidates must pack its weights alike: where sizes vary, a plan holds
// several of them, and one copy of the weights.
bool SharesPacking(const TaskContext& context);

// The storages to offer for the root's second input, preferred first.
std::vector<StorageKind> WeightStorages(const TaskContext& context);

// How to pack that input if it is a constant. In a buffer, blocks of `lanes` on `packed_axis` lie
// inside the first `outer_axes` axes. Weights that unlike readers share keep the layout that they
// were given: each column whole, one after another.
std::optional<TensorLayout> WeightPacking(const TaskContext& context, StorageKind storage,
                                          int packed_axis, int outer_axes, int lanes);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_WEIGHT_PACKING_H_
