#ifndef INGOT_GPU_COMMON_COMPILER_TUNING_TUNER_H_
#define INGOT_GPU_COMMON_COMPILER_TUNING_TUNER_H_

#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/compiler/target.h"
#include "gpu/common/compiler/tuning/trials.h"
#include "gpu/common/fusion/task_graph.h"
#include "gpu/common/runtime/executable.h"
#include "gpu/common/target/options.h"
#include "gpu/common/task/candidate.h"
#include "serialization/plan.h"

namespace ingot::compiler {

// Makes the choices of one compile: each from the tuning results, else by timing, else as the best
// guess.
class Tuner {
 public:
  // Refers to the target, which must have `tuning_results`.
  Tuner(const Target& target, Effort effort)
      : target_(target), effort_(effort), has_measured_all_(effort != Effort::kOff) {}

  // Where the storage is left to the compiler and several may be good, times the best guesses with
  // each.
  absl::StatusOr<StorageChoice> SelectStorage(const TaskGraph& fused);

  // One for each task. They refer to `fused`.
  absl::StatusOr<std::vector<Candidate>> SelectKernels(const TaskGraph& fused);

  // The chained plan, unless a full search finds it wrong or slower.
  absl::StatusOr<plan::Variant> SelectPlan(plan::Variant separate, plan::Variant chained);

  // Those of the variant's programs that SelectPlan has built.
  runtime::Resident BuiltFor(const plan::Variant& variant) const;

  // Whether every choice so far comes from a search on a device.
  bool has_measured_all() const { return has_measured_all_; }

 private:
  const Target& target_;
  Effort effort_;
  bool has_measured_all_;
  BuiltPrograms built_;
};

// The most of a task's candidates that an effort tries.
int CandidateLimit(Effort effort, const GpuInfo& info);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_TUNING_TUNER_H_
