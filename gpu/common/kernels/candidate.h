#ifndef INGOT_GPU_COMMON_KERNELS_CANDIDATE_H_
#define INGOT_GPU_COMMON_KERNELS_CANDIDATE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/kernels/task_context.h"
#include "gpu/common/task/arguments.h"
#include "gpu/common/task/dialect.h"
#include "gpu/common/task/kernel.h"

namespace ingot {

// One way to compute a task.
struct Candidate {
  std::string name;  // One word, unique among the task's candidates.
  std::string source;
  Arguments args;
  int threads = 1;
  int64_t tiles = 1;

  int64_t loop_iterations = 0;  // A bound for one thread, over all its loops.
  int64_t flops = 0;
  bool on_tensor_cores = false;
  std::vector<std::string> extensions;  // What it needs beyond the portable language.
};

// The axis of the root's result along which all of the task's candidates write vectors, or kNoAxis.
// It can be asked before the output has a layout.
int LaneAxis(const TaskContext& context);

// At most `limit`, best guess first. A smaller limit gives the start of the same list.
std::vector<Candidate> Candidates(const TaskContext& context, int limit);

// Whether a task with `scores` has a kernel that beats separate launches.
bool HasAttentionKernel(const Graph& graph, const Task& task, const std::vector<bool>& is_wide,
                        const GpuInfo& info);

// Zeroes a buffer of `vectors` vectors. It belongs to no task.
Candidate ClearingCandidate(int64_t vectors);

absl::StatusOr<Kernel> Generate(const Candidate& candidate, const Dialect& dialect,
                                bool inline_parameters);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_KERNELS_CANDIDATE_H_
