#ifndef INGOT_GPU_COMMON_TARGET_VECTOR_LANES_H_
#define INGOT_GPU_COMMON_TARGET_VECTOR_LANES_H_

#include "gpu/common/target/gpu_info.h"

namespace ingot {

// One of these stands in `extensions` where OpenCL runs a thread's vectors on a processor's own,
// and those hold so many floats. No plan needs them, as any OpenCL takes such vectors.
inline constexpr char kEightLanes[] = "native_float8";
inline constexpr char kSixteenLanes[] = "native_float16";

// The floats that one instruction of one thread works on: 4, 8 or 16.
inline int VectorLanes(const GpuInfo& info) {
  if (!info.is_software) return 4;
  if (info.extensions.contains(kSixteenLanes)) return 16;
  return info.extensions.contains(kEightLanes) ? 8 : 4;
}

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TARGET_VECTOR_LANES_H_
