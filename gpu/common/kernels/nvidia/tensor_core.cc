#include "gpu/common/kernels/nvidia/tensor_core.h"

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gpu/common/target/extensions.h"

namespace ingot::nvidia {

bool HasTensorCores(const GpuInfo& info) {
  return info.Can(Ability::kMatrixUnits) && info.extensions.contains(kInlinePtx);
}

void AddChunks(Arguments& args, const TaskContext& context, const std::string& name,
               const std::string& is_half_name, ValueId value, const Addressing& slices,
               const std::optional<TensorLayout>& packing) {
  Addressing chunks = slices;
  chunks.lanes = 2 * kLanes;
  chunks.reach.back() /= 2;
  const bool is_half = context.HasPointersToHalves(value, chunks, packing);
  args.AddConstant(is_half_name, is_half);
  args.AddObject(name, context.Source(value, is_half ? chunks : slices, packing));
}

void AddWgmmaSums(Arguments& args, const std::string& name, int64_t columns, int first) {
  std::vector<std::string> registers;
  std::vector<std::string> operands;
  for (int i = 0; i < columns / 2; ++i) {
    registers.push_back(absl::StrCat("%", first + i));
    operands.push_back(absl::StrCat("\"+f\"(sums[", i, "])"));
  }
  args.AddConstant(name + "_SHAPE", absl::StrCat("\"m64n", columns, "k16\""));
  args.AddConstant(name + "_REGISTERS", absl::StrCat("\"{", absl::StrJoin(registers, ", "), "}\""));
  args.AddConstant(name + "_OPERANDS", absl::StrJoin(operands, ", "));
}

}  // namespace ingot::nvidia
