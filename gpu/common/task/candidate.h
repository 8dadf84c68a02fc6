#ifndef INGOT_GPU_COMMON_TASK_CANDIDATE_H_
#define INGOT_GPU_COMMON_TASK_CANDIDATE_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/target/abilities.h"
#include "gpu/common/task/arguments.h"
#include "gpu/common/task/dialect.h"
#include "gpu/common/task/kernel.h"
#include "gpu/common/task/task_context.h"

namespace ingot {

// One way to compute a task.
struct Candidate {
  std::string name;  // One word, unique among the task's candidates.
  std::string source;
  Arguments args;
  int threads = 1;
  Size tiles = 1;

  int64_t loop_iterations = 0;  // A bound for one thread, over all its loops.
  Size flops;
  AbilitySet needs;
  int resident_groups = 0;  // As a Kernel's.
  std::string cost_terms;   // Where a fitted model ranks it: what tools/bench/fit_costs.py reads.
};

// The start of a candidate that has one thread for each item, in work-groups of THREADS.
Candidate ThreadForEach(const TaskContext& context, const Size& items);

// Puts `period` of the first list before each of the second.
std::vector<Candidate> Interleaved(std::vector<Candidate> first, std::vector<Candidate> second,
                                   size_t period);

// The smallest grid of work-groups that covers `tiles` within every API's limit for one axis.
std::array<Size, 2> WorkGroupCount(const Size& tiles);

absl::StatusOr<Kernel> Generate(const Candidate& candidate, const Dialect& dialect,
                                bool inline_parameters);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_CANDIDATE_H_
