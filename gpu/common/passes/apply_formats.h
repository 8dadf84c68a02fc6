#ifndef INGOT_GPU_COMMON_PASSES_APPLY_FORMATS_H_
#define INGOT_GPU_COMMON_PASSES_APPLY_FORMATS_H_

#include "absl/status/statusor.h"
#include "gpu/common/compiler/options.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/task/gpu_info.h"

namespace ingot {

// Gives inputs and outputs the types of their formats, with Maps that scale and round at the
// graph's edges. Their layouts need no node: ChooseLayouts gives those. Fails, naming the tensor,
// where a format does not suit it or the device.
absl::StatusOr<Graph> ApplyFormats(const Graph& graph, const GpuInfo& info,
                                   const compiler::Options& options);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_PASSES_APPLY_FORMATS_H_
