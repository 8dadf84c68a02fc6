#ifndef INGOT_GPU_CL_DIALECT_INTERFACE_H_
#define INGOT_GPU_CL_DIALECT_INTERFACE_H_

#include <string>

#include "absl/strings/string_view.h"
#include "gpu/common/task/kernel.h"

// How OpenCL C declares what a kernel uses.
namespace ingot::cl {

std::string ParameterName(int index);
std::string StoredName(const Resource& buffer);  // Of one scalar.
bool HoldsWords(const Resource& buffer);         // Of four bytes each.
std::string ElementType(const Resource& buffer);
std::string AddressSpace(const Resource& buffer);
std::string TypeOf(const Resource& resource);

// How the entry point comes by the resources and parameters, and hands them on.
struct Interface {
  std::string entry_parameters;
  std::string entry_statements;
  std::string context;
  std::string passed_context;

  void AddEntryParameter(absl::string_view declaration);
  void AddToContext(absl::string_view type, absl::string_view name);
  void Add(const Resource& resource, bool is_large = false);
};

// The kernel's functions and then `caller`. Macros keep their names apart from others in the
// program.
std::string Scoped(const Kernel& kernel, const Interface& interface, absl::string_view prefix,
                   absl::string_view caller);

}  // namespace ingot::cl

#endif  // INGOT_GPU_CL_DIALECT_INTERFACE_H_
