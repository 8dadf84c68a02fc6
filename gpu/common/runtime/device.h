#ifndef INGOT_GPU_COMMON_RUNTIME_DEVICE_H_
#define INGOT_GPU_COMMON_RUNTIME_DEVICE_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/task/gpu_info.h"
#include "serialization/plan.h"

// What a backend implements. Objects are used only with the device that made them, which outlives
// them.
namespace ingot::runtime {

// Owns driver handles.
class DriverObject {
 public:
  DriverObject() = default;
  DriverObject(const DriverObject&) = delete;
  DriverObject& operator=(const DriverObject&) = delete;
  virtual ~DriverObject() = default;
};

class Memory : public DriverObject {};
class Program : public DriverObject {};

// A kernel with its arguments and grid. Its program and memories outlive it.
class Launch : public DriverObject {};

struct BoundMemory {
  plan::BindingKind kind = plan::BindingKind::kBuffer;
  const Memory* memory = nullptr;
  int64_t offset = 0;
  int64_t bytes = 0;
};

// What a backend allocates for an empty buffer, which drivers refuse.
inline constexpr int64_t kSmallestBufferBytes = 16;

absl::Status CheckWholeTexture(int64_t texture_bytes, int64_t offset, size_t bytes);

// Runs work in order. Use it from any thread, but from one at a time.
class Queue : public DriverObject {
 public:
  // Both return once the host's bytes are free. A texture moves whole, with an offset of 0.
  virtual absl::Status Upload(absl::Span<const uint8_t> bytes, Memory& memory, int64_t offset) = 0;
  virtual absl::Status Download(const Memory& memory, int64_t offset,
                                absl::Span<uint8_t> bytes) = 0;

  virtual absl::Status Dispatch(absl::Span<const Launch* const> launches) = 0;
  virtual absl::Status Wait() = 0;

  // Runs the launches and waits. Gives the seconds that each took on the device.
  virtual absl::StatusOr<std::vector<double>> Time(absl::Span<const Launch* const> launches) = 0;

 protected:
  // Time, for drivers without a usable clock. It includes the cost of a launch and a wait.
  absl::StatusOr<std::vector<double>> TimeOnHost(absl::Span<const Launch* const> launches);
};

// Thread-safe.
class Device : public DriverObject {
 public:
  virtual const GpuInfo& info() const = 0;
  virtual absl::StatusOr<std::unique_ptr<Queue>> NewQueue() = 0;

  // The contents are undefined: `memory.pieces` is not read.
  virtual absl::StatusOr<std::unique_ptr<Memory>> Allocate(const plan::Memory& memory) = 0;

  virtual absl::StatusOr<std::unique_ptr<Program>> Build(const std::string& source) = 0;
  virtual absl::StatusOr<std::unique_ptr<Program>> Load(absl::Span<const uint8_t> native) = 0;
  // Empty where the driver has no native format.
  virtual absl::StatusOr<SharedBytes> Export(const Program& program) = 0;

  // `memories` stand in for `dispatch.bindings`. Fails where the kernel cannot run with the
  // dispatch's group size.
  virtual absl::StatusOr<std::unique_ptr<Launch>> Bind(const Program& program,
                                                       const plan::Dispatch& dispatch,
                                                       absl::Span<const BoundMemory> memories,
                                                       int batch) = 0;

  // Where loading what Export gives would compile again: the same programs as machine code, which
  // Load may accept. No driver promises that, so test them first. Empty where there is no such
  // step.
  virtual std::vector<SharedBytes> Assemble(absl::Span<const SharedBytes> /*exported*/) {
    return {};
  }

  // How many threads it pays to call Build from. With 1, stay on the app's own thread.
  virtual int build_threads() const { return 1; }

  // Runs `work`, which uses at most build_threads() threads, and waits for it. Where entering
  // the driver has a cost, as making a context current does, its calls pay that once.
  virtual absl::Status Enter(absl::FunctionRef<absl::Status()> work) { return work(); }

  int programs_built() const { return programs_built_; }

 protected:
  void CountBuild() { ++programs_built_; }

 private:
  std::atomic<int> programs_built_ = 0;
};

}  // namespace ingot::runtime

#endif  // INGOT_GPU_COMMON_RUNTIME_DEVICE_H_
