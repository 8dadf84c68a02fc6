#ifndef INGOT_GPU_COMMON_TASK_SUBGROUPS_H_
#define INGOT_GPU_COMMON_TASK_SUBGROUPS_H_

#include "gpu/common/task/gpu_info.h"

// Which devices let the threads of a subgroup read each other's registers.
namespace ingot {

inline constexpr char kIntelSubgroups[] = "cl_intel_subgroups";
// A kernel that needs this runs in subgroups of kIntelSubgroupSize.
inline constexpr char kIntelRequiredSubgroupSize[] = "cl_intel_required_subgroup_size";
inline constexpr int kIntelSubgroupSize = 16;

inline bool HasIntelSubgroups(const GpuInfo& info) {
  return info.extensions.contains(kIntelSubgroups) &&
         info.extensions.contains(kIntelRequiredSubgroupSize);
}

// Elsewhere the preludes' SUBGROUP names still work, but each thread is a subgroup of its own.
inline bool HasSubgroupReductions(const GpuInfo& info) {
  return info.extensions.contains("cl_khr_subgroups") ||
         info.extensions.contains(kIntelSubgroups) ||
         info.extensions.contains("GL_KHR_shader_subgroup");
}

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_SUBGROUPS_H_
