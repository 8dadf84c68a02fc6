#ifndef INGOT_GPU_COMMON_KERNELS_REDUCTION_COMBINE_H_
#define INGOT_GPU_COMMON_KERNELS_REDUCTION_COMBINE_H_

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/task/arguments.h"

namespace ingot {

// The constants that combine.cl needs, and HOW.
inline void AddCombineConstants(Arguments& args, ScalarType scalar, op::Combine how) {
  args.SetElementType(scalar);
  args.AddConstant("SUM", static_cast<int>(op::Combine::kSum));
  args.AddConstant("PRODUCT", static_cast<int>(op::Combine::kProduct));
  args.AddConstant("LEAST", static_cast<int>(op::Combine::kMin));
  args.AddConstant("GREATEST", static_cast<int>(op::Combine::kMax));
  args.AddConstant("HOW", static_cast<int>(how));
}

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_KERNELS_REDUCTION_COMBINE_H_
