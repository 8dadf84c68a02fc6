#ifndef INGOT_GPU_COMMON_TASK_BUFFER_DESCRIPTOR_H_
#define INGOT_GPU_COMMON_TASK_BUFFER_DESCRIPTOR_H_

#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/task/kernel.h"
#include "gpu/common/task/kernel_writer.h"
#include "gpu/common/task/object_descriptor.h"

namespace ingot {

enum class MemorySpace { kGlobal, kConstant, kLocal };

// An array of scalars or vectors. Its selectors:
//   Read(element)   ReadScalar(scalar)   Write(value, element)   GetPtr(element)
// Scratch of int32 scalars also has Add(value, element) and Exchange(value, element). They are
// atomic, and give what was there.
class BufferDescriptor : public ObjectDescriptor {
 public:
  BufferDescriptor(MemorySpace space, Access access, ScalarType scalar, int width, int64_t count,
                   Contents contents = {});

  // Vectors that a work-group shares, as they are computed.
  static BufferDescriptor Local(ScalarType scalar, int64_t count) {
    return {MemorySpace::kLocal, Access::kWrite, ComputedType(scalar), kLanes, count};
  }

  absl::StatusOr<std::string> Select(const Selector& selector, KernelWriter& writer) const override;

 private:
  Resource resource_;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_BUFFER_DESCRIPTOR_H_
