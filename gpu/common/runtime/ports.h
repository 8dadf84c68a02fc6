#ifndef INGOT_GPU_COMMON_RUNTIME_PORTS_H_
#define INGOT_GPU_COMMON_RUNTIME_PORTS_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/common/base/host_view.h"
#include "gpu/common/runtime/device.h"
#include "serialization/plan.h"

// Moves tensors between the host, where they have the model's types, and the device, where they are
// float32 or int32.
namespace ingot::runtime {

// Both check the number of views, their types and their sizes.
absl::StatusOr<int> BatchOfInputs(const plan::Variant& variant, absl::Span<const InputView> inputs);
absl::Status CheckOutputs(const plan::Variant& variant, absl::Span<const OutputView> outputs,
                          int batch);

// The view has been checked. `staging` is scratch space that the caller keeps between runs.
absl::Status UploadPort(const plan::Port& port, InputView values, Queue& queue, Memory& memory,
                        std::vector<uint32_t>& staging);
absl::Status DownloadPort(const plan::Port& port, const Memory& memory, Queue& queue,
                          OutputView values, std::vector<uint32_t>& staging);

}  // namespace ingot::runtime

#endif  // INGOT_GPU_COMMON_RUNTIME_PORTS_H_
