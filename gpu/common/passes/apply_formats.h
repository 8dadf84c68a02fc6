#ifndef INGOT_GPU_COMMON_PASSES_APPLY_FORMATS_H_
#define INGOT_GPU_COMMON_PASSES_APPLY_FORMATS_H_

#include "absl/status/statusor.h"
#include "gpu/api/tensor_format.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/target/options.h"

namespace ingot {

// Gives inputs and outputs the types of their formats, with Maps that scale and round at the
// graph's edges. Their layouts need no node: ChooseLayouts gives those. CheckFormats has accepted
// the options.
absl::StatusOr<Graph> ApplyFormats(const Graph& graph, const compiler::Options& options);

// The axis of `type` that the format names, counted from the front.
absl::StatusOr<int> ChannelAxis(const ValueType& type, const TensorFormat& format);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_PASSES_APPLY_FORMATS_H_
