#ifndef INGOT_GPU_COMMON_TASK_GPU_INFO_H_
#define INGOT_GPU_COMMON_TASK_GPU_INFO_H_

#include <cstdint>
#include <set>
#include <string>

namespace ingot {

enum class GpuApi { kOpenCl, kOpenGl };

enum class GpuVendor { kOther, kAdreno, kAmd, kIntel, kMali, kNvidia, kPowerVr, kLlvmpipe, kPocl };

// What a driver reports. The defaults are the least that OpenGL ES 3.1 guarantees.
struct GpuLimits {
  int64_t work_group_size = 128;
  int64_t local_memory_bytes = 16 << 10;
  int64_t buffer_bytes = 128 << 20;  // Of one allocation, and of one binding.
  int64_t constant_buffer_bytes = 16 << 10;
  int64_t texture_size = 2048;     // Texels a side; 0 where there are no textures.
  int64_t buffer_alignment = 256;  // Of a binding's offset, in bytes.

  // In one kernel.
  int64_t buffers = 4;
  int64_t constant_buffers = 8;
  int64_t images = 4;
  int64_t sampled_textures = 16;
};

// What a driver does not report.
struct GpuBehaviour {
  bool prefers_textures = false;
  bool prefers_slices_outermost = false;
  bool needs_texture_fetch_barrier = false;
  bool fences_are_safe = true;
  bool profiling_events_work = true;
  bool compiles_at_first_launch = false;
  int flush_period = 0;             // Dispatches between flushes; 0 for never.
  int64_t max_loop_iterations = 0;  // Of one thread, over all its loops; 0 for no limit.
};

struct GpuInfo {
  GpuApi api = GpuApi::kOpenCl;
  GpuVendor vendor = GpuVendor::kOther;
  std::string name;
  std::string platform;  // The OpenCL platform's name, or the OpenGL vendor.
  std::string driver;    // Every version string that bears on native code.
  bool is_software = false;
  int compute_units = 1;
  int64_t memory_bytes = 0;    // 0 where unknown.
  int compute_capability = 0;  // NVIDIA's, as 90 for 9.0; 0 where unknown.
  std::set<std::string> extensions;
  GpuLimits limits;
  GpuBehaviour behaviour;
};

// Stands in `extensions` where OpenCL C takes inline PTX for compute capability 8.0 or later.
inline constexpr char kInlinePtx[] = "nvidia_ptx_sm_80";
// Likewise where it also takes Hopper's own instructions, with this much local memory: see hopper.h.
inline constexpr char kHopperPtx[] = "nvidia_ptx_sm_90a";
inline constexpr int64_t kHopperLocalBytes = 226 << 10;

// Sets `vendor` and `behaviour` from the names, `is_software` for known software drivers, and the
// extensions that a driver has without saying so.
void ApplyKnownBehaviour(GpuInfo& info);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_GPU_INFO_H_
