#ifndef INGOT_GPU_COMMON_COMPILER_COMPILE_H_
#define INGOT_GPU_COMMON_COMPILER_COMPILE_H_

#include "absl/status/statusor.h"
#include "gpu/common/compiler/options.h"
#include "gpu/common/compiler/target.h"  // IWYU pragma: export
#include "gpu/common/ir/graph.h"
#include "serialization/plan.h"

namespace ingot::compiler {

// The variant's programs have source only. Unless something had to be timed, equal arguments give
// an equal variant.
absl::StatusOr<plan::Variant> Compile(const Graph& graph, Target target, const Options& options);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_COMPILE_H_
