#include "gpu/common/passes/lower_windows.h"

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/target/occupancy.h"

namespace ingot {
namespace {

// The depthwise kernel unrolls each row of its window.
constexpr int64_t kMostDepthwiseColumns = 81;
constexpr int64_t kMostDepthwiseTaps = 1024;

// A convolution of [N, spatial..., C] with [O, taps..., C / groups].
struct ChannelsLast {
  ValueId input;
  ValueId weights;
  std::vector<op::Window> windows;
  int64_t groups;
  Sizes output;
};

Sizes Joined(std::initializer_list<Sizes> parts) {
  Sizes all;
  for (const Sizes& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Sizes Middle(const Sizes& shape) { return {shape.begin() + 1, shape.end() - 1}; }

ValueId MoveAxis(Builder& builder, ValueId value, int from, int to) {
  std::vector<int> order(builder.node(value).type.rank());
  if (!builder.status().ok()) return value;
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return builder.Transpose(value, order);
}

// Applies `work` to a View, in pieces where the whole would have too many elements to count. Pieces
// are cut along the first long axis from `first_axis` on, and joined along `join_axis(cut axis)`.
ValueId InPieces(Builder& builder, ValueId input, const op::View& view, int first_axis,
                 int end_axis, absl::FunctionRef<int(int)> join_axis,
                 absl::FunctionRef<ValueId(ValueId)> work) {
  double elements = 1;
  for (const op::View::Axis& axis : view.axes) elements *= static_cast<double>(axis.size.max());
  int cut = first_axis;
  while (cut < end_axis && view.axes[cut].size.max() <= 1) ++cut;
  if (elements <= kMaxElements || cut == end_axis || !builder.status().ok()) {
    const ValueId windows = builder.Add(view, {input});
    return builder.status().ok() ? work(windows) : windows;
  }
  op::View head = view;
  op::View tail = view;
  const auto& [size, source, step] = view.axes[cut];
  const int64_t half = size.max() / 2;
  head.axes[cut].size = Size::Min(size, half);
  tail.axes[cut].size = Size::Max(size - half, 0);
  tail.start[source] += half * step;
  return builder.Add(op::Concat{join_axis(cut)},
                     {InPieces(builder, input, head, first_axis, end_axis, join_axis, work),
                      InPieces(builder, input, tail, first_axis, end_axis, join_axis, work)});
}

// [groups, pixels, taps * channels] times [groups, taps * channels, outputs].
ValueId AsProduct(Builder& builder, const ChannelsLast& conv) {
  const int axes = static_cast<int>(conv.windows.size());
  const Sizes input = builder.shape(conv.input);
  const Sizes taps = Middle(builder.shape(conv.weights));
  const Size channels = input.back() / conv.groups;
  const Size outputs = conv.output.back() / conv.groups;
  // With whole slices for each tap, no vector straddles two pixels.
  const Size padded_channels = ElementCount(taps) != 1 ? RoundUp(channels, kLanes) : channels;
  const Size depth = ElementCount(taps) * padded_channels;

  // From [groups, outputs, taps..., channels], and from [N, spatial..., groups, channels].
  op::View filters = {.axes = {{.size = conv.groups, .source = 0}}, .start = Sizes(axes + 3, 0)};
  op::View windows = {
      .axes = {{.size = conv.groups, .source = axes + 1}, {.size = input[0], .source = 0}},
      .start = filters.start};
  for (int i = 0; i < axes; ++i) {
    windows.axes.push_back(
        {.size = conv.output[i + 1], .source = i + 1, .step = conv.windows[i].stride});
    windows.start[i + 1] = -conv.windows[i].pad_before;
  }
  for (int i = 0; i < axes; ++i) {
    windows.axes.push_back({.size = taps[i], .source = i + 1, .step = conv.windows[i].dilation});
    filters.axes.push_back({.size = taps[i], .source = i + 2});
  }
  windows.axes.push_back({.size = padded_channels, .source = axes + 2});
  filters.axes.insert(filters.axes.end(), {{.size = padded_channels, .source = axes + 2},
                                           {.size = outputs, .source = 1}});

  const ValueId grouped_weights =
      builder.Reshape(conv.weights, Joined({{conv.groups, outputs}, taps, {channels}}));
  const ValueId right =
      builder.Reshape(builder.Add(filters, {grouped_weights}), {conv.groups, depth, outputs});
  const ValueId grouped_input =
      builder.Reshape(conv.input, Joined({{input[0]}, Middle(input), {conv.groups, channels}}));
  const ValueId product = InPieces(
      builder, grouped_input, windows, 1, axes + 2, [](int) { return 1; },
      [&](ValueId piece) {
        const Sizes shape = builder.shape(piece);
        const Size rows = ElementCount(Sizes(shape.begin() + 1, shape.begin() + axes + 2));
        return builder.Add(op::MatMul{},
                           {builder.Reshape(piece, {conv.groups, rows, depth}), right});
      });
  return builder.Reshape(MoveAxis(builder, product, 0, 1), conv.output);
}

ValueId AsDepthwise(Builder& builder, ChannelsLast conv) {
  const Sizes result = conv.output;
  Sizes input = builder.shape(conv.input);
  const int64_t channels = result.back().value();
  while (conv.windows.size() < 2) {
    conv.windows.insert(conv.windows.begin(), op::Window{});
    input.insert(input.begin() + 1, 1);
  }
  // Each input channel is repeated for the outputs that it feeds.
  const ValueId column = builder.Reshape(conv.input, Joined({input, {1}}));
  ValueId source = builder.Broadcast(column, Joined({input, {channels / conv.groups}}));
  source = builder.Reshape(source, {input[0], input[1], input[2], channels});

  op::Window& rows = conv.windows[0];
  op::Window& columns = conv.windows[1];
  source = builder.Pad(
      source, {0, std::exchange(rows.pad_before, 0), std::exchange(columns.pad_before, 0), 0},
      {0, std::exchange(rows.pad_after, 0), std::exchange(columns.pad_after, 0), 0});
  const ValueId weights = builder.Reshape(conv.weights, {channels, rows.size, columns.size, 1});
  return builder.Reshape(
      builder.Add(op::Conv{.channel_axis = 3, .windows = conv.windows, .groups = channels},
                  {source, weights}),
      result);
}

ValueId Convolve(Builder& builder, const ChannelsLast& conv) {
  if (!builder.status().ok()) return conv.input;
  const ValueType weights = builder.type(conv.weights);
  const bool is_depthwise = conv.groups > 1 && weights.shape.back() == 1 &&
                            IsFloat(weights.scalar) && conv.windows.size() <= 2 &&
                            IsAtMost(weights.shape.end()[-2], kMostDepthwiseColumns) &&
                            IsAtMost(ElementCount(Middle(weights.shape)), kMostDepthwiseTaps);
  return is_depthwise ? AsDepthwise(builder, conv) : AsProduct(builder, conv);
}

// Puts zeros between the taps along one axis.
ValueId Dilated(Builder& builder, ValueId weights, int axis, int64_t dilation) {
  if (dilation == 1 || !builder.status().ok()) return weights;
  Sizes shape = builder.shape(weights);
  Sizes split = shape;
  split.insert(split.begin() + axis + 1, 1);
  Sizes after(split.size(), 0);
  after[axis + 1] = dilation - 1;
  shape[axis] *= dilation;
  return builder.Reshape(
      builder.Pad(builder.Reshape(weights, split), Sizes(split.size(), 0), after), shape);
}

// Outputs whose positions are equal modulo the stride use the same taps, and so are an ordinary
// convolution. All of those run as one, with more channels, which are then interleaved.
ValueId ConvolveTransposed(Builder& builder, ChannelsLast conv) {
  const int axes = static_cast<int>(conv.windows.size());
  for (int i = 0; i < axes; ++i) {
    conv.weights = Dilated(builder, conv.weights, i + 1, conv.windows[i].dilation);
  }
  if (!builder.status().ok()) return conv.input;
  const Sizes input = builder.shape(conv.input);
  const Sizes weights = builder.shape(conv.weights);
  const Size outputs = weights[0] / conv.groups;

  // From [groups, outputs, taps..., channels] to [groups, phases..., outputs, taps..., channels].
  op::View phases = {.axes = std::vector<op::View::Axis>(2 * axes + 3),
                     .start = Sizes(axes + 3, 0)};
  phases.axes[0] = {.size = conv.groups, .source = 0};
  phases.axes[axes + 1] = {.size = outputs, .source = 1};
  phases.axes.back() = {.size = weights.back(), .source = axes + 2};
  Sizes strides, taps, blocks, interleaved;
  Sizes pad_before(axes + 2), pad_after(axes + 2);    // Of the input.
  Sizes crop_before(axes + 2), crop_after(axes + 2);  // Of the result, as negative padding.
  std::vector<int> order = {0};
  std::vector<op::Window> windows;
  for (int i = 0; i < axes; ++i) {
    const op::Window& window = conv.windows[i];
    const int64_t skipped = (window.pad_before % window.stride + window.stride) % window.stride;
    strides.push_back(window.stride);
    windows.push_back({.size = DivideRoundUp(window.span(), window.stride)});
    taps.push_back(windows[i].size);
    blocks.push_back(DivideRoundUp(skipped + conv.output[i + 1], window.stride));
    // Padding may crop all of a short input's result, but a convolution has at least one.
    if (window.pad_before + window.pad_after >= window.span()) blocks[i] = Size::Max(blocks[i], 1);
    interleaved.push_back(blocks[i] * window.stride);
    phases.start[i + 2] = (taps[i] - 1) * window.stride;
    phases.axes[i + 1] = {.size = window.stride, .source = i + 2};
    phases.axes[axes + 2 + i] = {.size = taps[i], .source = i + 2, .step = -window.stride};
    pad_before[i + 1] = taps[i] - 1 - (window.pad_before - skipped) / window.stride;
    pad_after[i + 1] = blocks[i] + taps[i] - 1 - pad_before[i + 1] - input[i + 1];
    crop_before[i + 1] = -skipped;
    crop_after[i + 1] = skipped + conv.output[i + 1] - interleaved[i];
    order.insert(order.end(), {i + 1, axes + 2 + i});
  }
  order.insert(order.end(), {axes + 1, 2 * axes + 2});

  const Size all_outputs = weights[0] * ElementCount(strides);
  ValueId filters = builder.Reshape(
      conv.weights, Joined({{conv.groups, outputs}, Middle(weights), {weights.back()}}));
  filters = builder.Reshape(builder.Add(phases, {filters}),
                            Joined({{all_outputs}, taps, {weights.back()}}));
  ValueId result = Convolve(builder, {.input = builder.Pad(conv.input, pad_before, pad_after),
                                      .weights = filters,
                                      .windows = windows,
                                      .groups = conv.groups,
                                      .output = Joined({{input[0]}, blocks, {all_outputs}})});
  result = builder.Reshape(result, Joined({{input[0]}, blocks, {conv.groups}, strides, {outputs}}));
  result = builder.Reshape(builder.Transpose(result, order),
                           Joined({{input[0]}, interleaved, {weights[0]}}));
  return builder.Pad(result, crop_before, crop_after);
}

// One over the number of taps that fall inside the input, for each result along an axis.
std::vector<float> TapShares(const op::Window& window, int64_t input, int64_t output) {
  std::vector<float> shares;
  for (int64_t i = 0; i < output; ++i) {
    const int64_t start = i * window.stride - window.pad_before;
    const int64_t first = start >= 0 ? 0 : DivideRoundUp(-start, window.dilation);
    const int64_t end =
        std::min(window.size, DivideRoundUp(std::max<int64_t>(input - start, 0), window.dilation));
    shares.push_back(1.0f / static_cast<float>(std::max<int64_t>(end - first, 1)));
  }
  if (std::equal(shares.begin() + 1, shares.end(), shares.begin())) shares.resize(1);
  return shares;
}

// The same number, for an axis whose size varies. It is computed for every element of the result,
// which costs less than a launch of its own.
ValueId TapCounts(Builder& builder, const op::Window& window, const Size& input,
                  const Sizes& result, int axis) {
  const auto number = [&](int64_t value) { return builder.SizeValue(value); };
  // How many taps of an endless window lie before this position.
  const auto taps_before = [&](const Size& position) {
    Sizes shape(result.size(), 1);
    shape[axis] = result[axis];
    const ValueId distance =
        builder.Add(op::Range{.start = position + window.pad_before + window.dilation - 1,
                              .count = result[axis],
                              .step = -window.stride},
                    {});
    return builder.Map(MapOp::kDivide, {builder.Broadcast(builder.Reshape(distance, shape), result),
                                        number(window.dilation)});
  };
  ValueId count = number(window.size);
  if (window.pad_after > 0) count = builder.Map(MapOp::kMin, {count, taps_before(input)});
  if (window.pad_before > 0) {
    count = builder.Map(MapOp::kSubtract,
                        {count, builder.Map(MapOp::kMax, {taps_before(0), number(0)})});
  }
  return builder.Cast(builder.Map(MapOp::kMax, {count, number(1)}), ScalarType::kFloat32);
}

template <typename Conv>
ChannelsLast WithChannelsLast(Builder& builder, const Node& node, const Conv& conv) {
  const int last = node.type.rank() - 1;
  Sizes output = node.type.shape;
  std::rotate(output.begin() + conv.channel_axis, output.begin() + conv.channel_axis + 1,
              output.end());
  return {MoveAxis(builder, node.inputs[0], conv.channel_axis, last),
          MoveAxis(builder, node.inputs[1], conv.channel_axis, last), conv.windows, conv.groups,
          output};
}

}  // namespace

ValueId LowerConv(Builder& builder, const Node& node) {
  const auto* conv = node.As<op::Conv>();
  const auto* transposed = node.As<op::ConvTranspose>();
  const int channel_axis = conv != nullptr ? conv->channel_axis : transposed->channel_axis;
  ValueId result = conv != nullptr
                       ? Convolve(builder, WithChannelsLast(builder, node, *conv))
                       : ConvolveTransposed(builder, WithChannelsLast(builder, node, *transposed));
  result = MoveAxis(builder, result, node.type.rank() - 1, channel_axis);
  if (node.inputs.size() < 3) return result;
  Sizes bias(node.type.rank(), 1);
  bias[channel_axis] = node.type.shape[channel_axis];
  return builder.Map(MapOp::kAdd, {result, builder.Reshape(node.inputs[2], bias)});
}

ValueId LowerPool(Builder& builder, const Node& node) {
  const op::Pool& pool = *node.As<op::Pool>();
  const int rank = node.type.rank();
  const Sizes input = builder.shape(node.inputs[0]);
  op::Reduce reduce = {.combine = pool.kind == op::Pool::Kind::kMax ? op::Combine::kMax
                                                                    : op::Combine::kSum};
  op::View windows = {.fill = op::IdentityOf(reduce.combine, node.type.scalar)};
  for (int axis = 0; axis < rank; ++axis) {
    windows.axes.push_back(
        {.size = node.type.shape[axis], .source = axis, .step = pool.windows[axis].stride});
    windows.start.push_back(-pool.windows[axis].pad_before);
  }
  for (int axis = 0; axis < rank; ++axis) {
    if (pool.windows[axis].size == 1) continue;
    reduce.axes.push_back(static_cast<int>(windows.axes.size()));
    windows.axes.push_back(
        {.size = pool.windows[axis].size, .source = axis, .step = pool.windows[axis].dilation});
  }
  ValueId result = InPieces(
      builder, node.inputs[0], windows, 0, rank, [](int axis) { return axis; },
      [&](ValueId piece) { return reduce.axes.empty() ? piece : builder.Add(reduce, {piece}); });
  result = builder.Reshape(result, node.type.shape);
  if (pool.kind == op::Pool::Kind::kMax) return result;

  ValueId share = builder.Scalar(ScalarType::kFloat32, 1);
  for (int axis = 0; axis < rank; ++axis) {
    const op::Window& window = pool.windows[axis];
    std::vector<float> shares = {1 / static_cast<float>(window.size)};
    if (input[axis].is_fixed()) {
      shares = TapShares(window, input[axis].value(), node.type.shape[axis].value());
    } else if (window.pad_before + window.pad_after > 0) {
      result = builder.Map(
          MapOp::kDivide, {result, TapCounts(builder, window, input[axis], node.type.shape, axis)});
      continue;
    }
    Shape shape(rank, 1);
    shape[axis] = static_cast<int64_t>(shares.size());
    share = builder.Map(MapOp::kMultiply,
                        {share, builder.Constant(Tensor::OfFloats(shape, std::move(shares)))});
  }
  return builder.Map(MapOp::kMultiply, {result, share});
}

}  // namespace ingot
