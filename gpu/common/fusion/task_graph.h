#ifndef INGOT_GPU_COMMON_FUSION_TASK_GRAPH_H_
#define INGOT_GPU_COMMON_FUSION_TASK_GRAPH_H_

#include <map>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/target/gpu_info.h"
#include "gpu/common/target/options.h"
#include "gpu/common/task/task.h"
#include "gpu/common/task/task_context.h"

namespace ingot {

// A graph that is divided into tasks. All that is left to choose is a kernel for each.
struct TaskGraph {
  GpuInfo info;
  compiler::Options options;
  Graph graph;
  std::vector<Task> tasks;  // In an order in which they can run.
  Widths widths;            // Everything is wide, unless precision loss is allowed.
  Layouts layouts;
  std::map<ValueId, ValueId> hosts;  // For a tensor that lies inside a Concat: that one.

  // Refers to this object.
  TaskContext context(int task) const {
    return {.graph = graph,
            .task = tasks[task],
            .layouts = layouts,
            .widths = widths,
            .info = info,
            .options = options};
  }
};

// Decides what is stored, in which precision and in which layout. The graph has been through every
// pass.
absl::StatusOr<TaskGraph> Fuse(Graph lowered, const GpuInfo& info,
                               const compiler::Options& options);

// The same tasks with another storage for their tensors.
TaskGraph WithStorage(TaskGraph fused, compiler::StorageChoice storage);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_FUSION_TASK_GRAPH_H_
