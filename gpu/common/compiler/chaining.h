#ifndef INGOT_GPU_COMMON_COMPILER_CHAINING_H_
#define INGOT_GPU_COMMON_COMPILER_CHAINING_H_

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/fusion/task_graph.h"
#include "gpu/common/task/candidate.h"
#include "gpu/common/task/dialect.h"
#include "serialization/plan.h"

namespace ingot::compiler {

// The plan with its runs of short launches as chains; absent if it has none. `variant` is the
// assembly of `chosen`, with its parameters inlined.
absl::StatusOr<std::optional<plan::Variant>> Chained(const plan::Variant& variant,
                                                     const std::vector<Candidate>& chosen,
                                                     const TaskGraph& fused,
                                                     const Dialect& dialect);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_CHAINING_H_
