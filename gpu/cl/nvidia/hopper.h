#ifndef INGOT_GPU_CL_NVIDIA_HOPPER_H_
#define INGOT_GPU_CL_NVIDIA_HOPPER_H_

#include <algorithm>
#include <cstdint>
#include <string>

#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "absl/strings/substitute.h"

// NVIDIA's OpenCL compiles for sm_90, which lacks Hopper's matrix instructions and most of its
// local memory, but it also loads PTX for sm_90a. So such an instruction passes through the
// compiler as a comment, and the OpenCL backend then uncovers it in the PTX and loads that.
// Stored source holds these marks, so their text is part of the file format.
namespace ingot::cl::nvidia {

// Starts each line of that kind. The trap ends a kernel that was not uncovered.
inline constexpr char kHopperCover[] = "trap; // sm_90a ";

// A covered line with this directive moves to the head of its kernel, where it bounds the
// registers.
inline constexpr char kResidentDirective[] = ".minnctapersm ";

// Hopper's larger local memory can only be declared in PTX. Its matrix instructions need the
// alignment.
inline std::string DeclareLargeLocal(absl::string_view type, absl::string_view name,
                                     int64_t bytes) {
  return absl::Substitute(
      "  uint $1_address;\n"
      "  __asm__ volatile(\"$3{ .shared .align 1024 .b8 bytes[$2]; mov.u32 %0, bytes; }\"\n"
      "                   : \"=r\"($1_address));\n"
      "  $0 $1 = ($0)(size_t)$1_address;\n",
      type, name, bytes, kHopperCover);
}

inline std::string DeclareResidentGroups(int groups) {
  return absl::Substitute("  __asm__ volatile(\"$0$1$2\");\n", kHopperCover, kResidentDirective,
                          groups);
}

inline std::string UncoverHopper(absl::string_view covered) {
  std::string ptx =
      absl::StrReplaceAll(covered, {{kHopperCover, ""}, {".target sm_90", ".target sm_90a"}});
  for (size_t at = ptx.find(kResidentDirective); at != std::string::npos;) {
    const size_t end = ptx.find('\n', at) + 1;
    std::rotate(&ptx[ptx.find('{', ptx.rfind(".entry", at))], &ptx[at], &ptx[end]);
    at = ptx.find(kResidentDirective, end);
  }
  return ptx;
}

}  // namespace ingot::cl::nvidia

#endif  // INGOT_GPU_CL_NVIDIA_HOPPER_H_
