#include "gpu/cl/dialect/dialect.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/substitute.h"
#include "gpu/cl/dialect/sources.h"
#include "gpu/cl/nvidia/hopper.h"
#include "gpu/cl/nvidia/sources.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/target/extensions.h"
#include "gpu/common/task/dialect.h"
#include "gpu/common/task/kernel.h"
#include "gpu/common/task/kernel_writer.h"

namespace ingot::cl {
namespace {

// In the order of ScalarType. An int64 is its two halves, as not every device has `long`.
constexpr const char* kStoredNames[] = {"float",  "ushort", "char", "uchar", "short",
                                        "ushort", "int",    "int2", "uchar"};

std::string ParameterName(int index) { return absl::StrCat("p", index); }

std::string StoredName(const Resource& buffer) {
  return kStoredNames[static_cast<int>(buffer.scalar)];
}

std::string ElementType(const Resource& buffer) {
  if (buffer.width == 1) return StoredName(buffer);
  return buffer.is_half() ? "uint2" : StoredName(buffer) + "4";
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
  if (buffer.is_half()) return absl::StrCat("PackHalves(", value, ")");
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

  void Add(const Resource& resource, bool is_large = false) {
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
};

// The kernel's functions and then `caller`. Macros keep their names apart from others in the
// program.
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

// A function that runs one work-group's share of the link's tiles: see chain.cl.
std::string DefineLink(const Chain::Link& link, const std::string& name) {
  Kernel kernel = *link.kernel;
  kernel.constants["LINK_THREADS"] = absl::StrCat(kernel.threads);
  Interface interface;
  std::string parameters;
  std::string statements;
  int64_t local_offset = 0;
  for (const Resource& resource : kernel.resources) {
    interface.AddToContext(TypeOf(resource), resource.name);
    std::string address = resource.name + "_address";
    if (resource.kind == Resource::Kind::kLocalBuffer) {
      address = absl::Substitute("(local char*)pool + VIRTUAL_GROUP * $0 + $1",
                                 kernel.local_bytes(), local_offset);
      local_offset += resource.bytes();
    } else {
      absl::StrAppend(&parameters, "global char* ", address, ", ");
    }
    absl::SubstituteAndAppend(&statements, "  $0 $1 = ($0)($2);\n", TypeOf(resource), resource.name,
                              address);
  }
  std::string tiles = kernel.tiles_text;
  for (int i = 0; i < link.parameters.size(); ++i) {
    absl::StrAppend(&parameters, "int ", ParameterName(i), ", ");
    if (i < kernel.parameters.size()) {
      interface.AddToContext("int", ParameterName(i));
    } else {
      tiles = ParameterName(i);
    }
  }
  return Scoped(kernel, interface, name,
                absl::Substitute("FUNCTION void $0($1local vec4* pool, int share, int member) {\n$2"
                                 "  RUN_TILES($3, $4, $5)\n}\n",
                                 name, parameters, statements, tiles, link.tiles_at_once,
                                 local_offset > 0 ? 1 : 0));
}

// Runs any of these links, which differ only in their addresses and parameters.
std::string LinkCase(const Chain& chain, const std::vector<int>& links, const std::string& name) {
  const auto for_each_link = [&](absl::FunctionRef<std::string(int)> value) {
    std::string choice = value(links[0]);
    for (int i = 1; i < links.size(); ++i) {
      if (value(links[i]) == value(links[0])) continue;
      choice = absl::Substitute("link == $0 ? $1 : $2", links[i], value(links[i]), choice);
    }
    return choice;
  };
  const auto address = [](const Chain::Place& place) {
    return absl::Substitute("(global char*)buffer_$0 + $1", place.buffer, place.offset);
  };
  const auto next = [&](int link) { return chain.links[(link + 1) % chain.links.size()]; };

  std::string text;
  for (const int link : links) absl::StrAppend(&text, "  case ", link, ":\n");
  absl::SubstituteAndAppend(
      &text, "    Prefetch($0, $1, share, member);\n    $2(",
      for_each_link([&](int link) { return address(next(link).weights); }),
      for_each_link([&](int link) { return absl::StrCat(next(link).weight_bytes); }), name);
  for (int i = 0; i < chain.links[links[0]].places.size(); ++i) {
    text += for_each_link([&](int link) { return address(chain.links[link].places[i]); }) + ", ";
  }
  for (int i = 0; i < chain.links[links[0]].parameters.size(); ++i) {
    text +=
        for_each_link([&](int link) { return ParameterName(chain.links[link].parameters[i]); }) +
        ", ";
  }
  return text + "pool, share, member);\n    break;\n";
}

std::string ChainCode(const Chain& chain, absl::string_view entry) {
  std::map<std::string, std::vector<int>> equal_links;
  Resource pool = {.kind = Resource::Kind::kLocalBuffer, .count = 1, .name = "pool"};
  for (int i = 0; i < chain.links.size(); ++i) {
    const Chain::Link& link = chain.links[i];
    equal_links[DefineLink(link, "any")].push_back(i);
    pool.count = std::max<int64_t>(
        pool.count, link.kernel->local_bytes() * link.tiles_at_once / sizeof(float[kLanes]));
  }
  Interface interface;
  for (int i = 0; i < chain.buffers.size(); ++i) {
    interface.Add({.access = chain.buffers[i], .name = absl::StrCat("buffer_", i)});
  }
  for (int i = 0; i < chain.parameters.size(); ++i)
    interface.AddEntryParameter("int " + ParameterName(i));
  interface.Add(pool, chain.needs.contains(Ability::kLargeLocalMemory));

  std::string text =
      absl::Substitute("#define GROUPS $0\n#define GROUP_SIZE $1\n#define LINKS $2\n$3",
                       chain.groups, chain.threads, chain.links.size(), nvidia::sources::kChain);
  std::string cases;
  for (const auto& [definition, links] : equal_links) {
    const std::string name = absl::StrCat("link_", links[0]);
    text += DefineLink(chain.links[links[0]], name);
    cases += LinkCase(chain, links, name);
  }
  return absl::Substitute(
      "$0kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))\nvoid $1($2) {\n$3"
      "  FOR_EACH_TICKET(buffer_0) {\n$4  }\n}\n",
      text, entry, interface.entry_parameters, interface.entry_statements, cases);
}

class OpenClDialect : public Dialect {
 public:
  // Every program pays a fixed price to build and to load, but only programs build in parallel.
  int kernels_per_program() const override { return 16; }

  std::string Prelude() const override { return sources::kPrelude; }

  std::string Define(const Kernel& kernel, absl::string_view entry) const override {
    Interface interface;
    for (const Resource& resource : kernel.resources) {
      interface.Add(resource, kernel.Needs(Ability::kLargeLocalMemory));
    }
    for (int i = 0; i < kernel.parameters.size(); ++i) {
      interface.AddToContext("int", Parameter(i));
      interface.AddEntryParameter("int " + Parameter(i));
    }

    if (kernel.resident_groups > 0) {
      interface.entry_statements += nvidia::DeclareResidentGroups(kernel.resident_groups);
    }

    // The remainder changes nothing, but tells the compiler a thread number's range.
    const bool is_flat = kernel.groups[1] == 1;
    const std::string subgroup_size =
        kernel.Needs(Ability::kFixedSubgroups)
            ? absl::StrCat(", intel_reqd_sub_group_size(", kIntelSubgroupSize, ")")
            : "";
    return Scoped(
        kernel, interface, entry,
        absl::Substitute(
            "kernel __attribute__((reqd_work_group_size($0, 1, 1)$6))\nvoid $1($2) {\n$3"
            "  int tile = $4;\n  $5Main(PASS_CONTEXT tile, MODULO(get_local_id(0), $0));\n}\n",
            kernel.threads, entry, interface.entry_parameters, interface.entry_statements,
            is_flat ? "get_group_id(0)" : "get_group_id(1) * get_num_groups(0) + get_group_id(0)",
            is_flat ? "" : absl::StrCat("if (tile < ", kernel.tiles_text, ") "), subgroup_size));
  }

  std::string DefineChain(const Chain& chain, absl::string_view entry) const override {
    return ChainCode(chain, entry);
  }

  std::string Parameter(int index) const override { return ParameterName(index); }

  std::string Load(const Resource& buffer, absl::string_view element) const override {
    if (buffer.width == 1) return LoadScalar(buffer, element);
    return Widened(buffer.scalar, kLanes, ElementOf(buffer, element));
  }

  std::string LoadScalar(const Resource& buffer, absl::string_view scalar) const override {
    const std::string space = AddressSpace(buffer);
    if (buffer.is_half())
      return absl::Substitute("vload_half($0, ($1 half*)$2)", scalar, space, buffer.name);
    return Widened(
        buffer.scalar, 1,
        absl::Substitute("(($0 $1*)$2)[$3]", space, StoredName(buffer), buffer.name, scalar));
  }

  std::string Store(const Resource& buffer, absl::string_view element,
                    absl::string_view value) const override {
    if (buffer.is_half() && buffer.width == 1) {
      return absl::Substitute("vstore_half_rte($0, $1, ($2 half*)$3)", value, element,
                              AddressSpace(buffer), buffer.name);
    }
    return absl::StrCat(ElementOf(buffer, element), " = ", Narrowed(buffer, value));
  }

  std::string LoadTexel(const Resource& texture, absl::string_view x,
                        absl::string_view y) const override {
    const std::string texel = absl::Substitute(
        "read_image$0($1, $2TEXEL($3, $4))", HasFloatTexels(texture) ? "f" : "i", texture.name,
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
