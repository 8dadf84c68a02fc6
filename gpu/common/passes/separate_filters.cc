#include "gpu/common/passes/separate_filters.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

// The saving must pay for a launch, and for the tensor in between.
constexpr double kLeastGain = 3;
constexpr int64_t kMostJointTaps = 36;

ValueId Pooled(Builder& builder, ValueId x, const op::Pool& pool, const Sizes& result) {
  const auto first =
      std::ranges::find_if(pool.windows, [](const op::Window& window) { return window.size > 1; });
  if (first == pool.windows.end() || !builder.status().ok()) return builder.Add(pool, {x});
  const auto axis = static_cast<int>(first - pool.windows.begin());
  double taps = 1;
  for (const op::Window& window : pool.windows) taps *= static_cast<double>(window.size);
  Sizes between = builder.shape(x);
  between[axis] = result[axis];
  const double growth = static_cast<double>(ElementCount(between).max()) /
                        static_cast<double>(ElementCount(result).max());
  const auto first_taps = static_cast<double>(first->size);
  if (taps < kLeastGain * (growth * first_taps + taps / first_taps)) return builder.Add(pool, {x});

  op::Pool along = {.kind = pool.kind, .windows = std::vector<op::Window>(pool.windows.size())};
  op::Pool rest = pool;
  std::swap(along.windows[axis], rest.windows[axis]);
  return Pooled(builder, builder.Add(along, {x}), rest, result);
}

ValueId Separate(Builder& builder, const Node& node, ValueId /*old*/) {
  if (const auto* pool = node.As<op::Pool>())
    return Pooled(builder, node.inputs[0], *pool, node.type.shape);
  const auto* resample = node.As<op::Resample>();
  if (resample == nullptr || resample->axes.size() != 2 ||
      int64_t{resample->axes[0].taps} * resample->axes[1].taps <= kMostJointTaps) {
    return Keep(builder, node);
  }
  // The outer axis is read in whole rows, so it goes first unless it grows.
  std::vector<op::Resample::Axis> axes = resample->axes;
  const int outer = axes[0].axis;
  if (node.type.shape[outer].max() > builder.shape(node.inputs[0])[outer].max())
    std::swap(axes[0], axes[1]);
  return builder.Add(op::Resample{{axes[1]}},
                     {builder.Add(op::Resample{{axes[0]}}, {node.inputs[0]})});
}

}  // namespace

absl::StatusOr<Graph> SeparateFilters(const Graph& graph) { return Rewrite(graph, Separate); }

}  // namespace ingot
