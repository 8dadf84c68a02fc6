#ifndef INGOT_GPU_COMMON_COMPILER_TUNING_TRIALS_H_
#define INGOT_GPU_COMMON_COMPILER_TUNING_TRIALS_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gpu/common/compiler/target.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/runtime/device.h"
#include "gpu/common/task/kernel.h"
#include "serialization/plan.h"

namespace ingot::compiler {

// However little a task has to gain, its best guess meets one alternative.
inline constexpr int kFewestTried = 2;

// Kernels that compute the same task.
using Trial = std::vector<Kernel>;

// Builds every kernel, runs it on the task's weights and on random inputs, and gives its time in
// seconds. That is infinite for one that the driver refuses, or whose output disagrees with that of
// the first that ran. Once building has taken longer than `time_budget`, it is also infinite for
// any after a trial's first kFewestTried that is not built yet.
absl::StatusOr<std::vector<std::vector<double>>> RunTrials(const std::vector<Trial>& trials,
                                                           const Graph& graph, const Target& target,
                                                           int batch, absl::Duration time_budget);

using BuiltPrograms = std::map<std::string, std::shared_ptr<const runtime::Program>>;  // By source.

// Runs two plans with the same weights on random inputs. A rival that the driver refuses is not
// faster. The winner's programs are added to `built`.
absl::StatusOr<bool> IsRightAndFaster(const plan::Variant& rival, const plan::Variant& incumbent,
                                      const Target& target, BuiltPrograms& built);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_TUNING_TRIALS_H_
