#ifndef INGOT_GPU_COMMON_FUSION_REWRITE_SOME_H_
#define INGOT_GPU_COMMON_FUSION_REWRITE_SOME_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/task/task.h"

namespace ingot {

// Replaces the values that are `chosen`, in a graph whose widths are known. The steps in between
// are wide. `rule` must use its node's inputs, and every node that it adds.
absl::Status RewriteSome(absl::FunctionRef<bool(ValueId)> chosen,
                         absl::FunctionRef<ValueId(Builder&, const Node&)> rule, Graph& graph,
                         Widths& widths);

// These make two axes of one: `parts`, and `length` in each. Beyond the axis's end they hold
// `fill`.
op::View ViewOfParts(const Sizes& shape, int axis, const Size& parts, int64_t length);
ValueId CutIntoParts(Builder& builder, ValueId value, int axis, const Size& parts, int64_t length,
                     double fill);

// Makes one axis of this one and the next.
ValueId JoinParts(Builder& builder, ValueId value, int axis);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_FUSION_REWRITE_SOME_H_
