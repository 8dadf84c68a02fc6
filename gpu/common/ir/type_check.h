#ifndef INGOT_GPU_COMMON_IR_TYPE_CHECK_H_
#define INGOT_GPU_COMMON_IR_TYPE_CHECK_H_

#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/conditions.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/value_type.h"

namespace ingot {

// Lowering an operator can double the rank of a model's tensors.
inline constexpr int kMaxModelRank = 6;
inline constexpr int kMaxRank = 2 * kMaxModelRank;

// Kernels count elements with 32-bit integers. This also bounds steps, windows and padding.
inline constexpr int64_t kMaxElements = INT32_MAX;

// Holds a shape to the limits above, at its largest, so that no product of its sizes overflows.
absl::Status CheckShape(const Sizes& shape);

// The shape that NumPy gives to an operation on these two. A size that varies does not broadcast:
// it must equal the other, and the result has the fixed one, or else the first.
absl::StatusOr<Sizes> BroadcastShapes(const Sizes& a, const Sizes& b, Conditions& conditions);

// The type of the result, if `op` is well formed and takes such inputs.
absl::StatusOr<ValueType> ResultType(const op::Any& op, absl::Span<const ValueType> inputs,
                                     Conditions& conditions);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IR_TYPE_CHECK_H_
