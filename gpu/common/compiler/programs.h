#ifndef INGOT_GPU_COMMON_COMPILER_PROGRAMS_H_
#define INGOT_GPU_COMMON_COMPILER_PROGRAMS_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/compiler/size_table.h"
#include "gpu/common/task/dialect.h"
#include "gpu/common/task/kernel.h"
#include "serialization/plan.h"

namespace ingot::compiler {

// Gathers kernels into programs. Equal kernels are defined once.
class ProgramSet {
 public:
  ProgramSet(const Dialect& dialect, int kernels_per_program, SizeTable& sizes)
      : dialect_(dialect), kernels_per_program_(kernels_per_program), sizes_(sizes) {}

  // Both give `dispatch` with its program, entry, parameters and grid filled in. Chains have
  // programs apart.
  plan::Dispatch Add(const Kernel& kernel, plan::Dispatch dispatch = {});
  plan::Dispatch Add(const Chain& chain, plan::Dispatch dispatch);

  // Their text alone.
  const std::vector<plan::Program>& programs() const { return programs_; }
  // With the binary form too, where the dialect has one.
  absl::StatusOr<plan::Program> Finish(int program) const;
  absl::StatusOr<std::vector<plan::Program>> Finish() const;

 private:
  static constexpr size_t kFullProgramBytes = 56 << 10;  // Of chains.

  void SetParameters(const std::vector<Size>& parameters, plan::Dispatch& dispatch);

  const Dialect& dialect_;
  int kernels_per_program_;
  SizeTable& sizes_;
  std::map<std::string, int> numbers_;  // By a hash of the definition.
  std::vector<plan::Program> programs_;
  std::vector<int> kernel_programs_;  // Those that are not a chain's.
  int chain_program_ = -1;
  int chains_ = 0;
};

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_PROGRAMS_H_
