#ifndef INGOT_GPU_COMMON_COMPILER_TARGET_H_
#define INGOT_GPU_COMMON_COMPILER_TARGET_H_

#include <functional>
#include <map>
#include <string>

#include "gpu/common/runtime/device.h"
#include "gpu/common/task/dialect.h"
#include "gpu/common/task/gpu_info.h"

namespace ingot::compiler {

// The winning candidate's name for each key. A key is a hash, in hexadecimal, of a task's kernel,
// shapes and device; it covers neither weights nor the driver's version. A name is one ASCII word.
using TuningResults = std::map<std::string, std::string>;

struct Target {
  GpuInfo info;
  const Dialect* dialect = nullptr;

  // The rest may be absent. Without a device, a task with no tuning result gets its best guess.
  runtime::Device* device = nullptr;
  TuningResults* tuning_results = nullptr;  // Read, and added to.
  std::function<void(int done, int total)> on_tuning_progress;
};

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_TARGET_H_
