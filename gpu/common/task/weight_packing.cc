#include "gpu/common/task/weight_packing.h"

#include <optional>
#include <vector>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/matching.h"
#include "gpu/common/ir/ops.h"

namespace ingot {

bool SharesPacking(const TaskContext& context) { return !context.graph.symbols.empty(); }

std::vector<StorageKind> WeightStorages(const TaskContext& context) {
  const ValueId weights = context.root().inputs[1];
  const compiler::StorageChoice choice = context.options.weight_storage;
  if (choice == compiler::StorageChoice::kBuffer || context.info.limits.texture_size == 0 ||
      !context.graph[weights].Is<op::Constant>() ||
      MultipliesBytes(context.graph, context.root()) ||
      context.layouts[weights]->packed_axis != kNoAxis) {
    return {StorageKind::kBuffer};
  }
  if (choice == compiler::StorageChoice::kTexture) return {StorageKind::kTexture};
  if (SharesPacking(context)) {
    return {context.info.behaviour.prefers_textures ? StorageKind::kTexture : StorageKind::kBuffer};
  }
  if (context.info.behaviour.prefers_textures) return {StorageKind::kTexture, StorageKind::kBuffer};
  return {StorageKind::kBuffer, StorageKind::kTexture};
}

std::optional<TensorLayout> WeightPacking(const TaskContext& context, StorageKind storage,
                                          int packed_axis, int outer_axes, int lanes) {
  const ValueId weights = context.root().inputs[1];
  const Node& node = context.graph[weights];
  if (!node.IsConstant()) return std::nullopt;
  if (context.layouts[weights]->packed_axis != kNoAxis) return context.layouts[weights];
  ScalarType scalar = context.layouts[weights]->scalar;
  if (node.type.scalar == ScalarType::kFloat32 && context.MayRound(1)) {
    scalar = ScalarType::kFloat16;
  }
  if (MultipliesBytes(context.graph, context.root())) scalar = node.type.scalar;
  if (storage == StorageKind::kTexture) {
    auto texture = TensorLayout::Texture(node.type.shape, scalar, packed_axis,
                                         context.info.limits.texture_size);
    if (texture) return texture;
  }
  return TensorLayout::SlicesOutermost(node.type.shape, scalar, packed_axis, outer_axes, lanes);
}

}  // namespace ingot
