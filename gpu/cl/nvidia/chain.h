#ifndef INGOT_GPU_CL_NVIDIA_CHAIN_H_
#define INGOT_GPU_CL_NVIDIA_CHAIN_H_

#include <string>

#include "absl/strings/string_view.h"
#include "gpu/common/task/kernel.h"

namespace ingot::cl::nvidia {

// The kernel that chain.cl describes. Only other chains may follow it in its program.
std::string DefineChain(const Chain& chain, absl::string_view entry);

}  // namespace ingot::cl::nvidia

#endif  // INGOT_GPU_CL_NVIDIA_CHAIN_H_
