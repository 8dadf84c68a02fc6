#include "gpu/cl/dialect/dialect.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/substitute.h"
#include "gpu/cl/dialect/interface.h"
#include "gpu/cl/dialect/sources.h"
#include "gpu/cl/nvidia/chain.h"
#include "gpu/cl/nvidia/hopper.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/target/extensions.h"
#include "gpu/common/task/dialect.h"
#include "gpu/common/task/kernel.h"
#include "gpu/common/task/kernel_writer.h"
#include "gpu/common/task/words.h"

namespace ingot::cl {
namespace {

// From a stored scalar or vector to a computed one. Single halves take another way.
std::string Widened(ScalarType scalar, int width, const std::string& stored) {
  if (SizeOf(scalar) == 4) return stored;
  if (scalar == ScalarType::kFloat16) return absl::StrCat("UnpackHalves(", stored, ")");
  if (scalar == ScalarType::kInt64) return stored + ".x";
  if (scalar == ScalarType::kUint8 && width == kLanes) return Unpacked(stored);
  const std::string value = absl::StrCat(width == 1 ? "INT(" : "convert_int4(", stored, ")");
  return scalar == ScalarType::kBool ? absl::StrCat("min(", value, ", 1)") : value;
}

std::string Narrowed(const Resource& buffer, absl::string_view value) {
  if (SizeOf(buffer.scalar) == 4) return std::string(value);
  if (buffer.is_half()) return absl::StrCat("PackHalves(", value, ")");
  if (buffer.scalar == ScalarType::kInt64) return absl::Substitute("(int2)($0, $0 >> 31)", value);
  if (HoldsWords(buffer)) return Packed(value);
  return absl::StrCat("convert_", ElementType(buffer), "(", value, ")");
}

// Bytes are normalized, as in an app's pictures.
bool HasFloatTexels(const Resource& texture) {
  return IsFloat(texture.scalar) || texture.scalar == ScalarType::kUint8;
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
    return nvidia::DefineChain(chain, entry);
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
