// A product with a small result has few or small tiles, and each reads its whole depth. Split-K
// across work-groups makes it a batch of shallower products, with larger tiles, and a sum.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "gpu/common/base/arithmetic.h"
#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"
#include "gpu/common/target/occupancy.h"

namespace ingot {
namespace {

constexpr int64_t kPartMultiple = 64;  // The deepest step of any kernel.
constexpr int64_t kShallowestPart = 512;
constexpr double kNarrowestTile = 16;
constexpr double kWidestTile = 128;
// A compute unit reads this many elements in the time that one more task takes to start.
constexpr double kElementsForTask = 85'000;
constexpr double kLeastGain = 0.25;

// How many elements pass through each compute unit. Partial sums count double, and pass twice.
double Traffic(const Shape& result, int64_t depth, int64_t parts, double units) {
  const auto rows = static_cast<double>(result[1]);
  const auto columns = static_cast<double>(result[2]);
  const double area = static_cast<double>(result[0] * parts) * rows * columns / units;
  const auto side = [](double wanted, double whole) {
    return std::min(std::clamp(wanted, kNarrowestTile, kWidestTile), whole);
  };
  const double height = side(std::max(std::sqrt(area), area / columns), rows);
  const double width = side(area / height, columns);
  const double reads = std::max(area / (height * width), 1.0) * (height + width) *
                       static_cast<double>(DivideRoundUp(depth, parts));
  return parts == 1 ? reads : reads + 4 * area + kElementsForTask;
}

bool IsAttention(const Builder& builder, ValueId left) {
  const Node& node = builder.node(left);
  return node.Is<op::Reshape>() ? IsAttention(builder, node.inputs[0]) : node.Is<op::Softmax>();
}

// Puts the parts along `axis` of [matrices, ., .] one after another along the first.
ValueId InParts(Builder& builder, ValueId value, int axis, int64_t parts, int64_t length) {
  Sizes shape = builder.shape(value);
  op::View view = op::IdentityView(shape);
  view.axes[axis].size = shape[axis] = length;
  view.axes.insert(view.axes.begin(), {.size = parts, .source = axis, .step = length});
  shape[0] *= parts;
  return builder.Reshape(builder.Add(view, {value}), shape);
}

}  // namespace

absl::StatusOr<Graph> SplitDepth(const Graph& graph, const GpuInfo& info) {
  const auto units = static_cast<double>(ComputeUnits(info));
  return Rewrite(graph, [&](Builder& builder, const Node& node, ValueId /*old*/) {
    if (!node.Is<op::MatMul>() || !IsFloat(node.type.scalar) ||
        IsAttention(builder, node.inputs[0]))
      return Keep(builder, node);
    const Size depth = builder.shape(node.inputs[0])[2];
    const Shape result = node.type.max().shape;
    if (!depth.is_fixed() || ElementCount(result) == 0 ||
        builder.node(node.inputs[1]).Is<op::Quantized>()) {
      return Keep(builder, node);
    }
    int64_t best = 1;
    double least = (1 - kLeastGain) * Traffic(result, depth.value(), 1, units);
    for (int64_t parts = 2; parts <= std::min(depth.value() / kShallowestPart, ComputeUnits(info));
         parts *= 2) {
      const double traffic = Traffic(result, depth.value(), parts, units);
      if (traffic >= least) continue;
      least = traffic;
      best = parts;
    }
    if (best == 1) return Keep(builder, node);

    const int64_t length = RoundUp(DivideRoundUp(depth.value(), best), kPartMultiple);
    const int64_t parts = DivideRoundUp(depth.value(), length);
    const ValueId partial =
        builder.Add(op::MatMul{}, {InParts(builder, node.inputs[0], 2, parts, length),
                                   InParts(builder, node.inputs[1], 1, parts, length)});
    Sizes shape = node.type.shape;
    shape.insert(shape.begin(), parts);
    return builder.Reshape(builder.Add(op::Reduce{.combine = op::Combine::kSum, .axes = {0}},
                                       {builder.Reshape(partial, shape)}),
                           node.type.shape);
  });
}

}  // namespace ingot
