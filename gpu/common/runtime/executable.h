#ifndef INGOT_GPU_COMMON_RUNTIME_EXECUTABLE_H_
#define INGOT_GPU_COMMON_RUNTIME_EXECUTABLE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gpu/common/runtime/device.h"
#include "serialization/plan.h"

namespace ingot::runtime {

// What lies on a device, by the numbers that a variant gives its programs and memories. Entries may
// be null or missing.
struct Resident {
  std::vector<std::shared_ptr<const Program>> programs;
  std::vector<std::shared_ptr<Memory>> weights;
  std::vector<Resident> functions;
};

// A variant's programs and weights on a device, which outlives it. An Executor runs it. Immutable
// and thread-safe.
class Executable {
 public:
  // Builds a program from its source where it has no native code, or the driver rejects that. The
  // variant is valid, as plan::Validate has it, and the device meets its needs. What is `resident`
  // already is shared instead. It checks the unchecked blobs: code before the driver sees it, and
  // weights on their way.
  static absl::StatusOr<std::shared_ptr<const Executable>> Load(Device& device,
                                                                plan::Variant variant,
                                                                Resident resident = {});

  Device& device() const { return device_; }
  // Its programs keep only the native code that the driver accepted.
  const plan::Variant& variant() const { return variant_; }
  const Program& program(int index) const { return *resident_.programs[index]; }
  Memory* shared_memory(int index) const { return resident_.weights[index].get(); }  // Or null.

  // One for each of variant().functions.
  const std::vector<std::shared_ptr<const Executable>>& functions() const { return functions_; }

  const Resident& resident() const { return resident_; }
  // These two count its functions' too.
  int64_t weight_bytes() const;
  int programs_built() const;

 private:
  Executable(Device& device, plan::Variant variant, Resident resident);

  absl::Status LoadProgram(int index);
  absl::Status LoadFunctions();

  Device& device_;
  plan::Variant variant_;
  Resident resident_;
  std::vector<std::shared_ptr<const Executable>> functions_;
};

// Fails, saying how much is needed and how much there is, unless the weights and one session fit.
absl::Status CheckMemory(const GpuInfo& gpu, const plan::Variant& variant, int batch);

// Allocates one of the variant's memories. Where the driver runs out, the error says the same.
absl::StatusOr<std::unique_ptr<Memory>> AllocateFor(Device& device, const plan::Variant& variant,
                                                    int batch, const plan::Memory& memory);

}  // namespace ingot::runtime

#endif  // INGOT_GPU_COMMON_RUNTIME_EXECUTABLE_H_
