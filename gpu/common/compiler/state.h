#ifndef INGOT_GPU_COMMON_COMPILER_STATE_H_
#define INGOT_GPU_COMMON_COMPILER_STATE_H_

#include "absl/status/status.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/target/options.h"
#include "serialization/plan.h"

namespace ingot::compiler {

// Fails for options that state does not go with.
absl::Status CheckState(const Graph& graph, const Options& options);

// `variant` was compiled from `graph`, and has its ports. Gives them their aliases, and makes state
// of those that the graph pairs.
void SeparateState(const Graph& graph, plan::Variant& variant);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_STATE_H_
