#include "gpu/common/task/gpu_info.h"

#include <algorithm>
#include <cstdint>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace ingot {
namespace {

struct VendorName {
  const char* text;
  GpuVendor vendor;
};

// Software drivers come first: their device names quote the processor's maker.
constexpr VendorName kVendorNames[] = {
    {"llvmpipe", GpuVendor::kLlvmpipe}, {"portable computing language", GpuVendor::kPocl},
    {"oclgrind", GpuVendor::kOclgrind}, {"adreno", GpuVendor::kAdreno},
    {"qualcomm", GpuVendor::kAdreno},   {"mali", GpuVendor::kMali},
    {"immortalis", GpuVendor::kMali},   {"powervr", GpuVendor::kPowerVr},
    {"nvidia", GpuVendor::kNvidia},     {"radeon", GpuVendor::kAmd},
    {"amd", GpuVendor::kAmd},           {"intel", GpuVendor::kIntel},
};

GpuVendor VendorOf(const GpuInfo& info) {
  const std::string names = absl::AsciiStrToLower(absl::StrCat(info.name, " ", info.platform));
  for (const VendorName& known : kVendorNames) {
    if (absl::StrContains(names, known.text)) return known.vendor;
  }
  return GpuVendor::kOther;
}

GpuBehaviour BehaviourOf(GpuVendor vendor, GpuApi api) {
  const bool is_gl = api == GpuApi::kOpenGl;
  switch (vendor) {
    case GpuVendor::kAdreno:
      return {.prefers_textures = true,
              .prefers_slices_outermost = true,
              .flush_period = is_gl ? 32 : 0};
    case GpuVendor::kMali:
      return {.prefers_slices_outermost = true,
              .needs_texture_fetch_barrier = is_gl,
              .flush_period = 24};
    case GpuVendor::kPowerVr:
      return {.prefers_slices_outermost = true, .fences_are_safe = !is_gl};
    case GpuVendor::kNvidia:
      // Its compiler and its assembler each take one program at a time.
      return {.most_builds_at_once = 3};
    case GpuVendor::kOclgrind:
      return {.most_builds_at_once = 1};  // A second crashes it.
    case GpuVendor::kLlvmpipe:
      // Its events all report 1 ns, and it ends a longer loop in silence.
      return {.profiling_events_work = false, .max_loop_iterations = 65535};
    case GpuVendor::kPocl:
      return {.compiles_at_first_launch = true};
    default:
      return {};
  }
}

}  // namespace

void ApplyKnownBehaviour(GpuInfo& info) {
  info.vendor = VendorOf(info);
  info.behaviour = BehaviourOf(info.vendor, info.api);
  if (info.api == GpuApi::kOpenCl && info.compute_capability >= 80) {
    info.extensions.insert(kInlinePtx);
    if (info.compute_capability == 90) info.extensions.insert(kHopperPtx);
  }
  if (info.vendor != GpuVendor::kLlvmpipe) return;
  info.is_software = true;
  if (info.api != GpuApi::kOpenCl) return;
  // Rusticl reports more threads than it allows any kernel, and counts local memory twice.
  info.limits.work_group_size = std::min<int64_t>(info.limits.work_group_size, 32);
  info.limits.local_memory_bytes = std::min<int64_t>(info.limits.local_memory_bytes, 16 << 10);
}

}  // namespace ingot
