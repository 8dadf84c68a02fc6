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

// The depthwise kernel unrolls its window.
constexpr int64_t kMostDepthwiseTaps = 81;

// A convolution of [N, spatial..., C] with [O, taps..., C / groups].
struct ChannelsLast {
  ValueId input;
  ValueId weights;
  std::vector<op::Window> windows;
  int64_t groups;
  Shape output;
};

Shape Joined(std::initializer_list<Shape> parts) {
  Shape all;
  for (const Shape& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Shape Middle(const Shape& shape) { return {shape.begin() + 1, shape.end() - 1}; }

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
  for (const op::View::Axis& axis : view.axes) elements *= static_cast<double>(axis.size);
  int cut = first_axis;
  while (cut < end_axis && view.axes[cut].size == 1) ++cut;
  if (elements <= kMaxElements || cut == end_axis || !builder.status().ok()) {
    const ValueId windows = builder.Add(view, {input});
    return builder.status().ok() ? work(windows) : windows;
  }
  op::View head = view;
  op::View tail = view;
  head.axes[cut].size /= 2;
  tail.axes[cut].size -= head.axes[cut].size;
  tail.start[view.axes[cut].source] += head.axes[cut].size * view.axes[cut].step;
  return builder.Add(op::Concat{join_axis(cut)},
                     {InPieces(builder, input, head, first_axis, end_axis, join_axis, work),
                      InPieces(builder, input, tail, first_axis, end_axis, join_axis, work)});
}

// [groups, pixels, taps * channels] times [groups, taps * channels, outputs].
ValueId AsProduct(Builder& builder, const ChannelsLast& conv) {
  const int axes = static_cast<int>(conv.windows.size());
  const Shape input = builder.shape(conv.input);
  const Shape taps = Middle(builder.shape(conv.weights));
  const int64_t channels = input.back() / conv.groups;
  const int64_t outputs = conv.output.back() / conv.groups;
  // With whole slices for each tap, no vector straddles two pixels.
  const int64_t padded_channels = ElementCount(taps) > 1 ? RoundUp(channels, kLanes) : channels;
  const int64_t depth = ElementCount(taps) * padded_channels;

  // From [groups, outputs, taps..., channels], and from [N, spatial..., groups, channels].
  op::View filters = {.axes = {{conv.groups, 0}}, .start = Shape(axes + 3, 0)};
  op::View windows = {.axes = {{conv.groups, axes + 1}, {input[0], 0}}, .start = filters.start};
  for (int i = 0; i < axes; ++i) {
    windows.axes.push_back({conv.output[i + 1], i + 1, conv.windows[i].stride});
    windows.start[i + 1] = -conv.windows[i].pad_before;
  }
  for (int i = 0; i < axes; ++i) {
    windows.axes.push_back({taps[i], i + 1, conv.windows[i].dilation});
    filters.axes.push_back({taps[i], i + 2});
  }
  windows.axes.push_back({padded_channels, axes + 2});
  filters.axes.insert(filters.axes.end(), {{padded_channels, axes + 2}, {outputs, 1}});

  const ValueId grouped_weights =
      builder.Reshape(conv.weights, Joined({{conv.groups, outputs}, taps, {channels}}));
  const ValueId right =
      builder.Reshape(builder.Add(filters, {grouped_weights}), {conv.groups, depth, outputs});
  const ValueId grouped_input =
      builder.Reshape(conv.input, Joined({{input[0]}, Middle(input), {conv.groups, channels}}));
  const ValueId product = InPieces(
      builder, grouped_input, windows, 1, axes + 2, [](int) { return 1; },
      [&](ValueId piece) {
        const int64_t rows = ElementCount(builder.shape(piece)) / conv.groups / depth;
        return builder.Add(op::MatMul{},
                           {builder.Reshape(piece, {conv.groups, rows, depth}), right});
      });
  return builder.Reshape(MoveAxis(builder, product, 0, 1), conv.output);
}

ValueId AsDepthwise(Builder& builder, ChannelsLast conv) {
  const Shape result = conv.output;
  Shape input = builder.shape(conv.input);
  const int64_t channels = result.back();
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
  return builder.Reshape(builder.Add(op::Conv{3, conv.windows, channels}, {source, weights}),
                         result);
}

ValueId Convolve(Builder& builder, const ChannelsLast& conv) {
  if (!builder.status().ok()) return conv.input;
  const TensorType weights = builder.type(conv.weights);
  const bool is_depthwise = conv.groups > 1 && weights.shape.back() == 1 &&
                            IsFloat(weights.scalar) && conv.windows.size() <= 2 &&
                            ElementCount(Middle(weights.shape)) <= kMostDepthwiseTaps;
  return is_depthwise ? AsDepthwise(builder, conv) : AsProduct(builder, conv);
}

// Puts zeros between the taps along one axis.
ValueId Dilated(Builder& builder, ValueId weights, int axis, int64_t dilation) {
  if (dilation == 1 || !builder.status().ok()) return weights;
  Shape shape = builder.shape(weights);
  Shape split = shape;
  split.insert(split.begin() + axis + 1, 1);
  Shape after(split.size(), 0);
  after[axis + 1] = dilation - 1;
  shape[axis] *= dilation;
  return builder.Reshape(
      builder.Pad(builder.Reshape(weights, split), Shape(split.size(), 0), after), shape);
}

// Outputs whose positions are equal modulo the stride use the same taps, and so are an ordinary
// convolution. All of those run as one, with more channels, which are then interleaved.
ValueId ConvolveTransposed(Builder& builder, ChannelsLast conv) {
  const int axes = static_cast<int>(conv.windows.size());
  for (int i = 0; i < axes; ++i) {
    conv.weights = Dilated(builder, conv.weights, i + 1, conv.windows[i].dilation);
  }
  if (!builder.status().ok()) return conv.input;
  const Shape input = builder.shape(conv.input);
  const Shape weights = builder.shape(conv.weights);
  const int64_t outputs = weights[0] / conv.groups;

  // From [groups, outputs, taps..., channels] to [groups, phases..., outputs, taps..., channels].
  op::View phases = {.axes = std::vector<op::View::Axis>(2 * axes + 3),
                     .start = Shape(axes + 3, 0)};
  phases.axes[0] = {conv.groups, 0};
  phases.axes[axes + 1] = {outputs, 1};
  phases.axes.back() = {weights.back(), axes + 2};
  Shape strides, taps, blocks, interleaved;
  Shape pad_before(axes + 2), pad_after(axes + 2);    // Of the input.
  Shape crop_before(axes + 2), crop_after(axes + 2);  // Of the result, as negative padding.
  std::vector<int> order = {0};
  std::vector<op::Window> windows;
  for (int i = 0; i < axes; ++i) {
    const op::Window& window = conv.windows[i];
    const int64_t skipped = (window.pad_before % window.stride + window.stride) % window.stride;
    strides.push_back(window.stride);
    taps.push_back(DivideRoundUp(window.span(), window.stride));
    blocks.push_back(DivideRoundUp(skipped + conv.output[i + 1], window.stride));
    interleaved.push_back(blocks[i] * window.stride);
    windows.push_back({.size = taps[i]});
    phases.start[i + 2] = (taps[i] - 1) * window.stride;
    phases.axes[i + 1] = {window.stride, i + 2};
    phases.axes[axes + 2 + i] = {taps[i], i + 2, -window.stride};
    pad_before[i + 1] = taps[i] - 1 - (window.pad_before - skipped) / window.stride;
    pad_after[i + 1] = blocks[i] + taps[i] - 1 - pad_before[i + 1] - input[i + 1];
    crop_before[i + 1] = -skipped;
    crop_after[i + 1] = skipped + conv.output[i + 1] - interleaved[i];
    order.insert(order.end(), {i + 1, axes + 2 + i});
  }
  order.insert(order.end(), {axes + 1, 2 * axes + 2});

  const int64_t all_outputs = weights[0] * ElementCount(strides);
  ValueId filters = builder.Reshape(
      conv.weights, Joined({{conv.groups, outputs}, Middle(weights), {weights.back()}}));
  filters = builder.Reshape(builder.Add(phases, {filters}),
                            Joined({{all_outputs}, taps, {weights.back()}}));
  ValueId result =
      Convolve(builder, {builder.Pad(conv.input, pad_before, pad_after), filters, windows,
                         conv.groups, Joined({{input[0]}, blocks, {all_outputs}})});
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

template <typename Conv>
ChannelsLast WithChannelsLast(Builder& builder, const Node& node, const Conv& conv) {
  const int last = node.type.rank() - 1;
  Shape output = node.type.shape;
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
  Shape bias(node.type.rank(), 1);
  bias[channel_axis] = node.type.shape[channel_axis];
  return builder.Map(MapOp::kAdd, {result, builder.Reshape(node.inputs[2], bias)});
}

ValueId LowerPool(Builder& builder, const Node& node) {
  const op::Pool& pool = *node.As<op::Pool>();
  const int rank = node.type.rank();
  const Shape input = builder.shape(node.inputs[0]);
  op::Reduce reduce = {pool.kind == op::Pool::Kind::kMax ? op::Combine::kMax : op::Combine::kSum};
  op::View windows = {.fill = op::IdentityOf(reduce.combine, node.type.scalar)};
  for (int axis = 0; axis < rank; ++axis) {
    windows.axes.push_back({node.type.shape[axis], axis, pool.windows[axis].stride});
    windows.start.push_back(-pool.windows[axis].pad_before);
  }
  for (int axis = 0; axis < rank; ++axis) {
    if (pool.windows[axis].size == 1) continue;
    reduce.axes.push_back(static_cast<int>(windows.axes.size()));
    windows.axes.push_back({pool.windows[axis].size, axis, pool.windows[axis].dilation});
  }
  ValueId result = InPieces(
      builder, node.inputs[0], windows, 0, rank, [](int axis) { return axis; },
      [&](ValueId piece) { return reduce.axes.empty() ? piece : builder.Add(reduce, {piece}); });
  result = builder.Reshape(result, node.type.shape);
  if (pool.kind == op::Pool::Kind::kMax) return result;

  ValueId share = builder.Scalar(ScalarType::kFloat32, 1);
  for (int axis = 0; axis < rank; ++axis) {
    std::vector<float> shares = TapShares(pool.windows[axis], input[axis], node.type.shape[axis]);
    Shape shape(rank, 1);
    shape[axis] = static_cast<int64_t>(shares.size());
    share = builder.Map(MapOp::kMultiply,
                        {share, builder.Constant(Tensor::OfFloats(shape, std::move(shares)))});
  }
  return builder.Map(MapOp::kMultiply, {result, share});
}

}  // namespace ingot
