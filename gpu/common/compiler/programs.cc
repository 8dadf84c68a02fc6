#include "gpu/common/compiler/programs.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/hash.h"

namespace ingot::compiler {

plan::Dispatch ProgramSet::Add(const Kernel& kernel, plan::Dispatch dispatch) {
  const auto [known, is_new] =
      numbers_.emplace(HashOf(dialect_.Define(kernel, "any")).Hex(), numbers_.size());
  if (known->second / kernels_per_program_ == kernel_programs_.size()) {
    kernel_programs_.push_back(static_cast<int>(programs_.size()));
    programs_.push_back({dialect_.Prelude()});
  }
  dispatch.program = kernel_programs_[known->second / kernels_per_program_];
  dispatch.entry = absl::StrCat("kernel_", known->second % kernels_per_program_);
  dispatch.parameters = kernel.parameters;
  dispatch.groups = kernel.groups;
  dispatch.group_size = kernel.threads;
  if (is_new) programs_[dispatch.program].source += dialect_.Define(kernel, dispatch.entry);
  return dispatch;
}

plan::Dispatch ProgramSet::Add(const Chain& chain, plan::Dispatch dispatch) {
  dispatch.program = static_cast<int>(programs_.size());
  dispatch.entry = "chain";
  dispatch.groups = {chain.groups, 1};
  dispatch.group_size = chain.threads;
  programs_.push_back({dialect_.Prelude() + dialect_.DefineChain(chain, dispatch.entry)});
  return dispatch;
}

}  // namespace ingot::compiler
