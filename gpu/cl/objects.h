#ifndef INGOT_GPU_CL_OBJECTS_H_
#define INGOT_GPU_CL_OBJECTS_H_

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/cl/driver.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/runtime/device.h"
#include "gpu/common/task/gpu_info.h"
#include "serialization/plan.h"

// The owners of OpenCL's handles.
namespace ingot::cl {

struct Context {
  Owned<cl_context> handle;
  cl_device_id device = nullptr;
  GpuInfo info;
};

class Memory : public runtime::Memory {
 public:
  explicit Memory(Owned<cl_mem> handle) : handle_(std::move(handle)) {}

  cl_mem handle() const { return handle_.get(); }

  // Both block. `bytes` is not empty.
  virtual absl::Status Write(cl_command_queue queue, int64_t offset,
                             absl::Span<const uint8_t> bytes) = 0;
  virtual absl::Status Read(cl_command_queue queue, int64_t offset,
                            absl::Span<uint8_t> bytes) const = 0;

 private:
  Owned<cl_mem> handle_;
};

absl::StatusOr<std::unique_ptr<Memory>> NewBuffer(const Context& context,
                                                  const plan::Memory& memory);
absl::StatusOr<std::unique_ptr<Memory>> NewTexture(const Context& context,
                                                   const plan::Memory& memory);

class Program : public runtime::Program {
 public:
  static absl::StatusOr<std::unique_ptr<Program>> FromSource(const Context& context,
                                                             const std::string& source);
  static absl::StatusOr<std::unique_ptr<Program>> FromBinary(const Context& context,
                                                             absl::Span<const uint8_t> binary);

  cl_program handle() const { return handle_.get(); }
  absl::StatusOr<SharedBytes> Binary() const;

 private:
  absl::Status Build(const Context& context, const char* options);

  Owned<cl_program> handle_;
};

// Each has a kernel object of its own, so that a run sets no argument.
class Launch : public runtime::Launch {
 public:
  static absl::StatusOr<std::unique_ptr<Launch>> Create(
      const Context& context, const Program& program, const plan::Dispatch& dispatch,
      absl::Span<const runtime::BoundMemory> memories, int batch);

  cl_int Enqueue(cl_command_queue queue, cl_event* event) const {
    return clEnqueueNDRangeKernel(queue, kernel_.get(), 3, nullptr, global_size_.data(),
                                  local_size_.data(), 0, nullptr, event);
  }

 private:
  Owned<cl_kernel> kernel_;
  std::array<size_t, 3> global_size_ = {};
  std::array<size_t, 3> local_size_ = {};
};

}  // namespace ingot::cl

#endif  // INGOT_GPU_CL_OBJECTS_H_
