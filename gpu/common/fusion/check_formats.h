#ifndef INGOT_GPU_COMMON_FUSION_CHECK_FORMATS_H_
#define INGOT_GPU_COMMON_FUSION_CHECK_FORMATS_H_

#include "absl/status/status.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/target/gpu_info.h"
#include "gpu/common/target/options.h"

namespace ingot {

// Fails, naming the tensor, where one of the options' formats does not suit it or the device.
absl::Status CheckFormats(const Graph& graph, const GpuInfo& info,
                          const compiler::Options& options);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_FUSION_CHECK_FORMATS_H_
