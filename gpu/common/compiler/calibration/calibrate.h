#ifndef INGOT_GPU_COMMON_COMPILER_CALIBRATION_CALIBRATE_H_
#define INGOT_GPU_COMMON_COMPILER_CALIBRATION_CALIBRATE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/compiler/target.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/target/options.h"

namespace ingot::compiler {

// Tells an imported graph's operators how much precision to keep: those that the options name, and
// those that would spoil the outputs for the target's samples. Gives notes of what it found. It
// needs no device, and changes nothing but the graph's origins.
absl::StatusOr<std::vector<std::string>> Calibrate(Graph& graph, const Target& target,
                                                   const Options& options);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_CALIBRATION_CALIBRATE_H_
