#include "gpu/cl/dialect/interface.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/substitute.h"
#include "gpu/cl/nvidia/hopper.h"
#include "gpu/cl/nvidia/sources.h"

namespace ingot::cl {
namespace {

// In the order of ScalarType. An int64 is its two halves, as not every device has `long`.
constexpr const char* kStoredNames[] = {"float",  "ushort", "char", "uchar", "short",
                                        "ushort", "int",    "int2", "uchar"};

}  // namespace

std::string ParameterName(int index) { return absl::StrCat("p", index); }

std::string StoredName(const Resource& buffer) {
  return kStoredNames[static_cast<int>(buffer.scalar)];
}

bool HoldsWords(const Resource& buffer) {
  return buffer.scalar == ScalarType::kUint8 && buffer.width == kLanes;
}

std::string ElementType(const Resource& buffer) {
  if (buffer.width == 1) return StoredName(buffer);
  if (HoldsWords(buffer)) return "int";
  return buffer.is_half() ? "uint2" : StoredName(buffer) + "4";
}

std::string AddressSpace(const Resource& buffer) {
  if (buffer.kind == Resource::Kind::kLocalBuffer) return "local";
  if (buffer.kind == Resource::Kind::kConstantBuffer) return "constant";
  return Writes(buffer.access) ? "global" : "global const";
}

std::string TypeOf(const Resource& resource) {
  if (resource.kind == Resource::Kind::kImage || resource.kind == Resource::Kind::kSampledTexture) {
    return Writes(resource.access) ? "write_only image2d_t" : "read_only image2d_t";
  }
  return absl::StrCat(AddressSpace(resource), " ", ElementType(resource), "*");
}

void Interface::AddEntryParameter(absl::string_view declaration) {
  absl::StrAppend(&entry_parameters, entry_parameters.empty() ? "" : ", ", declaration);
}

void Interface::AddToContext(absl::string_view type, absl::string_view name) {
  absl::StrAppend(&context, " ", type, " ", name, ",");
  absl::StrAppend(&passed_context, " ", name, ",");
}

void Interface::Add(const Resource& resource, bool is_large) {
  AddToContext(TypeOf(resource), resource.name);
  if (resource.kind == Resource::Kind::kLocalBuffer) {
    entry_statements +=
        is_large ? nvidia::DeclareLargeLocal(TypeOf(resource), resource.name, resource.bytes())
                 : absl::Substitute("  local $0 $1[$2];\n", ElementType(resource), resource.name,
                                    resource.count);
  } else if (resource.kind == Resource::Kind::kGlobalBuffer) {
    // An offset into the arena launches faster than a sub-buffer does.
    AddEntryParameter(
        absl::Substitute("$0 char* $1$2_memory, ulong $2_offset", AddressSpace(resource),
                         IsAliased(resource.access) ? "" : "restrict ", resource.name));
    absl::SubstituteAndAppend(&entry_statements, "  $0 $1 = ($0)($1_memory + $1_offset);\n",
                              TypeOf(resource), resource.name);
  } else {
    AddEntryParameter(absl::StrCat(TypeOf(resource), " ", resource.name));
  }
}

std::string Scoped(const Kernel& kernel, const Interface& interface, absl::string_view prefix,
                   absl::string_view caller) {
  auto macros = kernel.constants;
  for (const std::string& name : kernel.functions) macros[name] = absl::StrCat(prefix, "_", name);
  if (kernel.Needs(Ability::kAsyncMatrixUnits))
    macros["ON_HOPPER"] = absl::StrCat("\"", nvidia::kHopperCover, "\"");
  macros["CONTEXT"] = interface.context;
  macros["PASS_CONTEXT"] = interface.passed_context;

  std::string text = kernel.Needs(Ability::kSubgroupShuffles) ? nvidia::sources::kShuffle : "";
  for (const auto& [name, value] : macros)
    absl::StrAppend(&text, "#define ", name, " ", value, "\n");
  absl::StrAppend(&text, kernel.code, caller);
  for (const auto& [name, value] : macros) absl::StrAppend(&text, "#undef ", name, "\n");
  return text;
}

}  // namespace ingot::cl
