#ifndef INGOT_GPU_COMMON_COMPILER_TUNING_TRIALS_H_
#define INGOT_GPU_COMMON_COMPILER_TUNING_TRIALS_H_

#include <cstdint>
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

// Kernels that compute the same task, best guess first.
struct Trial {
  std::vector<Kernel> kernels;
  int64_t flops = 0;
  double weight = 1;  // How much there is to gain.
};

struct TrialRules {
  int batch = 1;
  bool may_chain = false;
  // Building stops after this long. What has the most to gain is built first.
  absl::Duration build_time = absl::InfiniteDuration();
};

// Builds the kernels, runs each on its task's weights and on random inputs, and gives its time in
// seconds. That is infinite for one that the driver refuses, or whose output disagrees with that of
// the first that ran. Those that were not reached are left out, from the end. Where the first would
// be a link of a chain, all are timed as links.
absl::StatusOr<std::vector<std::vector<double>>> RunTrials(const std::vector<Trial>& trials,
                                                           const Graph& graph, const Target& target,
                                                           const TrialRules& rules);

using BuiltPrograms = std::map<std::string, std::shared_ptr<const runtime::Program>>;  // By source.

// Runs two plans with the same weights on random inputs. A rival that the driver refuses is not
// faster. The winner's programs are added to `built`.
absl::StatusOr<bool> IsRightAndFaster(const plan::Variant& rival, const plan::Variant& incumbent,
                                      const Target& target, BuiltPrograms& built);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_TUNING_TRIALS_H_
