#include <cstdint>
#include <utility>
#include <vector>

#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/matching.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

constexpr int64_t kChannels = 4;
// A smaller convolution does not repay the copy.
constexpr int64_t kFewestMultiplies = 100'000'000;
constexpr int64_t kFewestTapsOfHalves = 25;

// Whether it is made from bytes or rounded numbers, by steps that have one input or a constant.
bool IsQuantized(const Builder& builder, ValueId value) {
  const Node& node = builder.node(value);
  if (SizeOf(node.type.scalar) == 1 || !ArgumentsOf(node, MapOp::kRound).empty()) return true;
  const bool is_step = node.Is<op::Map>() || node.Is<op::View>() || node.Is<op::Reshape>();
  return is_step && (node.inputs.size() == 1 || builder.node(node.inputs.back()).IsConstant()) &&
         IsQuantized(builder, node.inputs[0]);
}

// Gives [N, rows, columns, 16] from blocks of 2 x 2 pixels, the first of which begins at `start`.
ValueId Stacked(Builder& builder, ValueId value, int channel_axis, const Sizes& start,
                const Sizes& blocks) {
  const std::vector<int> axes = op::WindowedAxes(4, channel_axis);
  const Size count = builder.shape(value)[0];
  op::View view = {.axes = {{.size = count, .source = 0},
                            {.size = blocks[0], .source = axes[0], .step = 2},
                            {.size = blocks[1], .source = axes[1], .step = 2},
                            {.size = 2, .source = axes[0]},
                            {.size = 2, .source = axes[1]},
                            {.size = kChannels, .source = channel_axis}},
                   .start = Sizes(4, 0)};
  for (const int i : {0, 1}) view.start[axes[i]] = start[i];
  return builder.Reshape(builder.Add(std::move(view), {value}),
                         {count, blocks[0], blocks[1], 4 * kChannels});
}

bool Suits(const Builder& builder, const Node& conv, ScalarType operands) {
  const Node& weights = builder.node(conv.inputs[1]);
  if (!IsFloat(operands))
    return weights.Is<op::Quantized>() && IsQuantized(builder, conv.inputs[0]);
  const std::vector<op::Window>& windows = conv.As<op::Conv>()->windows;
  return weights.Is<op::Constant>() && IsFloat(weights.type.scalar) &&
         windows[0].size * windows[1].size >= kFewestTapsOfHalves;
}

ValueId Stack(Builder& builder, const Node& node, ScalarType operands) {
  const auto* conv = node.As<op::Conv>();
  if (conv == nullptr || conv->groups != 1 || conv->windows.size() != 2 ||
      !Suits(builder, node, operands)) {
    return Keep(builder, node);
  }
  const Shape weights = builder.shape(node.inputs[1]).value();
  if (weights[conv->channel_axis] > kChannels || ElementCount(weights) == 0 ||
      builder.graph().Typical(ElementCount(node.type.shape)) <
          kFewestMultiplies / (ElementCount(weights) / weights[0])) {
    return Keep(builder, node);
  }
  op::Conv stacked = {.channel_axis = 3};
  Sizes start, blocks, taps;
  for (const int axis : op::WindowedAxes(4, conv->channel_axis)) {
    const op::Window& window = conv->windows[start.size()];
    if (window.stride % 2 != 0 || window.dilation != 1) return Keep(builder, node);
    const op::Window halved = {.size = DivideRoundUp(window.size, 2), .stride = window.stride / 2};
    stacked.windows.push_back(halved);
    start.push_back(-window.pad_before);
    blocks.push_back((node.type.shape[axis] - 1) * halved.stride + halved.size);
    taps.push_back(halved.size);
  }
  std::vector<ValueId> inputs = node.inputs;
  inputs[0] = builder.Add(op::Map{{{.op = MapOp::kOperand, .type = node.type.scalar}}},
                          {Stacked(builder, inputs[0], conv->channel_axis, start, blocks)});
  inputs[1] = Stacked(builder, inputs[1], conv->channel_axis, {0, 0}, taps);
  const ValueId result = builder.Add(std::move(stacked), std::move(inputs));
  return conv->channel_axis == 1 ? builder.Transpose(result, {0, 3, 1, 2}) : result;
}

}  // namespace

absl::StatusOr<Graph> StackPixels(const Graph& graph, ScalarType operands) {
  return Rewrite(graph, [&](Builder& builder, const Node& node, ValueId /*old*/) {
    return Stack(builder, node, operands);
  });
}

}  // namespace ingot
