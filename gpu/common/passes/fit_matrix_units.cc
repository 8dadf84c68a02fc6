// Matrix units take their operands eight halves at a time, which must lie side by side, and make at
// least sixteen columns. This reshapes the convolutions whose channels do not suit that.

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

constexpr int64_t kChunk = 8;
constexpr int64_t kFewestColumns = 16;

// Only a larger convolution repays a copy of its input, or more zeros among its weights.
constexpr int64_t kFewestTaps = 9;
constexpr int64_t kFewestMultiplies = 100'000'000;

// A convolution of floats with constant weights.
struct Layer {
  const Node& node;
  const op::Conv& conv;
  int64_t channels;  // This and the next are of one group.
  int64_t outputs;
  int64_t taps;
  bool is_large;
};

// The same with its channels last.
struct Operands {
  op::Conv conv;
  std::vector<ValueId> inputs;

  ValueId& input() { return inputs[0]; }
  ValueId& weights() { return inputs[1]; }
  ValueId Convolve(Builder& builder) const { return builder.Add(conv, inputs); }
};

// Gives the layer's result, as `compute` makes it with channels last.
ValueId WithChannelsLast(Builder& builder, const Layer& layer,
                         absl::FunctionRef<ValueId(Operands&)> compute) {
  const int axis = layer.conv.channel_axis;
  std::vector<int> to_last(layer.node.type.rank());
  std::iota(to_last.begin(), to_last.end(), 0);
  std::vector<int> back = to_last;
  std::rotate(to_last.begin() + axis, to_last.begin() + axis + 1, to_last.end());
  std::rotate(back.begin() + axis, back.end() - 1, back.end());
  Operands operands = {.conv = layer.conv, .inputs = layer.node.inputs};
  operands.conv.channel_axis = layer.node.type.rank() - 1;
  for (const int i : {0, 1}) operands.inputs[i] = builder.Transpose(operands.inputs[i], to_last);
  return builder.Transpose(compute(operands), back);
}

// Makes one of several narrow groups, with zeros for the weights between them.
std::optional<ValueId> JoinGroups(Builder& builder, const Layer& layer) {
  int64_t count = 1;
  for (int64_t more = 2; more * layer.channels <= 2 * kFewestColumns; ++more) {
    if (count * layer.channels < kFewestColumns && layer.conv.groups % more == 0) count = more;
  }
  if (count == 1 || layer.channels == 1) return std::nullopt;
  return WithChannelsLast(builder, layer, [&](Operands& operands) {
    Sizes shape = builder.shape(operands.weights());
    shape.back() *= count;
    operands.conv.groups /= count;
    std::vector<float> diagonal(count * count);
    for (int64_t i = 0; i < count; ++i) diagonal[i * (count + 1)] = 1;
    const Sizes parts = {operands.conv.groups, count, layer.outputs * layer.taps, 1,
                         layer.channels};
    const ValueId blocks = builder.Map(
        MapOp::kMultiply,
        {builder.Reshape(operands.weights(), parts),
         builder.Constant(Tensor::OfFloats({1, count, 1, count, 1}, std::move(diagonal)))});
    operands.weights() = builder.Reshape(blocks, shape);
    return operands.Convolve(builder);
  });
}

bool IsModelInput(const Builder& builder, ValueId value) {
  const Node& node = builder.node(value);
  if (node.Is<op::View>() || node.Is<op::Reshape>()) return IsModelInput(builder, node.inputs[0]);
  return node.Is<op::Input>();
}

// Stores the input anew: as halves, with its channels last and in whole chunks.
std::optional<ValueId> CopyInput(Builder& builder, const Layer& layer) {
  if (!layer.is_large || 2 * layer.channels <= kChunk ||
      (layer.channels % kChunk == 0 && !IsModelInput(builder, layer.node.inputs[0]))) {
    return std::nullopt;
  }
  return WithChannelsLast(builder, layer, [&](Operands& operands) {
    const Sizes before(layer.node.type.rank(), 0);
    Sizes after = before;
    after.back() = RoundUp(layer.channels, kChunk) - layer.channels;
    operands.weights() = builder.Pad(operands.weights(), before, after);
    operands.input() = builder.Add(op::Map{{{.op = MapOp::kOperand, .type = ScalarType::kFloat32}}},
                                   {builder.Pad(operands.input(), before, after)});
    return operands.Convolve(builder);
  });
}

// With few outputs, makes several neighbouring pixels the columns of one row. They share most of
// their windows.
std::optional<ValueId> JoinPixels(Builder& builder, const Layer& layer) {
  const op::Window& window = layer.conv.windows.back();
  if (!layer.is_large || 2 * layer.outputs > kFewestColumns || window.dilation != 1 ||
      window.size <= 2 * window.stride) {
    return std::nullopt;
  }
  const int64_t count = 4 * layer.outputs <= kFewestColumns ? 8 : 4;
  const int width = layer.node.type.rank() - 2;
  const ValueType& type = layer.node.type;
  const Size length = type.shape[op::WindowedAxes(type.rank(), layer.conv.channel_axis).back()];
  return WithChannelsLast(builder, layer, [&](Operands& operands) {
    const int64_t added = (count - 1) * window.stride;
    operands.conv.windows.back() = {.size = window.size + added,
                                    .stride = count * window.stride,
                                    .pad_before = window.pad_before,
                                    .pad_after = window.pad_after + added};
    Sizes shape = builder.shape(operands.weights());
    op::View shifted = op::IdentityView(shape);
    shifted.axes[width].size = shape[width] = window.size + added;
    shifted.axes.insert(shifted.axes.begin(),
                        {.size = count, .source = width, .step = -window.stride});
    shape[0] *= count;
    operands.weights() = builder.Reshape(builder.Add(shifted, {operands.weights()}), shape);
    if (operands.inputs.size() == 3) {
      const ValueId bias = builder.Reshape(operands.inputs[2], {1, layer.outputs});
      operands.inputs[2] =
          builder.Reshape(builder.Broadcast(bias, {count, layer.outputs}), {shape[0]});
    }
    const ValueId joined = operands.Convolve(builder);
    shape = builder.shape(joined);
    shape[width] *= count;
    shape.back() = layer.outputs;
    return builder.Slice(builder.Reshape(joined, shape), width, 0, length);
  });
}

using Rule = std::optional<ValueId> (*)(Builder&, const Layer&);

ValueId Apply(Rule rule, Builder& builder, const Node& node) {
  const auto* conv = node.As<op::Conv>();
  if (conv == nullptr || conv->windows.empty() || !IsFloat(node.type.scalar) ||
      !builder.node(node.inputs[1]).Is<op::Constant>() ||
      ElementCount(builder.shape(node.inputs[1])) == 0) {
    return Keep(builder, node);
  }
  const Shape weights = builder.shape(node.inputs[1]).value();
  const int64_t channels = weights[conv->channel_axis];
  const int64_t taps = ElementCount(weights) / weights[0] / channels;
  const int64_t pixels = builder.graph().Typical(ElementCount(node.type.shape)) / weights[0];
  const int64_t padded = taps * channels * std::max(weights[0], kFewestColumns);
  const std::optional<ValueId> result =
      rule(builder, {.node = node,
                     .conv = *conv,
                     .channels = channels,
                     .outputs = weights[0] / conv->groups,
                     .taps = taps,
                     .is_large = conv->groups == 1 && taps >= kFewestTaps &&
                                 pixels >= kFewestMultiplies / padded});
  return result ? *result : Keep(builder, node);
}

}  // namespace

absl::StatusOr<Graph> FitMatrixUnits(const Graph& graph) {
  Graph fitted = graph;
  for (const Rule rule : {JoinGroups, CopyInput, JoinPixels}) {
    ASSIGN_OR_RETURN(fitted,
                     Rewrite(fitted, [&](Builder& builder, const Node& node, ValueId /*old*/) {
                       return Apply(rule, builder, node);
                     }));
  }
  return fitted;
}

}  // namespace ingot
