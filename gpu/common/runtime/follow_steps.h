#ifndef INGOT_GPU_COMMON_RUNTIME_FOLLOW_STEPS_H_
#define INGOT_GPU_COMMON_RUNTIME_FOLLOW_STEPS_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "serialization/plan.h"
#include "serialization/run_sizes.h"

namespace ingot::runtime {

// What steps ask of a device.
struct StepActions {
  absl::FunctionRef<absl::Status(int first, int end)> launch;
  absl::FunctionRef<absl::Status(int memory, absl::Span<int32_t> numbers)> read;
};

// Takes one run through the variant's steps. `sizes` are bound. They hold the symbols' present
// values during each action, and the outputs' actual shapes at the end.
absl::Status FollowSteps(const plan::Variant& variant, plan::RunSizes& sizes, StepActions actions);

}  // namespace ingot::runtime

#endif  // INGOT_GPU_COMMON_RUNTIME_FOLLOW_STEPS_H_
