#ifndef INGOT_GPU_COMMON_COMPILER_CHAINING_H_
#define INGOT_GPU_COMMON_COMPILER_CHAINING_H_

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/compiler/schedule.h"
#include "gpu/common/compiler/target.h"
#include "gpu/common/kernels/candidate.h"
#include "gpu/common/task/dialect.h"
#include "gpu/common/task/gpu_info.h"
#include "serialization/plan.h"

// A task that takes less time than its launch does is better run as a link of a chain: many tasks
// in one launch. `variant` is the assembly of `chosen`, with its parameters inlined.
namespace ingot::compiler {

// Absent if the device cannot chain, or the plan has no run of short tasks.
absl::StatusOr<std::optional<plan::Variant>> Chained(const plan::Variant& variant,
                                                     const std::vector<Candidate>& chosen,
                                                     const GpuInfo& info, const Dialect& dialect);

// When tuning, gives the chained plan if it is right and faster.
absl::StatusOr<plan::Variant> ChainWhereFaster(plan::Variant variant, const Schedule& schedule,
                                               const std::vector<Candidate>& chosen,
                                               const Target& target);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_CHAINING_H_
