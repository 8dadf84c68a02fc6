#ifndef INGOT_GPU_COMMON_KERNELS_REDUCTION_SORT_H_
#define INGOT_GPU_COMMON_KERNELS_REDUCTION_SORT_H_

#include <cstdint>
#include <optional>

#include "gpu/common/ir/graph.h"
#include "gpu/common/target/gpu_info.h"
#include "gpu/common/task/arguments.h"
#include "gpu/common/task/candidate.h"
#include "gpu/common/task/task_context.h"

// Top-k by sorting and merging, whose time hardly grows with k.
namespace ingot {

// None unless the task FitsOneSort, or its rows are made of sorted runs.
std::optional<Candidate> SortCandidate(const TaskContext& context);

// The elements of a row that one work-group holds.
int64_t SortedAtOnce(const GpuInfo& info);

// Whether one work-group can find the best `count` of `length` elements.
bool FitsOneSort(int64_t count, int64_t length, const GpuInfo& info);

// Where `value` holds what a TopK picked, its rows along `axis` are made of sorted runs. This gives
// their length, or else 0.
Size SortedRun(const Graph& graph, ValueId value, int axis, bool largest);

// What sort_key.cl and the kernels that use it need, but for the tensors.
Arguments SortArguments(const TaskContext& context);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_KERNELS_REDUCTION_SORT_H_
