#ifndef INGOT_GPU_COMMON_PASSES_FORM_TASKS_H_
#define INGOT_GPU_COMMON_PASSES_FORM_TASKS_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "gpu/common/compiler/options.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/kernels/task.h"
#include "gpu/common/task/gpu_info.h"

namespace ingot {

// Divides a lowered graph into as few launches as the options and the device's limits allow, in an
// order in which they can run. What no task has as its output is never stored.
std::vector<Task> FormTasks(const Graph& graph, const std::vector<bool>& is_wide,
                            const GpuInfo& info, const compiler::Options& options);

// Whether short tasks may later share a launch.
bool MayChain(const compiler::Options& options, const GpuInfo& info);

// How many tensors one kernel may use, its output included.
int MostTensorsInTask(const GpuInfo& info);

// Whether a constant goes into a constant buffer, and so does not count as one of those.
bool SuitsConstantBuffer(const Node& node, const GpuInfo& info);

struct TaskNodes {
  std::vector<ValueId> computed;
  std::vector<ValueId> read;  // From memory; once for each place that reads it.
};

TaskNodes NodesOf(const Graph& graph, const Task& task, absl::FunctionRef<bool(ValueId)> is_stored);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_PASSES_FORM_TASKS_H_
