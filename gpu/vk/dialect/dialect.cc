#include "gpu/vk/dialect/dialect.h"

#include <algorithm>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/task/kernel.h"
#include "gpu/glsl/dialect.h"
#include "gpu/vk/dialect/spirv.h"

namespace ingot::vk {
namespace {

// The 128 bytes of push constants that every device has.
constexpr int kMostPushedVectors = 8;

class VulkanDialect : public glsl::GlslDialect {
 public:
  std::string Prelude() const override { return "#version 450\n"; }

  absl::StatusOr<SharedBytes> Translate(const std::string& program) const override {
    return CompileToSpirv(program);
  }

 private:
  // SPIR-V that names a feature is refused by a device without it.
  std::string Features(const Kernel& kernel) const override {
    return absl::StrCat("#define HAS_UNROLLING\n",
                        kernel.Needs(Ability::kSubgroupReductions) ? "#define HAS_SUBGROUPS\n" : "",
                        kernel.Needs(Ability::kHalfArithmetic) ? "#define HAS_HALVES\n" : "");
  }

  int BindingOf(const Kernel& kernel, int resource) const override {
    const auto first = kernel.resources.begin();
    return resource - static_cast<int>(std::ranges::count(
                          first, first + resource, Resource::Kind::kLocalBuffer, &Resource::kind));
  }

  std::string DeclareParameters(const Kernel& kernel, int vectors) const override {
    const int after_resources = BindingOf(kernel, static_cast<int>(kernel.resources.size()));
    return absl::StrCat("layout(",
                        vectors <= kMostPushedVectors
                            ? "push_constant"
                            : absl::StrCat("std140, binding = ", after_resources),
                        ") uniform parameters_block { ivec4 parameters[", vectors, "]; };\n");
  }
};

}  // namespace

const Dialect& GetDialect() {
  static const auto* const dialect = new VulkanDialect;
  return *dialect;
}

}  // namespace ingot::vk
