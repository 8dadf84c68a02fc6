// Winograd's method makes a tile of a 3x3 convolution's result with one multiplication for each
// input under that tile, instead of nine for each output. Its three transforms are separable
// filters, so it needs no primitive of its own.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "gpu/common/base/arithmetic.h"
#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"
#include "gpu/common/target/occupancy.h"

namespace ingot {
namespace {

constexpr int kTaps = 3;

// The transforms grow with the sum of the channel counts, and the saving with their product.
constexpr int64_t kFewestChannels = 24;
// The weights grow fourfold, so they must be used often.
constexpr int64_t kFewestTiles = 36;
// For each thread that the device runs at once; less would not pay for two more launches.
constexpr int64_t kFewestMultiplies = 12'000;

using Matrix = std::vector<std::vector<double>>;

struct Transforms {
  Matrix input;
  Matrix weights;
  Matrix output;
};

// The coefficients, lowest first, of the product of (x - point) over all points but one.
std::vector<double> Polynomial(const std::vector<double>& points, int skipped) {
  std::vector<double> coefficients(points.size() + 1);
  coefficients[0] = 1;
  for (int i = 0; i < points.size(); ++i) {
    if (i == skipped) continue;
    double lower = 0;
    for (double& c : coefficients) lower = std::exchange(c, lower - points[i] * c);
  }
  return coefficients;
}

// By Toom and Cook: evaluates at the points and at infinity, multiplies, and interpolates.
Transforms TransformsFor(const std::vector<double>& points) {
  const int size = static_cast<int>(points.size()) + 1;
  Transforms transforms = {.output = Matrix(size - kTaps + 1)};
  for (int i = 0; i < size; ++i) {
    const bool is_infinite = i == points.size();
    const auto power = [&](int exponent, size_t count) {
      return is_infinite ? static_cast<double>(exponent + 1 == count)
                         : std::pow(points[i], exponent);
    };
    std::vector<double>& input = transforms.input.emplace_back(Polynomial(points, i));
    double at_point = 0;
    double gain = 0;
    for (int k = 0; k < size; ++k) {
      at_point += input[k] * power(k, size);
      gain += std::abs(input[k]);
    }
    // With no gain, a transformed input fits wherever the input did.
    for (double& coefficient : input) coefficient /= gain;
    transforms.weights.emplace_back();
    for (int k = 0; k < kTaps; ++k)
      transforms.weights[i].push_back(power(k, kTaps) * gain / at_point);
    for (int k = 0; k < transforms.output.size(); ++k) {
      transforms.output[k].push_back(power(k, transforms.output.size()));
    }
  }
  return transforms;
}

// Applies `matrix` to the inputs from `start`, then to those `stride` further on, and so on.
op::Resample::Axis Tiled(const Matrix& matrix, int axis, int64_t inputs, int64_t outputs,
                         int64_t start, int64_t stride) {
  const auto period = static_cast<int64_t>(matrix.size());
  op::Resample::Axis filter = {.axis = axis, .taps = static_cast<int>(matrix[0].size())};
  for (int64_t i = 0; i < outputs; ++i) {
    for (int tap = 0; tap < filter.taps; ++tap) {
      const int64_t wanted = start + i / period * stride + tap;
      const int64_t inside = std::clamp<int64_t>(wanted, 0, inputs - 1);
      filter.indices.push_back(static_cast<int32_t>(inside));
      filter.weights.push_back(inside == wanted ? static_cast<float>(matrix[i % period][tap]) : 0);
    }
  }
  return filter;
}

ValueId Convolve(Builder& builder, const Node& node, const Transforms& transforms) {
  const op::Conv& conv = *node.As<op::Conv>();
  const bool is_channels_last = conv.channel_axis == 3;
  const auto channels_last = [&](ValueId value) {
    return is_channels_last ? value : builder.Transpose(value, {0, 2, 3, 1});
  };
  const ValueId input = channels_last(node.inputs[0]);
  const ValueId weights = channels_last(node.inputs[1]);
  const Sizes from = builder.shape(input);
  const Size outputs = builder.shape(weights)[0];
  const auto size = static_cast<int64_t>(transforms.input.size());
  const auto tile = static_cast<int64_t>(transforms.output.size());

  op::Resample of_input, of_weights, of_output;
  Shape tiles;
  for (const int axis : {1, 2}) {
    const int64_t length = node.type.shape[is_channels_last ? axis : axis + 1].value();
    tiles.push_back(DivideRoundUp(length, tile));
    of_input.axes.push_back(Tiled(transforms.input, axis, from[axis].value(), tiles.back() * size,
                                  -conv.windows[axis - 1].pad_before, tile));
    of_weights.axes.push_back(Tiled(transforms.weights, axis, kTaps, size, 0, 0));
    of_output.axes.push_back(Tiled(transforms.output, axis, tiles.back() * size, length, 0, size));
  }

  // One product for each place in a tile.
  ValueId left = builder.Add(of_input, {input});
  left = builder.Reshape(left, {from[0] * tiles[0], size, tiles[1], size, from[3]});
  left = builder.Reshape(builder.Transpose(left, {1, 3, 0, 2, 4}),
                         {size * size, from[0] * tiles[0] * tiles[1], from[3]});
  const ValueId right =
      builder.Reshape(builder.Transpose(builder.Add(of_weights, {weights}), {1, 2, 3, 0}),
                      {size * size, from[3], outputs});
  ValueId result = builder.Add(op::MatMul{}, {left, right});
  result = builder.Reshape(result, {size, size, from[0] * tiles[0], tiles[1], outputs});
  result = builder.Reshape(builder.Transpose(result, {2, 0, 3, 1, 4}),
                           {from[0], tiles[0] * size, tiles[1] * size, outputs});
  result = builder.Add(of_output, {result});
  if (node.inputs.size() == 3) result = builder.Map(MapOp::kAdd, {result, node.inputs[2]});
  return is_channels_last ? result : builder.Transpose(result, {0, 3, 1, 2});
}

bool Pays(const Builder& builder, const Node& node, const GpuInfo& info, int64_t tile) {
  const auto* conv = node.As<op::Conv>();
  const auto is_plain = [](const op::Window& window) {
    return window.size == kTaps && window.stride == 1 && window.dilation == 1;
  };
  if (conv == nullptr || !IsFloat(node.type.scalar) || conv->groups != 1 ||
      conv->windows.size() != 2 ||
      !std::all_of(conv->windows.begin(), conv->windows.end(), is_plain) ||
      !builder.node(node.inputs[1]).Is<op::Constant>()) {
    return false;
  }
  const Sizes from = builder.shape(node.inputs[0]);
  const int64_t inputs = from[conv->channel_axis].value();
  const int64_t outputs = node.type.shape[conv->channel_axis].value();
  const int64_t batch = builder.graph().Typical(from[0]);
  int64_t pixels = batch;
  int64_t tiles_in_picture = 1;
  for (const int axis : op::WindowedAxes(4, conv->channel_axis)) {
    // The transforms' tables are for one size of picture.
    if (!from[axis].is_fixed()) return false;
    pixels *= node.type.shape[axis].value();
    tiles_in_picture *= DivideRoundUp(node.type.shape[axis].value(), tile);
  }
  const int64_t tiles = batch * tiles_in_picture;
  const int64_t places = (tile + kTaps - 1) * (tile + kTaps - 1);
  const int64_t multiplies = tiles * places;
  const int64_t largest = from[0].max() * tiles_in_picture * places * std::max(inputs, outputs) *
                          SizeOf(node.type.scalar);
  return inputs * outputs >= kFewestChannels * (inputs + outputs) && tiles >= kFewestTiles &&
         2 * multiplies <= kTaps * kTaps * pixels &&
         largest <= std::min<int64_t>(info.limits.buffer_bytes, INT32_MAX) &&
         kTaps * kTaps * pixels * inputs * outputs >= kFewestMultiplies * ThreadsToFill(info);
}

}  // namespace

absl::StatusOr<Graph> UseWinograd(const Graph& graph, const GpuInfo& info, bool is_half_precision) {
  if (is_half_precision && info.Can(Ability::kMatrixUnits)) return graph;
  // Tiles of four magnify rounding too much for halves. These points magnify it least.
  const double root = std::sqrt(2.0);
  const Transforms transforms = is_half_precision
                                    ? TransformsFor({0, 1, -1})
                                    : TransformsFor({0, root / 2, -root / 2, root, -root});
  return Rewrite(graph, [&](Builder& builder, const Node& node, ValueId /*old*/) {
    return Pays(builder, node, info, static_cast<int64_t>(transforms.output.size()))
               ? Convolve(builder, node, transforms)
               : Keep(builder, node);
  });
}

}  // namespace ingot
