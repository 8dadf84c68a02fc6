#ifndef INGOT_GPU_COMMON_COMPILER_SCHEDULE_H_
#define INGOT_GPU_COMMON_COMPILER_SCHEDULE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/compiler/options.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/kernels/task.h"
#include "gpu/common/kernels/task_context.h"
#include "gpu/common/task/gpu_info.h"

namespace ingot::compiler {

// A graph after every pass. All that is left to choose is a kernel for each task.
struct Schedule {
  GpuInfo info;
  Options options;
  Graph graph;
  std::vector<Task> tasks;
  std::vector<bool> is_wide;  // Everything is, unless precision loss is allowed.
  Layouts layouts;

  // Refers to this schedule.
  TaskContext context(int task) const {
    return {graph, tasks[task], layouts, is_wide, info, options};
  }
};

// The graph that a schedule with this option computes, and so the one to compare it with.
absl::StatusOr<Graph> WithWeights(const Graph& graph, Weights weights);

absl::StatusOr<Schedule> MakeSchedule(const Graph& graph, const GpuInfo& info,
                                      const Options& options);

// The same tasks with another storage for their tensors.
Schedule WithStorage(Schedule schedule, StorageChoice storage);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_SCHEDULE_H_
