#ifndef INGOT_GPU_COMMON_PASSES_COMBINING_MAP_H_
#define INGOT_GPU_COMMON_PASSES_COMBINING_MAP_H_

#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"

namespace ingot {

// The element-wise operation that combines two values so.
constexpr MapOp CombiningMap(op::Combine how) {
  if (how == op::Combine::kSum) return MapOp::kAdd;
  if (how == op::Combine::kProduct) return MapOp::kMultiply;
  return how == op::Combine::kMin ? MapOp::kMin : MapOp::kMax;
}

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_PASSES_COMBINING_MAP_H_
