#include "gpu/common/compiler/programs.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/hash.h"
#include "gpu/common/base/parallel.h"
#include "gpu/common/base/status_macros.h"

namespace ingot::compiler {

void ProgramSet::SetParameters(const std::vector<Size>& parameters, plan::Dispatch& dispatch) {
  const bool are_fixed = std::all_of(parameters.begin(), parameters.end(),
                                     [](const Size& size) { return size.is_fixed(); });
  dispatch.parameters.clear();
  dispatch.sizes.parameters.clear();
  for (const Size& parameter : parameters) {
    dispatch.parameters.push_back(static_cast<int32_t>(sizes_.Typical(parameter)));
    if (!are_fixed) dispatch.sizes.parameters.push_back(sizes_.EntryOf(parameter));
  }
}

plan::Dispatch ProgramSet::Add(const Kernel& kernel, plan::Dispatch dispatch) {
  const auto [known, is_new] =
      numbers_.emplace(HashOf(dialect_.Define(kernel, "any")).Hex(), numbers_.size());
  if (known->second / kernels_per_program_ == kernel_programs_.size()) {
    kernel_programs_.push_back(static_cast<int>(programs_.size()));
    programs_.push_back({.source = dialect_.Prelude()});
  }
  dispatch.program = kernel_programs_[known->second / kernels_per_program_];
  dispatch.entry = absl::StrCat("kernel_", known->second % kernels_per_program_);
  SetParameters(kernel.parameters, dispatch);
  for (const int axis : {0, 1}) {
    dispatch.groups[axis] =
        static_cast<int32_t>(std::max<int64_t>(sizes_.Typical(kernel.groups[axis]), 1));
    dispatch.sizes.groups[axis] = sizes_.EntryOf(kernel.groups[axis]);
  }
  dispatch.group_size = kernel.threads;
  if (is_new) programs_[dispatch.program].source += dialect_.Define(kernel, dispatch.entry);
  return dispatch;
}

plan::Dispatch ProgramSet::Add(const Chain& chain, plan::Dispatch dispatch) {
  if (chain_program_ < 0 || programs_[chain_program_].source.size() >= kFullProgramBytes) {
    chain_program_ = static_cast<int>(programs_.size());
    programs_.push_back({.source = dialect_.Prelude()});
  }
  dispatch.program = chain_program_;
  dispatch.entry = absl::StrCat("chain_", chains_++);
  SetParameters(chain.parameters, dispatch);
  dispatch.groups = {chain.groups, 1};
  dispatch.group_size = chain.threads;
  programs_[chain_program_].source += dialect_.DefineChain(chain, dispatch.entry);
  return dispatch;
}

absl::StatusOr<plan::Program> ProgramSet::Finish(int program) const {
  plan::Program finished = programs_[program];
  ASSIGN_OR_RETURN(finished.portable, dialect_.Translate(finished.source));
  return finished;
}

absl::StatusOr<std::vector<plan::Program>> ProgramSet::Finish() const {
  std::vector<plan::Program> finished(programs_.size());
  RETURN_IF_ERROR(ParallelFor(static_cast<int>(finished.size()), ProcessorCount(), [&](int i) {
    ASSIGN_OR_RETURN(finished[i], Finish(i));
    return absl::OkStatus();
  }));
  return finished;
}

}  // namespace ingot::compiler
