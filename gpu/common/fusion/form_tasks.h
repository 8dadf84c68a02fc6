#ifndef INGOT_GPU_COMMON_FUSION_FORM_TASKS_H_
#define INGOT_GPU_COMMON_FUSION_FORM_TASKS_H_

#include <vector>

#include "gpu/common/ir/graph.h"
#include "gpu/common/target/gpu_info.h"
#include "gpu/common/target/options.h"
#include "gpu/common/task/task.h"

namespace ingot {

// Divides a lowered graph into as few launches as the options and the device's limits allow, in an
// order in which they can run. What no task has as its output is never stored.
std::vector<Task> FormTasks(const Graph& graph, const Widths& widths, const GpuInfo& info,
                            const compiler::Options& options);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_FUSION_FORM_TASKS_H_
