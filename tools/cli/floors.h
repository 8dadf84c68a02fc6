#ifndef INGOT_TOOLS_CLI_FLOORS_H_
#define INGOT_TOOLS_CLI_FLOORS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/api/runtime.h"

namespace ingot::cli {

// The least seconds that each dispatch could take: its bytes at the rate of a large copy, or its
// arithmetic at the rate of a large matrix product, whichever is more. It times those on the
// device.
absl::StatusOr<std::vector<double>> MeasureFloors(const Device& device,
                                                  absl::Span<const DispatchProfile> profile,
                                                  bool allows_precision_loss);

}  // namespace ingot::cli

#endif  // INGOT_TOOLS_CLI_FLOORS_H_
