#ifndef INGOT_GPU_COMMON_RUNTIME_PORTS_H_
#define INGOT_GPU_COMMON_RUNTIME_PORTS_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "gpu/api/tensor.h"
#include "gpu/common/runtime/device.h"
#include "gpu/common/runtime/port_memory.h"
#include "serialization/plan.h"

// Checks what an app gives for a plan's inputs and outputs, and moves the host's.
namespace ingot::runtime {

// A variant's ports, with the shapes that its symbols give them now. A dynamic batch is apart.
struct Ports {
  std::vector<plan::Port> inputs;
  std::vector<plan::Port> outputs;
  std::vector<bool> is_computed;  // For each output: whether a run's steps decide its shape.
};

// Up to the end of the last element.
int64_t UsedBytes(const plan::Port& port, int batch);

// Both check the number of views, their types and their sizes.
absl::StatusOr<int> BatchOfInputs(const Ports& ports, int max_batch,
                                  absl::Span<const InputView> inputs);
absl::Status CheckOutputs(const Ports& ports, absl::Span<const OutputView> outputs, int batch);

// The same for one tensor, which the error calls by its role.
absl::Status CheckView(absl::string_view role, const plan::Port& port, InputView values);
absl::Status CheckView(absl::string_view role, const plan::Port& port, OutputView values);

// Host memory that a session's outputs pass through.
struct Staging {
  // Pins as much as pays for these outputs, or nothing where the device refuses.
  void Pin(Device& device, absl::Span<const plan::Port> outputs, int batch);

  std::shared_ptr<void> pinned;
  int64_t pinned_bytes = 0;
  std::vector<uint8_t> heap;  // For other outputs with gaps.
};

// The view has been checked.
// `may_defer` is for a buffer, and a caller that keeps the view until it has waited for the queue.
absl::Status UploadPort(const plan::Port& port, InputView values, Queue& queue, Memory& memory,
                        bool may_defer = false);
absl::Status DownloadPort(const plan::Port& port, const Memory& memory, Queue& queue,
                          OutputView values, Staging& staging);

struct PortUse {
  const plan::Port* port = nullptr;
  PortMemory* memory = nullptr;
  int64_t bytes = 0;
  bool is_output = false;
};

// Pairs the memories with their ports in `uses`. Fails, naming the port, unless all suit.
absl::Status MatchPorts(const Device& device, const plan::Variant& variant, const Ports& ports,
                        absl::Span<PortMemory* const> inputs, absl::Span<PortMemory* const> outputs,
                        int batch, std::vector<PortUse>& uses);

}  // namespace ingot::runtime

#endif  // INGOT_GPU_COMMON_RUNTIME_PORTS_H_
