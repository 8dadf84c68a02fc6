// Matrix units take their operands eight halves at a time, which must lie side by side. This
// reshapes the convolutions whose channels do not.

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "gpu/common/base/arithmetic.h"
#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

constexpr int64_t kChunk = 8;
constexpr int64_t kFewestGroupChannels = 16;

// A copy of the input pays where its elements are read this often, and a launch costs little.
constexpr int64_t kFewestTaps = 9;
constexpr int64_t kFewestTapsOfNarrowInput = 25;
constexpr int64_t kFewestMultiplies = 100'000'000;

// A convolution whose input and weights have their channels last.
struct Operands {
  op::Conv conv;
  ValueId input;
  ValueId weights;
};

ValueId Padded(Builder& builder, ValueId value, int from_end, const Size& before,
               const Size& after) {
  const size_t rank = builder.shape(value).size();
  Sizes befores(rank, 0);
  Sizes afters(rank, 0);
  befores[rank - from_end] = before;
  afters[rank - from_end] = after;
  return builder.Pad(value, befores, afters);
}

// Makes one group of every `count`, with zeros for the weights between them.
void JoinGroups(Builder& builder, Operands& operands, int64_t count) {
  Shape shape = builder.shape(operands.weights).value();
  const int64_t outputs = shape[0] / operands.conv.groups;
  const int64_t taps = ElementCount(shape) / shape[0] / shape.back();
  operands.conv.groups /= count;
  std::vector<float> diagonal(count * count);
  for (int64_t i = 0; i < count; ++i) diagonal[i * (count + 1)] = 1;
  const ValueId blocks = builder.Map(
      MapOp::kMultiply,
      {builder.Reshape(operands.weights,
                       {operands.conv.groups, count, outputs * taps, 1, shape.back()}),
       builder.Constant(Tensor::OfFloats({1, count, 1, count, 1}, std::move(diagonal)))});
  shape.back() *= count;
  operands.weights = builder.Reshape(blocks, shape);
}

// Stores the input anew, with this many channels.
void CopyInput(Builder& builder, Operands& operands, int64_t channels) {
  const Size added = channels - builder.shape(operands.input).back();
  operands.weights = Padded(builder, operands.weights, 1, 0, added);
  operands.input = builder.Add(op::Map{{{.op = MapOp::kOperand, .type = ScalarType::kFloat32}}},
                               {Padded(builder, operands.input, 1, 0, added)});
}

// Takes two neighbouring pixels as one with twice the channels. The stride and width are even.
void PairPixels(Builder& builder, Operands& operands, const Size& results) {
  op::Window& window = operands.conv.windows.back();
  const int64_t before = window.pad_before % 2;
  operands.weights = Padded(builder, operands.weights, 2, before, (window.size + before) % 2);
  for (ValueId* value : {&operands.input, &operands.weights}) {
    Sizes shape = builder.shape(*value);
    shape.end()[-2] = shape.end()[-2].value() / 2;
    shape.back() *= 2;
    *value = builder.Reshape(*value, shape);
  }
  window = {.size = DivideRoundUp(window.size + before, int64_t{2}),
            .stride = window.stride / 2,
            .pad_before = (window.pad_before + before) / 2};
  const Size reach = (results - 1) * window.stride + window.size - window.pad_before;
  window.pad_after =
      std::max<int64_t>((reach - builder.shape(operands.input).end()[-2]).value(), 0);
}

bool IsModelInput(const Builder& builder, ValueId value) {
  const Node& node = builder.node(value);
  if (node.Is<op::View>() || node.Is<op::Reshape>()) return IsModelInput(builder, node.inputs[0]);
  return node.Is<op::Input>();
}

ValueId Fit(Builder& builder, const Node& node, ValueId /*old*/) {
  const auto* conv = node.As<op::Conv>();
  if (conv == nullptr || conv->windows.empty() || !IsFloat(node.type.scalar) ||
      !builder.node(node.inputs[1]).Is<op::Constant>()) {
    return Keep(builder, node);
  }
  const int rank = node.type.rank();
  const Shape weights = builder.shape(node.inputs[1]).value();
  const int64_t channels = weights[conv->channel_axis];
  if (ElementCount(weights) == 0) return Keep(builder, node);
  const int64_t taps = ElementCount(weights) / weights[0] / channels;

  int64_t joined = 1;
  for (int64_t count = 2; count <= conv->groups && joined * channels < kFewestGroupChannels;
       ++count) {
    if (channels > 1 && conv->groups % count == 0 && count * channels <= 2 * kFewestGroupChannels)
      joined = count;
  }
  const bool is_large =
      conv->groups == 1 && builder.graph().Typical(ElementCount(node.type.shape)) >=
                               kFewestMultiplies / (taps * channels);
  const op::Window& window = conv->windows.back();
  const int last_window = conv->channel_axis == 1 ? rank - 1 : rank - 2;
  const Size width = builder.shape(node.inputs[0])[last_window];
  const bool is_narrow = 2 * channels <= kChunk;
  const bool pairs = is_large && is_narrow && taps >= kFewestTapsOfNarrowInput &&
                     window.stride % 2 == 0 && window.dilation == 1 && width.is_fixed() &&
                     width.value() % 2 == 0;
  const bool copies = is_large && !is_narrow && taps >= kFewestTaps &&
                      (channels % kChunk != 0 || IsModelInput(builder, node.inputs[0]));
  if (joined == 1 && !pairs && !copies) return Keep(builder, node);

  std::vector<int> to_last(rank);
  std::iota(to_last.begin(), to_last.end(), 0);
  std::vector<int> back = to_last;
  std::ranges::rotate(to_last.begin() + conv->channel_axis,
                      to_last.begin() + conv->channel_axis + 1, to_last.end());
  std::ranges::rotate(back.begin() + conv->channel_axis, back.end() - 1, back.end());
  Operands operands = {.conv = *conv,
                       .input = builder.Transpose(node.inputs[0], to_last),
                       .weights = builder.Transpose(node.inputs[1], to_last)};
  operands.conv.channel_axis = rank - 1;
  if (joined > 1) JoinGroups(builder, operands, joined);
  if (pairs || copies) CopyInput(builder, operands, RoundUp(channels, pairs ? kChunk / 2 : kChunk));
  if (pairs) PairPixels(builder, operands, node.type.shape[last_window]);

  std::vector<ValueId> inputs = node.inputs;
  inputs[0] = operands.input;
  inputs[1] = operands.weights;
  const ValueId result = builder.Transpose(builder.Add(operands.conv, std::move(inputs)), back);
  return builder.Slice(result, last_window, 0, node.type.shape[last_window]);
}

}  // namespace

absl::StatusOr<Graph> FitMatrixUnits(const Graph& graph) { return Rewrite(graph, Fit); }

}  // namespace ingot
