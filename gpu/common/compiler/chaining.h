#ifndef INGOT_GPU_COMMON_COMPILER_CHAINING_H_
#define INGOT_GPU_COMMON_COMPILER_CHAINING_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/fusion/task_graph.h"
#include "gpu/common/schedule/chains.h"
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

inline constexpr int64_t kChainCounterBytes = 256;  // A cache line for each of its two counters.

// A chain that times one link. It binds the counters, and then the kernel's buffers.
Chain Repeated(const LaunchWork& work, int times, const Graph& graph, const GpuInfo& info);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_CHAINING_H_
