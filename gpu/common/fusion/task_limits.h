#ifndef INGOT_GPU_COMMON_FUSION_TASK_LIMITS_H_
#define INGOT_GPU_COMMON_FUSION_TASK_LIMITS_H_

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/target/gpu_info.h"
#include "gpu/common/target/options.h"
#include "gpu/common/task/task.h"

// What a task holds, and how much one launch may.
namespace ingot {

// In instructions. Each Reshape that does not simplify makes an address several times costlier, and
// soon storing the tensor is cheaper.
inline constexpr int64_t kMostAddressCost = 400;

// Of a Concat that is computed as it is read.
inline constexpr int kMostReadParts = 4;

// How many tensors one kernel may use, its output included.
int MostTensorsInTask(const GpuInfo& info);

// Whether a constant goes into a constant buffer, and so does not count as one of those.
bool SuitsConstantBuffer(const Node& node, const GpuInfo& info);

struct TaskNodes {
  std::vector<ValueId> computed;
  std::vector<ValueId> read;  // From memory; once for each place that reads it.
};

TaskNodes NodesOf(const Graph& graph, const Task& task, absl::FunctionRef<bool(ValueId)> is_stored);

// Whether the task keeps within the device's bindings, and its reads stay cheap.
bool FitsOneKernel(const Graph& graph, const Task& task, absl::FunctionRef<bool(ValueId)> is_stored,
                   const GpuInfo& info);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_FUSION_TASK_LIMITS_H_
