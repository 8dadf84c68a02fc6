#ifndef INGOT_GPU_COMMON_KERNELS_PROCESSOR_WIDE_VECTORS_H_
#define INGOT_GPU_COMMON_KERNELS_PROCESSOR_WIDE_VECTORS_H_

#include "absl/strings/str_cat.h"
#include "gpu/common/target/occupancy.h"
#include "gpu/common/task/arguments.h"

namespace ingot {

// The constants of wide_vectors.cl.
inline void AddWideVectors(Arguments& args, int lanes) {
  args.AddConstant("WIDE", absl::StrCat("float", lanes));
  args.AddConstant("IN_VECTOR", lanes / kLanes);
}

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_KERNELS_PROCESSOR_WIDE_VECTORS_H_
