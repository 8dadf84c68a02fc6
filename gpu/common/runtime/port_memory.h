#ifndef INGOT_GPU_COMMON_RUNTIME_PORT_MEMORY_H_
#define INGOT_GPU_COMMON_RUNTIME_PORT_MEMORY_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/common/runtime/device.h"
#include "serialization/plan.h"

namespace ingot::runtime {

// Memory that stands in for an input's or output's own, and that runs on any queue may share. It
// remembers those that have not finished, so that later ones can follow them. Thread-safe. Its
// device outlives it.
class PortMemory {
 public:
  // What a run or a transfer does with the memory. Gaps between rows keep what they held.
  enum class Access { kRead, kWrite, kWriteAroundGaps };

  // Zeroed.
  static absl::StatusOr<std::unique_ptr<PortMemory>> Allocate(Device& device,
                                                              const plan::Memory& description);
  static absl::StatusOr<std::unique_ptr<PortMemory>> Import(Device& device,
                                                            const AppObject& object);
  ~PortMemory();

  const Device& device() const { return device_; }
  const Region& region() const { return region_; }
  bool Overlaps(const PortMemory& other, int64_t bytes, int64_t other_bytes) const;

  absl::Status Write(absl::Span<const uint8_t> bytes);
  absl::Status Read(absl::Span<uint8_t> bytes);

  // These surround a run on `queue` that uses the first `bytes`. Begin needs an End only if it
  // succeeds, and `NoteRun` follows that. A run that failed ends as a read.
  absl::Status Begin(Queue& queue, int64_t bytes, Access access);
  absl::Status End(Queue& queue, int64_t bytes, Access access);
  void NoteRun(const Queue& queue, std::shared_ptr<const Event> end, Access access);

 private:
  struct Run {
    const Queue* queue;  // Only compared.
    std::shared_ptr<const Event> end;
    bool writes;
  };

  PortMemory(Device& device, Region region, std::unique_ptr<Queue> transfers);

  absl::Status CheckTransfer(const void* data, size_t bytes) const;
  absl::Status WaitForRuns(Access access);

  Device& device_;
  Region region_;
  std::mutex mutex_;
  std::vector<Run> runs_;
  // A queue of its own lets a transfer overlap the runs that use other memories.
  std::unique_ptr<Queue> transfers_;
};

}  // namespace ingot::runtime

#endif  // INGOT_GPU_COMMON_RUNTIME_PORT_MEMORY_H_
