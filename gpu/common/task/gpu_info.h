#ifndef INGOT_GPU_COMMON_TASK_GPU_INFO_H_
#define INGOT_GPU_COMMON_TASK_GPU_INFO_H_

#include <cstdint>

#include "gpu/api/device_info.h"  // IWYU pragma: export

namespace ingot {

enum class GpuVendor {
  kOther,
  kAdreno,
  kAmd,
  kIntel,
  kMali,
  kNvidia,
  kPowerVr,
  kLlvmpipe,
  kOclgrind,
  kPocl
};

// What a driver does not report.
struct GpuBehaviour {
  bool prefers_textures = false;
  bool prefers_slices_outermost = false;
  bool needs_texture_fetch_barrier = false;
  bool fences_are_safe = true;
  bool profiling_events_work = true;
  bool compiles_at_first_launch = false;
  int most_builds_at_once = 0;      // 0 for no limit.
  int flush_period = 0;             // Dispatches between flushes; 0 for never.
  int64_t max_loop_iterations = 0;  // Of one thread, over all its loops; 0 for no limit.
};

struct GpuInfo : DeviceInfo {
  GpuVendor vendor = GpuVendor::kOther;
  GpuBehaviour behaviour;
};

// Stands in `extensions` where OpenCL C takes inline PTX for compute capability 8.0 or later.
inline constexpr char kInlinePtx[] = "nvidia_ptx_sm_80";
// Likewise where it also takes Hopper's own instructions, with this much local memory: see
// hopper.h.
inline constexpr char kHopperPtx[] = "nvidia_ptx_sm_90a";
inline constexpr int64_t kHopperLocalBytes = 226 << 10;

// Sets `vendor` and `behaviour` from the names, `is_software` for known software drivers, and the
// extensions that a driver has without saying so.
void ApplyKnownBehaviour(GpuInfo& info);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_GPU_INFO_H_
