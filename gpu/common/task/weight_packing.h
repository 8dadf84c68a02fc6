#ifndef INGOT_GPU_COMMON_TASK_WEIGHT_PACKING_H_
#define INGOT_GPU_COMMON_TASK_WEIGHT_PACKING_H_

#include <optional>
#include <vector>

#include "gpu/common/task/task_context.h"
#include "gpu/common/task/tensor_layout.h"

namespace ingot {

// The storages to offer for the root's second input, preferred first.
std::vector<StorageKind> WeightStorages(const TaskContext& context);

// How to pack that input if it is a constant. In a buffer, blocks of `lanes` on `packed_axis` lie
// inside the first `outer_axes` axes.
std::optional<TensorLayout> WeightPacking(const TaskContext& context, StorageKind storage,
                                          int packed_axis, int outer_axes, int lanes);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_WEIGHT_PACKING_H_
