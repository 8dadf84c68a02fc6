#ifndef INGOT_GPU_COMMON_TASK_DIALECT_H_
#define INGOT_GPU_COMMON_TASK_DIALECT_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/task/kernel.h"

namespace ingot {

// How one API spells a kernel. docs/kernels.md lists what a prelude supplies.
class Dialect {
 public:
  virtual ~Dialect() = default;

  // A program is the prelude, then up to this many definitions.
  virtual int kernels_per_program() const = 0;
  virtual std::string Prelude() const = 0;
  virtual std::string Define(const Kernel& kernel, absl::string_view entry) const = 0;

  // Only for a target with Ability::kGroupsWait. A dialect that serves none leaves this as it is.
  virtual std::string DefineChain(const Chain& /*chain*/, absl::string_view /*entry*/) const {
    return "#error This API cannot chain kernels.";
  }

  // A program's binary form, for an API whose drivers take no text; else empty. Thread-safe.
  virtual absl::StatusOr<SharedBytes> Translate(const std::string& /*program*/) const {
    return SharedBytes();
  }

  virtual std::string Parameter(int index) const = 0;

  // These give expressions. Values are float32 or int32, whatever the resource stores.
  virtual std::string Load(const Resource& buffer, absl::string_view element) const = 0;
  virtual std::string LoadScalar(const Resource& buffer, absl::string_view scalar) const = 0;
  virtual std::string Store(const Resource& buffer, absl::string_view element,
                            absl::string_view value) const = 0;
  virtual std::string LoadTexel(const Resource& texture, absl::string_view x,
                                absl::string_view y) const = 0;
  virtual std::string StoreTexel(const Resource& texture, absl::string_view x, absl::string_view y,
                                 absl::string_view value) const = 0;

  // Whether a load behind a condition becomes a branch, which waits for it before starting the
  // next. The prelude then has ZeroUnless(condition, value).
  virtual bool branches_around_loads() const = 0;

  // Whether a buffer's name is also a pointer to its elements.
  virtual bool has_pointers() const = 0;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_DIALECT_H_
