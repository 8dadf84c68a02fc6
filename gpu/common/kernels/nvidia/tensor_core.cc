#include "gpu/common/kernels/nvidia/tensor_core.h"

#include <optional>
#include <string>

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

}  // namespace ingot::nvidia
