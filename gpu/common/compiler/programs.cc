#include "gpu/common/compiler/programs.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/hash.h"

namespace ingot::compiler {

plan::Dispatch ProgramSet::Add(const Kernel& kernel) {
  const auto [known, is_new] =
      numbers_.emplace(HashOf(dialect_.Define(kernel, "any")).Hex(), numbers_.size());
  const int program = known->second / kernels_per_program_;
  const std::string entry = absl::StrCat("kernel_", known->second % kernels_per_program_);
  if (program == programs_.size()) programs_.push_back({dialect_.Prelude()});
  if (is_new) programs_[program].source += dialect_.Define(kernel, entry);
  return {.program = program,
          .entry = entry,
          .parameters = kernel.parameters,
          .groups = kernel.groups,
          .group_size = kernel.threads};
}

}  // namespace ingot::compiler
