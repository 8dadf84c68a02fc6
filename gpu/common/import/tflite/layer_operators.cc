#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "flatbuffers/flatbuffers.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/ratio.h"
#include "gpu/common/import/lower/recurrent.h"
#include "gpu/common/import/lower/resize.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/lower/windows.h"
#include "gpu/common/import/tflite/node.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/value_type.h"

// Convolutions, pooling, resizing, normalization, and dense and recurrent layers.
namespace ingot::tflite {
namespace {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.
using Code = schema::Builtin;
using schema::Padding;

// Early dynamic-range models store signed weights under the type uint8.
Value Weights(Node& node, int index) {
  if (IsFloat(node.Raw(0).scalar()) && node.Raw(index).scalar() == ScalarType::kUint8) {
    return node.Refuse("an early dynamic-range model, with uint8 weights for float inputs,");
  }
  return node[index];
}

// The windows for an image of shape `image`, whose channels come last.
std::vector<Window> MakeWindows(Node& node, const Sizes& image, const Shape& sizes,
                                const Shape& strides, const Shape& dilations, Padding padding) {
  std::vector<Window> windows;
  if (!node.Require(image.size() == strides.size() + 2 && sizes.size() == strides.size(),
                    "the input or the weights have the wrong rank") ||
      !node.Require(padding == Padding::SAME || padding == Padding::VALID,
                    "the padding is unknown")) {
    return windows;
  }
  for (size_t i = 0; i < sizes.size(); ++i) {
    const Window window{.size = sizes[i], .stride = strides[i], .dilation = dilations[i]};
    windows.push_back(padding == Padding::SAME ? PadToSame(window, image[i + 1]) : window);
  }
  return windows;
}

// The sizes of the weights' inner axes.
Shape KernelOf(Value weights) {
  Shape sizes;
  for (int axis = 1; axis + 1 < weights.rank(); ++axis) sizes.push_back(weights.FixedSize(axis));
  return sizes;
}

bool IsAllZeros(Value constant) {
  const std::vector<double> values = constant.Doubles();
  return std::count(values.begin(), values.end(), 0) == values.size();
}

// A bias that arrives as integers has no scale in the file, so only its zeros have a known value.
Value RealBias(Value bias) {
  if (!IsFloat(bias.scalar()) && !IsAllZeros(bias)) {
    return bias.graph().Refuse("an integer bias without a scale");
  }
  return bias.Float().Flatten();
}

std::vector<Value> WithBias(Value weights, const std::optional<Value>& bias) {
  if (!bias || bias->count() == 0) return {weights};
  return {weights, RealBias(*bias)};
}

template <typename Options>
Value Convolve(Node& node, Value weights, const Options& options, const Shape& strides,
               const Shape& dilations) {
  const Value x = node[0];
  const std::vector<Window> windows =
      MakeWindows(node, x.shape(), KernelOf(weights), strides, dilations, options.padding());
  // Only the channels tell the number of groups.
  const int64_t groups = x.FixedSize(-1) / std::max<int64_t>(weights.FixedSize(-1), 1);
  return Activate(Conv(x, WithBias(weights, node.Optional(2)), x.rank() - 1, windows, groups),
                  options.activation());
}

template <typename Options>
Results Conv2D(Node& node) {
  const auto& options = node.Options<Options>();
  const bool depthwise = std::is_same_v<Options, schema::DepthwiseConv2DOptions>;
  return Convolve(node, depthwise ? Weights(node, 1).Transpose({3, 1, 2, 0}) : Weights(node, 1),
                  options, {options.stride_h(), options.stride_w()},
                  {options.dilation_h(), options.dilation_w()});
}

Results ImportConv3D(Node& node) {
  const auto& options = node.Options<schema::Conv3DOptions>();
  return Convolve(node, node[1].MoveAxis(-1, 0), options,
                  {options.stride_d(), options.stride_h(), options.stride_w()},
                  {options.dilation_d(), options.dilation_h(), options.dilation_w()});
}

// The padding is that of the convolution from `shape` back to the input.
Value ConvolveTransposed(Node& node, Value x, const std::vector<Value>& weights, const Sizes& shape,
                         const Shape& strides, const Shape& dilations, Padding padding) {
  std::vector<Window> windows =
      MakeWindows(node, shape, KernelOf(weights[0]), strides, dilations, padding);
  for (int i = 0; i < windows.size(); ++i) {
    Window& window = windows[i];
    window.pad_after =
        (x.size(i + 1) - 1) * window.stride + window.span() - window.pad_before - shape[i + 1];
  }
  return ConvTranspose(x, weights, x.rank() - 1, windows);
}

Results ImportTransposeConv(Node& node) {
  const auto& options = node.Options<schema::TransposeConvOptions>();
  return Activate(
      ConvolveTransposed(node, node[2], WithBias(node[1], node.Optional(3)), node[0].AsSizes(),
                         {options.stride_h(), options.stride_w()}, {1, 1}, options.padding()),
      options.activation());
}

Results ImportConv3DTranspose(Node& node) {
  const auto& options = node.Options<schema::Conv3DOptions>();
  return Activate(
      ConvolveTransposed(
          node, node[2], WithBias(node[1].MoveAxis(3, 0), node.Optional(3)), node[0].AsSizes(),
          {options.stride_d(), options.stride_h(), options.stride_w()},
          {options.dilation_d(), options.dilation_h(), options.dilation_w()}, options.padding()),
      options.activation());
}

// MediaPipe's own. Its options are three int32: the padding counted from 1, and the strides across
// and down.
Results ImportTransposeConvBias(Node& node) {
  const flatbuffers::Vector<uint8_t>* stored = node.stored().custom_options();
  int32_t options[3];
  if (!stored || stored->size() < sizeof(options)) return node.Invalid("the options are missing");
  std::memcpy(options, stored->data(), sizeof(options));
  if (options[0] != 1 && options[0] != 2) return node.Invalid("the padding is unknown");
  const Padding padding = options[0] == 1 ? Padding::SAME : Padding::VALID;
  const Shape strides = {options[2], options[1]};
  Sizes shape(4, 1);
  for (int axis : {1, 2}) {
    const Size last = padding == Padding::SAME ? strides[axis - 1] : node[1].size(axis);
    shape[axis] = (node[0].size(axis) - 1) * strides[axis - 1] + last;
  }
  return ConvolveTransposed(node, node[0], WithBias(node[1], node.Optional(2)), shape, strides,
                            {1, 1}, padding);
}

Value PoolImage(Node& node, Value x, op::Pool::Kind kind) {
  const auto& options = node.Options<schema::Pool2DOptions>();
  std::vector<Window> windows =
      MakeWindows(node, x.shape(), {options.window_h(), options.window_w()},
                  {options.stride_h(), options.stride_w()}, {1, 1}, options.padding());
  windows.emplace(windows.begin());
  windows.emplace_back();
  return Pool(x, kind, windows);
}

template <op::Pool::Kind kKind>
Results Pool2D(Node& node) {
  return Activate(PoolImage(node, node[0], kKind),
                  node.Options<schema::Pool2DOptions>().activation());
}

Results ImportL2Pool(Node& node) {
  return Activate(Sqrt(PoolImage(node, Square(node[0]), op::Pool::Kind::kAverage)),
                  node.Options<schema::Pool2DOptions>().activation());
}

template <Resizing::Filter kFilter, typename Options>
Results Resize2D(Node& node) {
  const bool align = node.Options<Options>().align_corners();
  const Ratio half(node.Options<Options>().half_pixel_centers() ? 1 : 0, 2);
  const Sizes sizes = node[1].Reshape({2}).AsSizes();
  if (!node[0].RequireRank(4)) return node.Failed();
  std::vector<Resizing> axes;
  for (int axis : {1, 2}) {
    const Size& size = sizes[axis - 1];
    const Size ends = align ? Size::Min(size - 1, 1) : 0;
    const Ratio step(node[0].size(axis) - ends, size - ends);
    axes.push_back(
        {.axis = axis,
         .size = size,
         .start = kFilter == Resizing::Filter::kLinear ? half * step - half : half * step,
         .step = step,
         .filter = kFilter,
         .rounding = align ? Resizing::Rounding::kHalfUp : Resizing::Rounding::kDown});
  }
  return Resize(node[0], axes);
}

Results ImportSoftmax(Node& node) {
  const float beta = node.Options<schema::SoftmaxOptions>().beta();
  return (beta == 1 ? node[0] : node[0] * beta).Apply(op::Softmax{.axis = node[0].Axis(-1)});
}

Results ImportLogSoftmax(Node& node) {
  return node[0].Apply(op::Softmax{.axis = node[0].Axis(-1), .logarithm = true});
}

Results ImportL2Normalization(Node& node) {
  constexpr double kLeastLength = 1e-6;
  return Activate(node[0] / Max(Sqrt(Sum(Square(node[0]), {-1})), kLeastLength),
                  node.Options<schema::L2NormOptions>().activation());
}

Results ImportLocalResponseNorm(Node& node) {
  const auto& options = node.Options<schema::LocalResponseNormalizationOptions>();
  const int64_t radius = std::min<int64_t>(options.radius(), node[0].size(-1).max());
  return LocalResponseNorm(node[0], -1,
                           {.size = 2 * radius + 1, .pad_before = radius, .pad_after = radius},
                           options.bias(), options.alpha(), options.beta());
}

Results ImportFullyConnected(Node& node) {
  const auto& options = node.Options<schema::FullyConnectedOptions>();
  if (options.weights_format() != 0) return node.Refuse("the shuffled format of weights");
  const Value weights = Weights(node, 1);
  const Value x = options.keep_rank() ? node[0] : ReshapeInferring(node[0], {-1, weights.size(1)});
  const Value product = Dense(x, weights);
  const bool has_bias = node.Has(2) && node[2].count() != 0;
  return Activate(has_bias ? product + RealBias(node[2]) : product, options.activation());
}

Results ImportBatchMatMul(Node& node) {
  const auto& options = node.Options<schema::BatchMatMulOptions>();
  return MatMul(options.transpose_a() ? node[0].MoveAxis(-1, -2) : node[0],
                options.transpose_b() ? node[1].MoveAxis(-1, -2) : node[1]);
}

// Runs a cell over input 0 times `weights`. The state is zeros of the given widths.
Value RunLayer(Node& node, const Cell& cell, Value weights, Value bias, const Sizes& state_widths,
               bool time_major, bool backward) {
  if (!node[0].RequireRank(3)) return node.Failed();
  const int time_axis = time_major ? 0 : 1;
  const Value inputs = (Dense(node[0], weights) + bias).MoveAxis(time_axis, 0);
  State state;
  for (const Size& width : state_widths) {
    state.push_back(node.graph().Filled({ScalarType::kFloat32, {inputs.size(1), width}}, 0));
  }
  return Unroll(cell, inputs, state, backward).MoveAxis(0, time_axis);
}

// A recurrent layer's state must be a variable, which starts each run as zeros.
void RequireZeroState(Node& node, int first, int count) {
  for (int i = first; i < first + count; ++i) {
    if (!IsAllZeros(node[i])) node.Refuse("an initial state");
  }
}

// The weights, recurrent weights, bias and state are the inputs from `first` on.
template <typename Options>
Value RunRnn(Node& node, int first, bool backward) {
  const auto& options = node.Options<Options>();
  RequireZeroState(node, first + 3, 1);
  const Cell cell = SimpleCell(Weights(node, first + 1),
                               [&](Value x) { return Activate(x, options.activation()); });
  return RunLayer(node, cell, Weights(node, first), node[first + 2], {node[first].size(0)},
                  options.time_major(), backward);
}

// Where the groups of an LSTM's inputs start, counted from its first weights. The gates in a group
// are input, forget, candidate and output; the candidate has no peephole.
enum LstmInput {
  kRecurrent = 4,
  kPeepholes = 8,
  kBiases = 11,
  kProjection = 15,
  kLstmInputCount = 17
};
constexpr int kGateOffsets[Lstm::kGateCount] = {0, 3, 1, 2};

template <typename Options>
Value RunLstm(Node& node, int first, std::optional<int> first_norm, bool backward) {
  const auto& options = node.Options<Options>();
  const bool coupled = !node.Has(first);
  const auto all_gates = [&](int group) {
    std::vector<Value> parts;
    for (int offset : kGateOffsets)
      parts.push_back(Weights(node, group + (coupled && offset == 0 ? 1 : offset)));
    return Concat(parts, 0);
  };
  const auto activate = [&](Value x) { return Activate(x, options.activation()); };
  Lstm lstm{all_gates(first + kRecurrent), Sigmoid, activate, activate};
  for (int gate = 0; gate < Lstm::kGateCount; ++gate) {
    const int offset = kGateOffsets[gate];
    if (gate != Lstm::kCandidate)
      lstm.peepholes[gate] = node.Optional(first + kPeepholes + std::min(offset, 2));
    if (first_norm) lstm.norm_scales[gate] = node.Optional(*first_norm + offset);
    lstm.norm_biases[gate] = node.Optional(first + kBiases + offset);
  }
  if (coupled) lstm.coupled_gate = Lstm::kInput;
  lstm.cell_limit = options.cell_limit();
  if (node.Has(first + kProjection)) {
    lstm.projection = [&, limit = options.projection_limit()](Value x) {
      x = Plus(Dense(x, Weights(node, first + kProjection)),
               node.Optional(first + kProjection + 1));
      return limit > 0 ? Clamp(x, -limit, limit) : x;
    };
  }
  const Sizes widths = {lstm.recurrent_weights.size(1), node[first + 1].size(0)};
  const Value bias = first_norm ? node.graph().Filled(ValueType(), 0) : all_gates(first + kBiases);
  return RunLayer(node, LstmCell(lstm), all_gates(first), bias, widths, options.time_major(),
                  backward);
}

Results ImportRnn(Node& node) { return RunRnn<schema::SequenceRNNOptions>(node, 1, false); }

Results ImportLstm(Node& node) {
  using Options = schema::UnidirectionalSequenceLSTMOptions;
  constexpr int kState = 1 + kLstmInputCount;
  constexpr int kNorms = kState + 2;
  if (node.Options<Options>().diagonal_recurrence()) return node.Refuse("diagonal recurrence");
  const bool normalizes = node.Has(kNorms + 1);
  if (normalizes && !IsFloat(node.Raw(0).scalar()))
    return node.Refuse("integer layer normalization");
  RequireZeroState(node, kState, 2);
  return RunLstm<Options>(node, 1, normalizes ? std::optional(kNorms) : std::nullopt, false);
}

Results BothDirections(Node& node, Value forward, Value backward, int auxiliary_input, bool merge) {
  if (node.Has(auxiliary_input) && node[auxiliary_input].count() != 0) {
    return node.Refuse("an auxiliary input");
  }
  if (merge) return Concat({forward, backward}, -1);
  return {forward, backward};
}

Results ImportBidirectionalRnn(Node& node) {
  using Options = schema::BidirectionalSequenceRNNOptions;
  const Value forward = RunRnn<Options>(node, 1, false);
  return BothDirections(node, forward, RunRnn<Options>(node, 5, true), 9,
                        node.Options<Options>().merge_outputs());
}

Results ImportBidirectionalLstm(Node& node) {
  using Options = schema::BidirectionalSequenceLSTMOptions;
  constexpr int kStates = 1 + 2 * kLstmInputCount;
  RequireZeroState(node, kStates, 4);
  const Value forward = RunLstm<Options>(node, 1, std::nullopt, false);
  return BothDirections(node, forward,
                        RunLstm<Options>(node, 1 + kLstmInputCount, std::nullopt, true),
                        kStates + 4, node.Options<Options>().merge_outputs());
}

constexpr char kStateless[] = "The state starts at zero in every run.";
constexpr char kBidirectional[] = "The state starts at zero in every run. No auxiliary input.";

constexpr Operator kOperators[] = {
    {Code::AVERAGE_POOL_2D, Pool2D<op::Pool::Kind::kAverage>},
    {Code::BATCH_MATMUL, ImportBatchMatMul},
    {Code::BIDIRECTIONAL_SEQUENCE_LSTM, ImportBidirectionalLstm, kBidirectional},
    {Code::BIDIRECTIONAL_SEQUENCE_RNN, ImportBidirectionalRnn, kBidirectional},
    {Code::CONV_2D, Conv2D<schema::Conv2DOptions>},
    {Code::CONV_3D, ImportConv3D},
    {Code::CONV_3D_TRANSPOSE, ImportConv3DTranspose},
    {Code::CUSTOM, ImportTransposeConvBias, "MediaPipe's custom operator.",
     "Convolution2DTransposeBias"},
    {Code::CUSTOM, ImportDetectionPostProcess,
     "A custom operator. One class per detection, and up to 1,000 detections.",
     "TFLite_Detection_PostProcess"},
    {Code::DEPTHWISE_CONV_2D, Conv2D<schema::DepthwiseConv2DOptions>},
    {Code::FULLY_CONNECTED, ImportFullyConnected, "No shuffled weights."},
    {Code::L2_NORMALIZATION, ImportL2Normalization},
    {Code::L2_POOL_2D, ImportL2Pool},
    {Code::LOCAL_RESPONSE_NORMALIZATION, ImportLocalResponseNorm},
    {Code::LOG_SOFTMAX, ImportLogSoftmax},
    {Code::MAX_POOL_2D, Pool2D<op::Pool::Kind::kMax>},
    {Code::RESIZE_BILINEAR, Resize2D<Resizing::Filter::kLinear, schema::ResizeBilinearOptions>},
    {Code::RESIZE_NEAREST_NEIGHBOR,
     Resize2D<Resizing::Filter::kNearest, schema::ResizeNearestNeighborOptions>},
    {Code::SOFTMAX, ImportSoftmax},
    {Code::TRANSPOSE_CONV, ImportTransposeConv},
    {Code::UNIDIRECTIONAL_SEQUENCE_LSTM, ImportLstm, kStateless},
    {Code::UNIDIRECTIONAL_SEQUENCE_RNN, ImportRnn, kStateless},
};

}  // namespace

absl::Span<const Operator> LayerOperators() { return kOperators; }

}  // namespace ingot::tflite
