#include "gpu/common/task/weight_packing.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/ops.h"

namespace ingot {
namespace {

bool FitsHalf(const TaskContext& context, ValueId value) {
  constexpr float kLargestHalf = 65504;
  const auto* constant = context.graph[value].As<op::Constant>();
  if (!context.is_wide[value] || constant == nullptr) return !context.is_wide[value];
  const Tensor weights = constant->tensor.Loaded();
  const auto values = weights.values<float>();
  return std::none_of(values.begin(), values.end(),
                      [](float value) { return std::abs(value) > kLargestHalf; });
}

}  // namespace

std::vector<StorageKind> WeightStorages(const TaskContext& context) {
  const compiler::StorageChoice choice = context.options.weight_storage;
  if (choice == compiler::StorageChoice::kBuffer || context.info.limits.texture_size == 0 ||
      !context.graph[context.root().inputs[1]].Is<op::Constant>()) {
    return {StorageKind::kBuffer};
  }
  if (choice == compiler::StorageChoice::kTexture) return {StorageKind::kTexture};
  if (context.info.behaviour.prefers_textures) return {StorageKind::kTexture, StorageKind::kBuffer};
  return {StorageKind::kBuffer, StorageKind::kTexture};
}

std::optional<TensorLayout> WeightPacking(const TaskContext& context, StorageKind storage,
                                          int packed_axis, int outer_axes, int lanes) {
  const ValueId weights = context.root().inputs[1];
  const Node& node = context.graph[weights];
  if (!node.IsConstant()) return std::nullopt;
  ScalarType scalar = context.layouts[weights]->scalar;
  if (context.options.allow_precision_loss && node.type.scalar == ScalarType::kFloat32 &&
      FitsHalf(context, weights)) {
    scalar = ScalarType::kFloat16;
  }
  if (storage == StorageKind::kTexture) {
    auto texture = TensorLayout::Texture(node.type.shape, scalar, packed_axis,
                                         context.info.limits.texture_size);
    if (texture) return texture;
  }
  return TensorLayout::SlicesOutermost(node.type.shape, scalar, packed_axis, outer_axes, lanes);
}

}  // namespace ingot
