#ifndef INGOT_GPU_COMMON_TASK_OBJECT_DESCRIPTOR_H_
#define INGOT_GPU_COMMON_TASK_OBJECT_DESCRIPTOR_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/task/kernel_writer.h"

namespace ingot {

// `args.object.name(arguments)` in a kernel's source.
struct Selector {
  std::string object;
  std::string name;
  std::vector<std::string> arguments;

  absl::Status Expect(size_t count) const {
    if (arguments.size() == count) return absl::OkStatus();
    return absl::InternalError(absl::StrCat("args.", object, ".", name, " takes ", count,
                                            " arguments, not ", arguments.size()));
  }
  absl::Status Unknown() const {
    return absl::InternalError(absl::StrCat("args.", object, " has no selector ", name));
  }
};

// Something that a kernel reaches through selectors. It knows no API.
class ObjectDescriptor {
 public:
  virtual ~ObjectDescriptor() = default;

  // Gives the selector's code, and tells `writer` which GPU resources that needs.
  virtual absl::StatusOr<std::string> Select(const Selector& selector,
                                             KernelWriter& writer) const = 0;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_OBJECT_DESCRIPTOR_H_
