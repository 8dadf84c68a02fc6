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
#include "gpu/common/import/lower/resize.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/lower/windows.h"
#include "gpu/common/import/tflite/node.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/value_type.h"

// Convolutions, pooling, resizing, normalization and dense layers.
namespace ingot::tflite {
namespace {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.
using Code = schema::Builtin;
using schema::Padding;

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

constexpr Operator kOperators[] = {
    {Code::AVERAGE_POOL_2D, Pool2D<op::Pool::Kind::kAverage>},
    {Code::BATCH_MATMUL, ImportBatchMatMul},
    {Code::CONV_2D, Conv2D<schema::Conv2DOptions>},
    {Code::CONV_3D, ImportConv3D},
    {Code::CONV_3D_TRANSPOSE, ImportConv3DTranspose},
    {Code::CUSTOM, ImportTransposeConvBias, "MediaPipe's custom operator.",
     "Convolution2DTransposeBias"},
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
};

}  // namespace

// Early dynamic-range models store signed weights under the type uint8.
Value Weights(Node& node, int index) {
  if (IsFloat(node.Raw(0).scalar()) && node.Raw(index).scalar() == ScalarType::kUint8) {
    return node.Refuse("an early dynamic-range model, with uint8 weights for float inputs,");
  }
  return node[index];
}

absl::Span<const Operator> LayerOperators() { return kOperators; }

}  // namespace ingot::tflite
