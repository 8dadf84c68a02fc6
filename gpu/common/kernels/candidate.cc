#include "gpu/common/kernels/candidate.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/compiler/options.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/kernels/families.h"
#include "gpu/common/task/work_group.h"

namespace ingot {
namespace {

std::vector<Candidate> ProductCandidates(const TaskContext& context, int limit) {
  std::vector<Candidate> general = MatMulCandidates(context, limit);
  std::vector<Candidate> in_subgroups = SubgroupProductCandidates(context);
  general = context.options.storage == compiler::StorageChoice::kSixteenLanes
                ? Interleaved(std::move(in_subgroups), std::move(general), 1)
                : Interleaved(std::move(general), std::move(in_subgroups), 2);
  std::vector<Candidate> narrow = MatrixVectorCandidates(context, limit);
  // With floats, only a GPU gains, and tensor cores catch up at a few rows.
  const bool is_narrow_better = context.graph[context.root().inputs[1]].Is<op::Quantized>() ||
                                (!context.info.is_software && context.root().type.shape[1] == 1);
  return is_narrow_better ? Interleaved(std::move(narrow), std::move(general), 3)
                          : Interleaved(std::move(general), std::move(narrow), 2);
}

std::vector<Candidate> FamilyCandidates(const TaskContext& context, int limit) {
  const Node& root = context.root();
  if (context.task.is_element_wise) return MapCandidates(context);
  if (context.task.scores != kNoValue) return AttentionCandidates(context);
  if (root.Is<op::MatMul>()) return ProductCandidates(context, limit);
  if (root.Is<op::Conv>()) return DepthwiseCandidates(context, limit);
  if (root.Is<op::Resample>()) return ResampleCandidates(context);
  if (root.Is<op::Scatter>()) return ScatterCandidates(context);
  return RowCandidates(context);
}

int LastLongAxisExcept(Shape shape, const std::vector<int>& excluded) {
  for (const int axis : excluded) shape[axis] = 1;
  return LastLongAxis(shape);
}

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

int LaneAxis(const TaskContext& context) {
  const Node& root = context.root();
  if (context.task.is_element_wise) return MapLaneAxis(context);
  if (root.Is<op::MatMul>() || root.Is<op::Conv>()) return root.type.rank() - 1;
  if (root.Is<op::Scatter>() || root.Is<op::TopK>()) return kNoAxis;

  // These step along their own axes one element at a time.
  std::vector<int> stepped;
  if (const auto* scan = root.As<op::Scan>()) stepped = {scan->axis};
  if (const auto* resample = root.As<op::Resample>()) {
    for (const op::Resample::Axis& axis : resample->axes) stepped.push_back(axis.axis);
  }
  const int axis = context.ContiguousAxis(root.inputs[0]);
  const bool is_stepped = std::count(stepped.begin(), stepped.end(), axis) > 0;
  return is_stepped ? LastLongAxisExcept(root.type.shape, stepped) : axis;
}

std::vector<Candidate> Candidates(const TaskContext& context, int limit) {
  std::vector<Candidate> candidates = FamilyCandidates(context, limit);
  if (candidates.size() > limit) candidates.resize(limit);
  return candidates;
}

absl::StatusOr<Kernel> Generate(const Candidate& candidate, const Dialect& dialect,
                                bool inline_parameters) {
  absl::StatusOr<Kernel> kernel =
      candidate.args.Resolve(candidate.source, dialect, inline_parameters);
  if (!kernel.ok()) {
    return absl::InternalError(
        absl::StrCat("kernel ", candidate.name, ": ", kernel.status().message()));
  }
  kernel->extensions = candidate.extensions;
  kernel->threads = candidate.threads;
  kernel->tiles = candidate.tiles;
  kernel->groups = WorkGroupCount(candidate.tiles);
  return kernel;
}

Candidate ThreadForEach(const TaskContext& context, int64_t items) {
  Candidate candidate = {.threads = DefaultWorkGroupSize(context.info)};
  candidate.tiles = DivideRoundUp(items, candidate.threads);
  candidate.args.AddConstant("THREADS", candidate.threads);
  return candidate;
}

std::vector<Candidate> Interleaved(std::vector<Candidate> first, std::vector<Candidate> second,
                                   size_t period) {
  for (size_t i = 0; i < second.size(); ++i) {
    const size_t place = std::min((i + 1) * period + i, first.size());
    first.insert(first.begin() + static_cast<int>(place), std::move(second[i]));
  }
  return first;
}

std::vector<int> OtherAxes(int rank, const std::vector<int>& excluded, int innermost) {
  std::vector<int> axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (std::count(excluded.begin(), excluded.end(), axis) == 0) axes.push_back(axis);
  }
  std::stable_partition(axes.begin(), axes.end(), [&](int axis) { return axis != innermost; });
  return axes;
}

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
