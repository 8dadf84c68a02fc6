#ifndef INGOT_GPU_COMMON_COMPILER_TARGET_H_
#define INGOT_GPU_COMMON_COMPILER_TARGET_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/runtime/device.h"
#include "gpu/common/runtime/executable.h"
#include "gpu/common/target/gpu_info.h"
#include "gpu/common/task/dialect.h"

namespace ingot::compiler {

// The winning candidate's name for each key. A key is a hash, in hexadecimal, of a task's kernel,
// shapes and device; it covers neither weights nor the driver's version. A name is one ASCII word.
using TuningResults = std::map<std::string, std::string>;

// Typical values for the inputs, by name.
using Sample = std::map<std::string, Tensor>;

using PassObserver = std::function<void(absl::string_view pass, const Graph& result)>;

// What a compile is for, and what it may use.
struct Target {
  GpuInfo info;
  const Dialect* dialect = nullptr;

  // The rest may be absent. Without a device, a task with no tuning result gets its best guess.
  runtime::Device* device = nullptr;
  TuningResults* tuning_results = nullptr;  // Read, and added to.
  std::function<void(int done, int total)> on_tuning_progress;
  std::function<bool()> should_stop;
  // Receives the plan's programs where tuning has built them, so that loading need not again.
  runtime::Resident* built = nullptr;
  PassObserver on_pass;
  std::vector<Sample> samples;
  bool has_other_functions = false;  // Samples and patterns may be meant for those.
};

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_TARGET_H_
