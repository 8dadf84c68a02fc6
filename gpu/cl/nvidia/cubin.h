#ifndef INGOT_GPU_CL_NVIDIA_CUBIN_H_
#define INGOT_GPU_CL_NVIDIA_CUBIN_H_

#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/bytes.h"

namespace ingot::cl::nvidia {

// NVIDIA's OpenCL exports PTX text, which it compiles again at every load, but it also accepts a
// cubin. This makes one from each program with the assembler in the driver's own libcuda.so.1.
// A cubin stays as it is. Gives none if any step fails.
std::vector<SharedBytes> AssembleCubins(absl::Span<const SharedBytes> ptx, int compute_capability);

}  // namespace ingot::cl::nvidia

#endif  // INGOT_GPU_CL_NVIDIA_CUBIN_H_
