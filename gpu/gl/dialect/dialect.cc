#include "gpu/gl/dialect/dialect.h"

#include <cstdint>
#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/substitute.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/task/dialect.h"
#include "gpu/common/task/kernel.h"
#include "gpu/common/task/kernel_writer.h"
#include "gpu/gl/dialect/sources.h"

namespace ingot::gl {
namespace {

bool IsHalf(const Resource& resource) { return resource.scalar == ScalarType::kFloat16; }

std::string ElementType(const Resource& buffer) {
  if (IsHalf(buffer)) return "uvec2";
  return buffer.width == 1 ? ScalarName(buffer.scalar) : VectorName(buffer.scalar);
}

std::string Qualifiers(Access access) {
  const bool is_alone = access == Access::kRead || access == Access::kWrite;
  return absl::StrCat(is_alone ? "restrict " : "", Writes(access) ? "writeonly" : "readonly");
}

std::string Declare(const Resource& resource, int binding) {
  const absl::string_view integer = IsFloat(resource.scalar) ? "" : "i";
  switch (resource.kind) {
    case Resource::Kind::kGlobalBuffer:
      return absl::Substitute("layout(std430, binding = $0) $1 buffer $2_block { $3 $2[]; };\n",
                              binding, Qualifiers(resource.access), resource.name,
                              ElementType(resource));
    case Resource::Kind::kConstantBuffer:
      return absl::Substitute("layout(std140, binding = $0) uniform $1_block { $2 $1[$3]; };\n",
                              binding, resource.name, ElementType(resource), resource.count);
    case Resource::Kind::kLocalBuffer:
      return absl::Substitute("shared $0 $1[$2];\n", ElementType(resource), resource.name,
                              resource.count);
    case Resource::Kind::kImage:
      return absl::Substitute("layout(rgba$0$1, binding = $2) $3 uniform highp $4image2D $5;\n",
                              SizeOf(resource.scalar) * 8, integer.empty() ? "f" : "i", binding,
                              Qualifiers(resource.access), integer, resource.name);
    case Resource::Kind::kSampledTexture:
      break;
  }
  return absl::Substitute("layout(binding = $0) uniform highp $1sampler2D $2;\n", binding, integer,
                          resource.name);
}

class GlslDialect : public Dialect {
 public:
  int kernels_per_program() const override { return 1; }

  std::string Prelude() const override { return sources::kPrelude; }

  std::string Define(const Kernel& kernel, absl::string_view /*entry*/) const override {
    std::string text = absl::StrCat("layout(local_size_x = ", kernel.threads, ") in;\n");
    for (const auto& [name, value] : kernel.constants) {
      absl::StrAppend(&text, "#define ", name, " ", value, "\n");
    }
    std::map<Resource::Kind, int> bindings;
    for (const Resource& resource : kernel.resources) {
      text += Declare(resource, bindings[resource.kind]++);
    }
    if (!kernel.parameters.empty()) {
      absl::StrAppend(&text, "layout(location = 0) uniform ivec4 parameters[",
                      DivideRoundUp(static_cast<int64_t>(kernel.parameters.size()), 4), "];\n");
    }
    absl::SubstituteAndAppend(
        &text,
        "$0void main() {\n  int tile = int($1);\n  $2Main(tile, int(gl_LocalInvocationID.x));\n}\n",
        kernel.code,
        kernel.groups[1] == 1 ? "gl_WorkGroupID.x"
                              : "gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x",
        kernel.groups[1] == 1 ? "" : absl::StrCat("if (tile < ", kernel.tiles, ") "));
    return text;
  }

  std::string Parameter(int index) const override {
    return absl::Substitute("parameters[$0].$1", index / 4, "xyzw"[index % 4]);
  }

  std::string Load(const Resource& buffer, absl::string_view element) const override {
    return absl::Substitute(IsHalf(buffer) ? "UnpackHalves($0[$1])" : "$0[$1]", buffer.name,
                            element);
  }

  std::string LoadScalar(const Resource& buffer, absl::string_view scalar) const override {
    if (buffer.width == 1) return Load(buffer, scalar);
    return absl::StrCat("LaneAt(", Load(buffer, absl::StrCat("(", scalar, ") >> 2")), ", ", scalar,
                        ")");
  }

  std::string Store(const Resource& buffer, absl::string_view element,
                    absl::string_view value) const override {
    return absl::Substitute(IsHalf(buffer) ? "$0[$1] = PackHalves($2)" : "$0[$1] = $2", buffer.name,
                            element, value);
  }

  std::string LoadTexel(const Resource& texture, absl::string_view x,
                        absl::string_view y) const override {
    return absl::Substitute(texture.kind == Resource::Kind::kImage
                                ? "imageLoad($0, ivec2($1, $2))"
                                : "texelFetch($0, ivec2($1, $2), 0)",
                            texture.name, x, y);
  }

  std::string StoreTexel(const Resource& texture, absl::string_view x, absl::string_view y,
                         absl::string_view value) const override {
    return absl::Substitute("imageStore($0, ivec2($1, $2), $3)", texture.name, x, y, value);
  }

  bool branches_around_loads() const override { return true; }
  bool has_pointers() const override { return false; }
};

}  // namespace

const Dialect& GetDialect() {
  static const auto* const dialect = new GlslDialect;
  return *dialect;
}

}  // namespace ingot::gl
