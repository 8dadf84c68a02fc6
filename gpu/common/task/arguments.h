#ifndef INGOT_GPU_COMMON_TASK_ARGUMENTS_H_
#define INGOT_GPU_COMMON_TASK_ARGUMENTS_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/task/dialect.h"
#include "gpu/common/task/kernel.h"
#include "gpu/common/task/kernel_writer.h"
#include "gpu/common/task/object_descriptor.h"

namespace ingot {

// All that C++ gives a kernel's source.
class Arguments {
 public:
  // `args.name`: a parameter, unless it is fixed and parameters are inlined.
  void AddInt(const std::string& name, const Size& value) { ints_[name] = value; }
  void AddFloat(const std::string& name, float value) { floats_[name] = value; }

  // `NAME`: always known when the kernel is compiled.
  void AddConstant(const std::string& name, int64_t value);
  void AddConstant(const std::string& name, absl::string_view word);
  // `NAME`: a constant if it is fixed, and else a parameter.
  void AddSize(const std::string& name, const Size& value);
  // VECTOR, VECTOR_OF(x) and VECTOR_FROM(x, y, z, w), for kernels that take floats or integers.
  void SetElementType(ScalarType scalar);

  // `args.name.Selector(...)`
  template <typename Descriptor>
  void AddObject(const std::string& name, Descriptor descriptor) {
    objects_[name] = std::make_shared<const Descriptor>(std::move(descriptor));
  }

  // Replaces every `args.` in the parts of `source` that the constants switch on. The launch's size
  // is left for the caller to fill in.
  absl::StatusOr<Kernel> Resolve(absl::string_view source, const Dialect& dialect,
                                 bool inline_parameters) const;

 private:
  absl::StatusOr<std::string> ActiveLines(absl::string_view source) const;
  absl::StatusOr<std::string> Expand(absl::string_view text, KernelWriter& writer) const;
  absl::StatusOr<std::string> ExpandOne(absl::string_view& text, KernelWriter& writer) const;

  std::map<std::string, Size> ints_;
  std::map<std::string, Size> varying_;
  std::map<std::string, float> floats_;
  std::map<std::string, std::string> constants_;
  std::map<std::string, std::shared_ptr<const ObjectDescriptor>> objects_;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_ARGUMENTS_H_
