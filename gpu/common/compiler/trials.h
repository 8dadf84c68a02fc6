#ifndef INGOT_GPU_COMMON_COMPILER_TRIALS_H_
#define INGOT_GPU_COMMON_COMPILER_TRIALS_H_

#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/runtime/device.h"
#include "gpu/common/task/dialect.h"
#include "gpu/common/task/kernel.h"
#include "serialization/plan.h"

namespace ingot::compiler {

// Kernels that compute the same task.
using Trial = std::vector<Kernel>;

// Builds every kernel, runs it on the task's weights and on random inputs, and gives its time in
// seconds. That is infinite for one that the driver refuses, or whose output disagrees with that of
// the first that ran. Once building has taken longer than `patience`, it is also infinite for
// any but a trial's first that is not built yet. `on_progress` may be null.
absl::StatusOr<std::vector<std::vector<double>>> RunTrials(
    const std::vector<Trial>& trials, const Graph& graph, const Dialect& dialect,
    runtime::Device& device, int batch, absl::Duration patience,
    const std::function<void(int done, int total)>& on_progress);

// Runs two plans of one model on random inputs. A rival that the driver refuses is not faster.
absl::StatusOr<bool> IsRightAndFaster(const plan::Variant& rival, const plan::Variant& incumbent,
                                      runtime::Device& device);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_TRIALS_H_
