#ifndef INGOT_GPU_COMMON_TASK_KERNEL_WRITER_H_
#define INGOT_GPU_COMMON_TASK_KERNEL_WRITER_H_

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/task/dialect.h"
#include "gpu/common/task/index.h"
#include "gpu/common/task/kernel.h"

namespace ingot {

// The kernel language's names for the type in which `scalar` is computed.
std::string ScalarName(ScalarType scalar);   // float or int
std::string VectorName(ScalarType scalar);   // vec4 or ivec4
std::string VectorMaker(ScalarType scalar);  // VEC4 or IVEC4

// `buffer[index]`, in its stored type.
std::string ElementOf(const Resource& buffer, absl::string_view index);

// Integers saturate at the limits of int32.
std::string LiteralText(ScalarType scalar, double value);

// Collects the resources, parameters and functions that a kernel's selectors turn out to need.
// Names depend only on the order of requests, so equal tasks get equal text and share a program.
class KernelWriter {
 public:
  KernelWriter(const Dialect& dialect, bool inline_parameters)
      : dialect_(dialect), inline_parameters_(inline_parameters) {}

  const Dialect& dialect() const { return dialect_; }

  // Gives the resource with its name. Asking again for the same one declares nothing.
  Resource Require(Resource resource);

  void Need(Ability ability) { kernel_.needs.insert(ability); }

  // Marks the kernel if it cannot count this far. Int and Text do so themselves.
  void CheckRange(const Index& index) { kernel_.overflows |= !index.FitsInt32(); }

  // A literal or a parameter; always the latter for a size that varies.
  std::string Int(const Size& value);
  std::string Float(float value);
  std::string Text(const Index& index);

  // Defines a function, once, and gives its name.
  std::string Function(absl::string_view result, absl::string_view parameters,
                       absl::string_view body);
  // Adds source, once, that later functions may call.
  void Include(absl::string_view source);

  Kernel Finish() && { return std::move(kernel_); }

 private:
  std::string AddParameter(const Size& value, bool is_learned);

  const Dialect& dialect_;
  bool inline_parameters_;
  Kernel kernel_;
  std::map<std::string, std::string> ints_;  // By their keys.
  std::map<std::string, std::string> definitions_;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_KERNEL_WRITER_H_
