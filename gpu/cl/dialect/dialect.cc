#include "gpu/cl/dialect/dialect.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/substitute.h"
#include "gpu/cl/dialect/sources.h"
#include "gpu/cl/nvidia/hopper.h"
#include "gpu/cl/nvidia/sources.h"
#include "gpu/common/base/arithmetic.h"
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

constexpr int64_t kPoolAlignment = 2048;
constexpr int64_t kLargestTable = 24 << 10;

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

// From a stored scalar or vector to a computed one. Single halves take another way.
std::string Widened(ScalarType scalar, int width, const std::string& stored) {
  if (SizeOf(scalar) == 4) return stored;
  if (scalar == ScalarType::kFloat16) return absl::StrCat("UnpackHalves(", stored, ")");
  if (scalar == ScalarType::kInt64) return stored + ".x";
  if (scalar == ScalarType::kUint8 && width == kLanes)
    return absl::StrCat("UnpackWord(", stored, ")");
  const std::string value = absl::StrCat(width == 1 ? "INT(" : "convert_int4(", stored, ")");
  return scalar == ScalarType::kBool ? absl::StrCat("min(", value, ", 1)") : value;
}

std::string Narrowed(const Resource& buffer, absl::string_view value) {
  if (SizeOf(buffer.scalar) == 4) return std::string(value);
  if (buffer.is_half()) return absl::StrCat("PackHalves(", value, ")");
  if (buffer.scalar == ScalarType::kInt64) return absl::Substitute("(int2)($0, $0 >> 31)", value);
  if (HoldsWords(buffer)) return absl::StrCat("PackWord(", value, ")");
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
  interface.AddToContext("Turn*", "turn");
  std::string parameters = "Turn* turn, ";
  std::string statements = absl::StrContains(kernel.code, "AWAIT_INPUTS") ? "" : "  Await(turn);\n";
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

// The operands in which equal stages differ. Choosing among many takes longer than a short stage,
// so they lie in a table in local memory, which starts with where each stage's row is.
class Operands {
 public:
  // A place, or with kNoBuffer a number.
  using Value = Chain::Place;
  static constexpr int kNoBuffer = -1;

  Operands(const Chain& chain, int64_t room) : chain_(chain), room_(room / 8) {}

  // Starts with the operands of these stages.
  void Begin(const std::vector<int>& stages) {
    stages_ = stages;
    columns_ = 0;
  }

  std::string Choice(absl::FunctionRef<Value(const Chain::Stage&)> value) {
    const auto text = [&](int stage) {
      const auto [buffer, offset] = value(chain_.stages[stage]);
      return buffer == kNoBuffer ? absl::StrCat(offset)
                                 : absl::Substitute("(global char*)buffer_$0 + $1", buffer, offset);
    };
    const auto others =
        std::ranges::count_if(stages_, [&](int stage) { return text(stage) != text(stages_[0]); });
    const auto size =
        std::ssize(chain_.stages) + chain_.buffers.size() + 1 + entries_ + stages_.size();
    if (others <= kMostSelects || size > room_) return Selected(text);
    for (const int stage : stages_) rows_[stage].push_back(value(chain_.stages[stage]));
    entries_ += std::ssize(stages_);
    return absl::Substitute("($0)table[(int)table[stage] + $1]",
                            rows_[stages_[0]].back().buffer == kNoBuffer ? "int" : "global char*",
                            columns_++);
  }

  std::string Selected(absl::FunctionRef<std::string(int)> text) const {
    std::string choice = text(stages_[0]);
    for (const int stage : stages_) {
      if (text(stage) != text(stages_[0]))
        choice = absl::Substitute("stage == $0 ? $1 : $2", stage, text(stage), choice);
    }
    return choice;
  }

  // What comes before the kernel.
  std::string Definitions() const {
    if (rows_.empty()) return "";
    std::string starts;
    std::string rows;
    size_t next = chain_.stages.size();
    for (int stage = 0; stage < chain_.stages.size(); ++stage) {
      absl::StrAppend(&starts, "0, ", next, ", ");
      if (!rows_.contains(stage)) continue;
      for (const auto [buffer, offset] : rows_.at(stage))
        absl::StrAppend(&rows, buffer + 1, ", ", offset, "u, ");
      rows += "\n";
      next += rows_.at(stage).size();
    }
    return absl::StrCat("constant uint places[] = {", starts, "\n", rows, "};\n");
  }

  // What starts it.
  std::string Statements() const {
    if (rows_.empty()) return "";
    std::string bases = "bases[0] = 0;";
    for (int i = 0; i < chain_.buffers.size(); ++i)
      absl::SubstituteAndAppend(&bases, " bases[$0] = (ulong)buffer_$1;", i + 1, i);
    return absl::Substitute(
        "  local ulong bases[$0], table[$1];\n  if (get_local_id(0) == 0) { $2 }\n"
        "  FILL_TABLE(table, places, $1, bases)\n",
        chain_.buffers.size() + 1, chain_.stages.size() + entries_, bases);
  }

 private:
  static constexpr int kMostSelects = 5;

  const Chain& chain_;
  int64_t room_;  // In entries.
  std::vector<int> stages_;
  int columns_ = 0;
  int64_t entries_ = 0;
  std::map<int, std::vector<Value>> rows_;
};

// Runs any of these stages, whose links differ only in their addresses and parameters.
std::string StageCase(const Chain& chain, const std::vector<int>& stages,
                      const std::vector<std::string>& names, Operands& operands) {
  using Stage = const Chain::Stage&;
  const auto number = [](int64_t n) { return Operands::Value{Operands::kNoBuffer, n}; };
  operands.Begin(stages);
  std::string text;
  for (const int stage : stages) absl::StrAppend(&text, "  case ", stage, ":\n");
  const std::string bytes =
      operands.Choice([&](Stage stage) { return number(stage.prefetch_bytes); });
  if (bytes != "0") {
    absl::SubstituteAndAppend(&text, "    Prefetch($0, $1, share, member);\n",
                              operands.Choice([&](Stage stage) { return stage.prefetch; }), bytes);
  }
  bool uses_pool = false;
  for (int i = 0; i < names.size(); ++i) {
    const Chain::Link& link = chain.stages[stages[0]].links[i];
    if (link.kernel->local_bytes() > 0 && std::exchange(uses_pool, true)) text += "    MEET();\n";
    absl::StrAppend(&text, "    ", names[i], "(turn, ");
    for (int k = 0; k < link.places.size(); ++k)
      text += operands.Choice([&](Stage stage) { return stage.links[i].places[k]; }) + ", ";
    for (int k = 0; k < link.parameters.size(); ++k) {
      text += operands.Selected([&](int stage) {
        return ParameterName(chain.stages[stage].links[i].parameters[k]);
      }) + ", ";
    }
    absl::SubstituteAndAppend(
        &text, "pool, MODULO(share + ($0), GROUPS), member);\n", operands.Choice([&](Stage stage) {
          return number((chain.groups - stage.links[i].first_share) % chain.groups);
        }));
  }
  return text + "    break;\n";
}

std::string ChainCode(const Chain& chain, absl::string_view entry) {
  const bool is_hopper = chain.needs.contains(Ability::kLargeLocalMemory);
  std::string text =
      absl::Substitute("#define GROUPS $0\n#define GROUP_SIZE $1\n#define CHAIN_STAGES $2\n$3",
                       chain.groups, chain.threads, chain.stages.size(), nvidia::sources::kChain);
  std::map<std::string, std::string> link_names;
  std::map<std::vector<std::string>, std::vector<int>> equal_stages;
  Resource pool = {.kind = Resource::Kind::kLocalBuffer, .count = 1, .name = "pool"};
  for (int stage = 0; stage < chain.stages.size(); ++stage) {
    std::vector<std::string> names;
    for (const Chain::Link& link : chain.stages[stage].links) {
      const auto [known, is_new] =
          link_names.emplace(DefineLink(link, "any"), absl::StrCat("link_", link_names.size()));
      if (is_new) text += DefineLink(link, known->second);
      names.push_back(known->second);
      pool.count = std::max<int64_t>(
          pool.count, DivideRoundUp(link.kernel->local_bytes() * link.tiles_at_once, int64_t{16}));
    }
    equal_stages[names].push_back(stage);
  }
  Interface interface;
  for (int i = 0; i < chain.buffers.size(); ++i) {
    interface.Add({.access = chain.buffers[i], .name = absl::StrCat("buffer_", i)});
  }
  for (int i = 0; i < chain.parameters.size(); ++i)
    interface.AddEntryParameter("int " + ParameterName(i));
  interface.Add(pool, is_hopper);

  Operands operands(chain,
                    std::min(chain.local_bytes - pool.bytes() - kPoolAlignment, kLargestTable));
  std::string cases;
  for (const auto& [names, stages] : equal_stages)
    cases += StageCase(chain, stages, names, operands);
  return absl::Substitute(
      "$0$1kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))\nvoid $2($3) {\n$4$5"
      "  FOR_EACH_TICKET(((global char*)buffer_0 + $6)) {\n$7  }\n}\n",
      text, operands.Definitions(), entry, interface.entry_parameters, interface.entry_statements,
      operands.Statements(), chain.counter, cases);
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
