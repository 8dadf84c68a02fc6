#ifndef INGOT_GPU_COMMON_COMPILER_ASSEMBLE_H_
#define INGOT_GPU_COMMON_COMPILER_ASSEMBLE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/compiler/constant_pool.h"
#include "gpu/common/fusion/task_graph.h"
#include "gpu/common/task/candidate.h"
#include "gpu/common/task/dialect.h"
#include "serialization/plan.h"

namespace ingot::compiler {

// Makes the plan that runs `chosen[i]` for task i. Fails if that would exceed one of the device's
// limits. Plans that are made with one `pool` share their constants' bytes.
absl::StatusOr<plan::Variant> Assemble(const TaskGraph& fused, const std::vector<Candidate>& chosen,
                                       const Dialect& dialect, ConstantPool* pool = nullptr);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_ASSEMBLE_H_
