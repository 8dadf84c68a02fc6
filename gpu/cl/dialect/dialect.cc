#include "gpu/cl/dialect/dialect.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/substitute.h"
#include "gpu/cl/dialect/sources.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/task/dialect.h"
#include "gpu/common/task/kernel.h"
#include "gpu/common/task/kernel_writer.h"
#include "gpu/common/task/subgroups.h"

namespace ingot::cl {
namespace {

bool IsHalf(const Resource& resource) { return resource.scalar == ScalarType::kFloat16; }

// In the order of ScalarType. An int64 is its two halves, as not every device has `long`.
constexpr const char* kStoredNames[] = {"float",  "ushort", "char", "uchar", "short",
                                        "ushort", "int",    "int2", "uchar"};

std::string StoredName(const Resource& buffer) {
  return kStoredNames[static_cast<int>(buffer.scalar)];
}

std::string ElementType(const Resource& buffer) {
  if (buffer.width == 1) return StoredName(buffer);
  return IsHalf(buffer) ? "uint2" : StoredName(buffer) + "4";
}

// From a stored scalar or vector to a computed one. Single halves take another way.
std::string Widened(ScalarType scalar, int width, const std::string& stored) {
  if (SizeOf(scalar) == 4) return stored;
  if (scalar == ScalarType::kFloat16) return absl::StrCat("UnpackHalves(", stored, ")");
  if (scalar == ScalarType::kInt64) return stored + ".x";
  const std::string value = absl::StrCat(width == 1 ? "INT(" : "convert_int4(", stored, ")");
  return scalar == ScalarType::kBool ? absl::StrCat("min(", value, ", 1)") : value;
}

std::string Narrowed(const Resource& buffer, absl::string_view value) {
  if (SizeOf(buffer.scalar) == 4) return std::string(value);
  if (IsHalf(buffer)) return absl::StrCat("PackHalves(", value, ")");
  if (buffer.scalar == ScalarType::kInt64) return absl::Substitute("(int2)($0, $0 >> 31)", value);
  return absl::StrCat("convert_", ElementType(buffer), "(", value, ")");
}

// Bytes are normalized, as in an app's pictures.
bool HasFloatTexels(const Resource& texture) {
  return IsFloat(texture.scalar) || texture.scalar == ScalarType::kUint8;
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

// How the entry point comes by the resources and parameters, and hands them on.
struct Interface {
  std::string entry_parameters;
  std::string entry_statements;
  std::string context;
  std::string passed_context;

  void AddEntryParameter(absl::string_view declaration) {
    absl::StrAppend(&entry_parameters, entry_parameters.empty() ? "" : ", ", declaration);
  }
  void AddToContext(absl::string_view type, absl::string_view name) {
    absl::StrAppend(&context, " ", type, " ", name, ",");
    absl::StrAppend(&passed_context, " ", name, ",");
  }

  void Add(const Resource& resource) {
    AddToContext(TypeOf(resource), resource.name);
    if (resource.kind == Resource::Kind::kLocalBuffer) {
      absl::SubstituteAndAppend(&entry_statements, "  local $0 $1[$2];\n", ElementType(resource),
                                resource.name, resource.count);
    } else if (resource.kind == Resource::Kind::kGlobalBuffer) {
      // An offset into the arena launches faster than a sub-buffer does.
      const bool is_alone = resource.access == Access::kRead || resource.access == Access::kWrite;
      AddEntryParameter(absl::Substitute("$0 char* $1$2_memory, ulong $2_offset",
                                         AddressSpace(resource), is_alone ? "restrict " : "",
                                         resource.name));
      absl::SubstituteAndAppend(&entry_statements, "  $0 $1 = ($0)($1_memory + $1_offset);\n",
                                TypeOf(resource), resource.name);
    } else {
      AddEntryParameter(absl::StrCat(TypeOf(resource), " ", resource.name));
    }
  }
};

// The kernel's functions and then `caller`. Macros keep their names apart from others in the
// program.
std::string Scoped(const Kernel& kernel, const Interface& interface, absl::string_view prefix,
                   absl::string_view caller) {
  auto macros = kernel.constants;
  for (const std::string& name : kernel.functions) macros[name] = absl::StrCat(prefix, "_", name);
  macros["CONTEXT"] = interface.context;
  macros["PASS_CONTEXT"] = interface.passed_context;

  std::string text;
  for (const auto& [name, value] : macros)
    absl::StrAppend(&text, "#define ", name, " ", value, "\n");
  absl::StrAppend(&text, kernel.code, caller);
  for (const auto& [name, value] : macros) absl::StrAppend(&text, "#undef ", name, "\n");
  return text;
}

// A function that runs one work-group's share of the link's tiles: see chain.cl.
std::string DefineLink(const Chain::Link& link, const Interface& launch, const std::string& name) {
  Kernel kernel = *link.kernel;
  kernel.constants["LINK_THREADS"] = absl::StrCat(kernel.threads);
  Interface interface;
  std::string statements;
  auto place = link.places.begin();
  int64_t local_offset = 0;
  for (const Resource& resource : kernel.resources) {
    interface.AddToContext(TypeOf(resource), resource.name);
    std::string address;
    if (resource.kind == Resource::Kind::kLocalBuffer) {
      address = absl::Substitute("(local char*)pool + CREW * $0 + $1", kernel.local_bytes(),
                                 local_offset);
      local_offset += resource.bytes();
    } else {
      address = absl::Substitute("(global char*)buffer_$0 + $1", place->buffer, place->offset);
      ++place;
    }
    absl::SubstituteAndAppend(&statements, "  $0 $1 = ($0)($2);\n", TypeOf(resource), resource.name,
                              address);
  }
  return Scoped(kernel, interface, name,
                absl::Substitute("FUNCTION void $0($1 local vec4* pool, int share) {\n$2"
                                 "  RUN_TILES($3, $4, $5)\n}\n",
                                 name, launch.context, statements, kernel.tiles, link.tiles_at_once,
                                 local_offset > 0 ? 1 : 0));
}

class OpenClDialect : public Dialect {
 public:
  // Every program pays a fixed price to build and to load, but only programs build in parallel.
  int kernels_per_program() const override { return 16; }

  std::string Prelude() const override { return sources::kPrelude; }

  std::string Define(const Kernel& kernel, absl::string_view entry) const override {
    Interface interface;
    for (const Resource& resource : kernel.resources) interface.Add(resource);
    for (int i = 0; i < kernel.parameters.size(); ++i) {
      interface.AddToContext("int", Parameter(i));
      interface.AddEntryParameter("int " + Parameter(i));
    }

    // The remainder changes nothing, but tells the compiler a thread number's range.
    const bool is_flat = kernel.groups[1] == 1;
    const std::string subgroup_size =
        kernel.Needs(kIntelRequiredSubgroupSize)
            ? absl::StrCat(", intel_reqd_sub_group_size(", kIntelSubgroupSize, ")")
            : "";
    return Scoped(
        kernel, interface, entry,
        absl::Substitute(
            "kernel __attribute__((reqd_work_group_size($0, 1, 1)$6))\nvoid $1($2) {\n$3"
            "  int tile = $4;\n  $5Main(PASS_CONTEXT tile, MODULO(get_local_id(0), $0));\n}\n",
            kernel.threads, entry, interface.entry_parameters, interface.entry_statements,
            is_flat ? "get_group_id(0)" : "get_group_id(1) * get_num_groups(0) + get_group_id(0)",
            is_flat ? "" : absl::StrCat("if (tile < ", kernel.tiles, ") "), subgroup_size));
  }

  std::optional<std::string> DefineChain(const Chain& chain, const GpuInfo& info,
                                         absl::string_view entry) const override {
    if (!info.extensions.contains(kInlinePtx)) return std::nullopt;
    Interface interface;
    for (int i = 0; i < chain.buffers.size(); ++i) {
      interface.Add({.access = chain.buffers[i], .name = absl::StrCat("buffer_", i)});
    }
    std::string text = absl::StrCat("#define GROUPS ", chain.groups, "\n#define LINKS ",
                                    chain.links.size(), "\n", sources::kChain);
    std::string body;
    int64_t local_bytes = sizeof(float[kLanes]);
    for (int i = 0; i < chain.links.size(); ++i) {
      const Chain::Link& link = chain.links[i];
      text += DefineLink(link, interface, absl::StrCat("link_", i));
      absl::SubstituteAndAppend(&body, "  RUN_LINK($0, link_$0($1 pool, ticket % GROUPS))\n", i,
                                interface.passed_context);
      local_bytes = std::max(local_bytes, link.kernel->local_bytes() * link.tiles_at_once);
    }
    absl::SubstituteAndAppend(
        &text,
        "kernel __attribute__((reqd_work_group_size($0, 1, 1)))\nvoid $1($2) {\n$3"
        "  local vec4 pool[$4];\n  BEGIN_CHAIN(buffer_0)\n$5}\n",
        chain.threads, entry, interface.entry_parameters, interface.entry_statements,
        local_bytes / sizeof(float[kLanes]), body);
    return text;
  }

  std::string Parameter(int index) const override { return absl::StrCat("p", index); }

  std::string Load(const Resource& buffer, absl::string_view element) const override {
    if (buffer.width == 1) return LoadScalar(buffer, element);
    return Widened(buffer.scalar, kLanes, absl::StrCat(buffer.name, "[", element, "]"));
  }

  std::string LoadScalar(const Resource& buffer, absl::string_view scalar) const override {
    const std::string space = AddressSpace(buffer);
    if (IsHalf(buffer))
      return absl::Substitute("vload_half($0, ($1 half*)$2)", scalar, space, buffer.name);
    return Widened(
        buffer.scalar, 1,
        absl::Substitute("(($0 $1*)$2)[$3]", space, StoredName(buffer), buffer.name, scalar));
  }

  std::string Store(const Resource& buffer, absl::string_view element,
                    absl::string_view value) const override {
    if (IsHalf(buffer) && buffer.width == 1) {
      return absl::Substitute("vstore_half_rte($0, $1, ($2 half*)$3)", value, element,
                              AddressSpace(buffer), buffer.name);
    }
    return absl::StrCat(buffer.name, "[", element, "] = ", Narrowed(buffer, value));
  }

  std::string LoadTexel(const Resource& texture, absl::string_view x,
                        absl::string_view y) const override {
    const std::string texel = absl::Substitute(
        "read_image$0($1, $2(int2)($3, $4))", HasFloatTexels(texture) ? "f" : "i", texture.name,
        texture.kind == Resource::Kind::kSampledTexture ? "texel_sampler, " : "", x, y);
    return texture.scalar == ScalarType::kUint8
               ? absl::StrCat("convert_int4(", texel, " * 255.0f + 0.5f)")
               : texel;
  }

  std::string StoreTexel(const Resource& texture, absl::string_view x, absl::string_view y,
                         absl::string_view value) const override {
    return absl::Substitute("write_image$0($1, (int2)($2, $3), $4)",
                            HasFloatTexels(texture) ? "f" : "i", texture.name, x, y,
                            texture.scalar == ScalarType::kUint8
                                ? absl::StrCat("convert_float4(", value, ") / 255.0f")
                                : value);
  }

  bool branches_around_loads() const override { return false; }
  bool has_pointers() const override { return true; }
};

}  // namespace

const Dialect& GetDialect() {
  static const auto* const dialect = new OpenClDialect;
  return *dialect;
}

}  // namespace ingot::cl
