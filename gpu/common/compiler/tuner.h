#ifndef INGOT_GPU_COMMON_COMPILER_TUNER_H_
#define INGOT_GPU_COMMON_COMPILER_TUNER_H_

#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/compiler/options.h"
#include "gpu/common/compiler/schedule.h"
#include "gpu/common/compiler/target.h"
#include "gpu/common/kernels/candidate.h"

namespace ingot::compiler {

struct Selection {
  std::vector<Candidate> candidates;  // One for each task. They refer to the schedule.
  bool is_tuned = false;              // Whether every choice rests on a measurement.
};

// Takes each task's candidate from the tuning results, else from timing it, else as the best guess.
// This and SelectStorage need the target's `tuning_results`.
absl::StatusOr<Selection> SelectKernels(const Schedule& schedule, const Target& target);

// Where the storage is left to the compiler and several may be good, times the best guesses with
// each.
absl::StatusOr<StorageChoice> SelectStorage(const Schedule& schedule, const Target& target);

// The most of a task's candidates that an effort tries.
int CandidateLimit(Effort effort, const GpuInfo& info);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_TUNER_H_
