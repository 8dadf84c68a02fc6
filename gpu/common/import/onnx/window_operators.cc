#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/lower/windows.h"
#include "gpu/common/import/onnx/node.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/type_check.h"

// Convolutions, pooling and Fourier transforms.
namespace ingot::onnx {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.

namespace {

enum AutoPad { kExplicit, kValid, kSameUpper, kSameLower };

int ReadAutoPad(Node& node) {
  return node.Choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

// One for each spatial axis of `x`, with the explicit padding. None if they are malformed.
std::vector<op::Window> ReadWindows(Node& node, Value x, const Shape& default_sizes) {
  const size_t count = x.sizes(2).size();
  const Shape sizes = node.Ints("kernel_shape", default_sizes);
  const Shape strides = node.Ints("strides", Shape(count, 1));
  const Shape dilations = node.Ints("dilations", Shape(count, 1));
  const Shape pads = node.Ints("pads", Shape(2 * count, 0));
  const auto is_sound = [&](const Shape& list, size_t length, int64_t least) {
    return list.size() == length && std::all_of(list.begin(), list.end(), [&](int64_t value) {
             return value >= least && value <= kMaxElements;
           });
  };
  std::vector<op::Window> windows;
  if (node.Require(is_sound(sizes, count, 1) && is_sound(strides, count, 1) &&
                       is_sound(dilations, count, 1) && is_sound(pads, 2 * count, 0),
                   "the kernel shape, strides, dilations or pads do not fit the input")) {
    for (size_t i = 0; i < count; ++i) {
      windows.push_back({sizes[i], strides[i], dilations[i], pads[i], pads[count + i]});
    }
  }
  return windows;
}

std::vector<op::Window> PaddedWindows(Node& node, Value x, const Shape& default_sizes) {
  std::vector<op::Window> windows = ReadWindows(node, x, default_sizes);
  const int mode = ReadAutoPad(node);
  for (int i = 0; i < windows.size(); ++i) {
    if (mode == kValid) windows[i].pad_before = windows[i].pad_after = 0;
    if (mode >= kSameUpper) windows[i] = PadToSame(windows[i], x.size(i + 2), mode == kSameLower);
  }
  return windows;
}

Results ImportConv(Node& node) {
  if (node.Has(2)) return Convolve(node, node[0], {node[1], node[2]});
  return Convolve(node, node[0], {node[1]});
}

// ONNX has all the input channels on the weights' axis 0.
Value OutputChannelsFirst(Value weights, int64_t groups) {
  if (groups == 1) return weights.MoveAxis(1, 0);
  const Value grouped = ReshapeInferring(weights, Join({{groups, -1}, weights.sizes(1)}));
  return ReshapeInferring(grouped.MoveAxis(2, 1), Join({{-1, grouped.size(1)}, weights.sizes(2)}));
}

Results ImportConvTranspose(Node& node) {
  const Value x = node[0];
  op::ConvTranspose conv{1, ReadWindows(node, x, node[1].sizes(2)), node.Int("group", 1)};
  const size_t count = conv.windows.size();
  const int mode = ReadAutoPad(node);
  const Shape extra = node.Ints("output_padding", Shape(count, 0));
  const Shape wanted = node.Ints("output_shape");
  if (extra.size() != count || (!wanted.empty() && wanted.size() < count)) {
    return node.Invalid("the output's padding or shape does not fit the input");
  }
  for (int i = 0; i < count; ++i) {
    op::Window& window = conv.windows[i];
    if (mode == kValid) window.pad_before = window.pad_after = 0;
    if (!wanted.empty() || mode >= kSameUpper) {
      const int64_t size =
          wanted.empty() ? x.size(i + 2) * window.stride : wanted[wanted.size() - count + i];
      const int64_t total = (x.size(i + 2) - 1) * window.stride + window.span() + extra[i] - size;
      window.pad_before = std::max<int64_t>(mode == kSameUpper ? total / 2 : total - total / 2, 0);
      window.pad_after = total - window.pad_before;
    }
    window.pad_after -= extra[i];
  }
  std::vector<Value> weights = {OutputChannelsFirst(node[1], conv.groups)};
  if (node.Has(2)) weights.push_back(node[2]);
  return x.Apply(std::move(conv), weights);
}

// One for every axis of `x`.
std::vector<op::Window> PoolWindows(Node& node, Value x) {
  std::vector<op::Window> windows = PaddedWindows(node, x, {});
  windows.insert(windows.begin(), 2, {});
  return windows;
}

// With ceil_mode, pads further so that a last, partial window fits, unless it starts in the
// padding.
std::vector<op::Window> WithCeiling(Node& node, Value x, std::vector<op::Window> windows) {
  if (!node.Flag("ceil_mode")) return windows;
  for (int axis = 0; axis < windows.size(); ++axis) {
    op::Window& window = windows[axis];
    const int64_t slack = x.size(axis) + window.pad_before + window.pad_after - window.span();
    const int64_t last_start = RoundUp(std::max<int64_t>(slack, 0), window.stride);
    if (last_start < x.size(axis) + window.pad_before) window.pad_after += last_start - slack;
  }
  return windows;
}

// The cells of each window, along a new last axis. `pooled` is the shape of the pool's result.
Value WindowCells(Value x, const std::vector<op::Window>& windows, const Shape& pooled,
                  double fill) {
  op::View view = op::IdentityView(pooled);
  view.fill = fill;
  for (int axis = 2; axis < pooled.size(); ++axis) {
    view.start[axis] = -windows[axis].pad_before;
    view.axes[axis].step = windows[axis].stride;
    view.axes.push_back({windows[axis].size, axis, windows[axis].dilation});
  }
  return ReshapeInferring(x.Apply(view), Join({pooled, {-1}}));
}

Results ImportMaxPool(Node& node) {
  const Value x = node[0].Float();
  const bool column_major = node.Flag("storage_order");
  const std::vector<op::Window> windows = WithCeiling(node, x, PoolWindows(node, x));
  const Value pooled = x.Apply(op::Pool{op::Pool::Kind::kMax, windows});
  if (!node.Wants(1) || !node.graph().ok()) return pooled.Cast(node[0].scalar());

  std::vector<int64_t> order = AxisRange(0, x.rank());
  if (column_major) std::reverse(order.begin() + 2, order.end());
  const Value positions =
      node.graph().Iota(x.count()).Reshape(x.Transpose(order).shape()).Transpose(order);
  const double lowest = op::IdentityOf(op::Combine::kMax, x.scalar());
  const Value best = TopK(WindowCells(x, windows, pooled.shape(), lowest), -1, 1, true)[1];
  const Value indices =
      WindowCells(positions, windows, pooled.shape(), 0).Apply(op::Gather{x.rank()}, {best});
  return {pooled.Cast(node[0].scalar()), indices.Reshape(pooled.shape()).Cast(ScalarType::kInt64)};
}

Results ImportMaxUnpool(Node& node) {
  const Value x = node[0];
  Shape shape = x.sizes(0, 2);
  for (const op::Window& window : ReadWindows(node, x, {})) {
    shape.push_back((x.size(static_cast<int>(shape.size())) - 1) * window.stride + window.size -
                    window.pad_before - window.pad_after);
  }
  // ONNX's own tests count the indices in the natural shape; PyTorch and ONNX Runtime, in this one.
  if (node.Has(2) && node[2].Ints() != shape)
    return node.Refuse("an output_shape other than the natural one");
  const Value zeros = node.graph().Filled({x.scalar(), shape}, 0).Flatten();
  return zeros.Apply(op::Scatter{}, {node[1].Flatten(), x.Flatten()}).Reshape(shape);
}

Results ImportAveragePool(Node& node) { return AveragePool(node, node[0]); }

Results ImportLpPool(Node& node) {
  const auto p = static_cast<double>(node.Int("p", 2));
  const Value powers = Map(MapOp::kPower, Abs(node[0]), p);
  return Map(MapOp::kPower, WindowSum(powers, WithCeiling(node, powers, PoolWindows(node, powers))),
             1 / p);
}

Results ImportLrn(Node& node) {
  const int64_t size = node.Int("size");
  return LocalResponseNorm(
      node[0], 1, {.size = size, .pad_before = (size - 1) / 2, .pad_after = size / 2},
      node.Float("bias", 1), node.Float("alpha", 1e-4f) / static_cast<double>(size),
      node.Float("beta", 0.75f));
}

// `x` ends in an axis of samples and one of real, or real and imaginary, parts. A product with the
// transform's matrix suits a GPU at the sizes that models use.
Value Fourier(Value x, bool onesided, bool inverse) {
  constexpr int64_t kMaxLength = 4096;
  const int64_t length = x.size(-2);
  const int64_t parts = x.size(-1);
  if (length < 1 || length > kMaxLength || parts < 1 || parts > 2) {
    return x.graph().Refuse(absl::StrCat("a transform of ", length, " x ", parts, " values"));
  }
  const int64_t bins = onesided ? length / 2 + 1 : length;
  const double turn = (inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(length);
  const double scale = inverse ? 1 / static_cast<double>(length) : 1;
  if (!x.graph().ReserveTable(length * parts * bins * 8)) return x;
  std::vector<float> matrix;
  matrix.reserve(length * parts * bins * 2);
  for (int64_t row = 0; row < length * parts; ++row) {
    for (int64_t bin = 0; bin < bins; ++bin) {
      const double quarter = row % parts == 0 ? 0 : std::numbers::pi / 2;
      const double angle = turn * static_cast<double>(row / parts * bin % length) + quarter;
      matrix.push_back(static_cast<float>(scale * std::cos(angle)));
      matrix.push_back(static_cast<float>(scale * std::sin(angle)));
    }
  }
  const Shape leading = x.sizes(0, x.rank() - 2);
  const Value basis =
      x.graph().Constant(Tensor::OfFloats({length * parts, bins * 2}, std::move(matrix)));
  return MatMul(x.Reshape(Join({leading, {length * parts}})), basis)
      .Reshape(Join({leading, {bins, 2}}));
}

Results ImportDft(Node& node) {
  // Set 20 made the axis an input, and changed its default.
  const int64_t default_axis = node.opset() < 20 ? 1 : -2;
  const int axis = node[0].Axis(node.Has(2) ? node[2].Int() : node.Int("axis", default_axis));
  const bool onesided = node.Flag("onesided");
  const bool inverse = node.Flag("inverse");
  if (onesided && inverse) return node.Refuse("a one-sided inverse");
  const Shape none(node[0].rank());
  const int64_t growth = node.Has(1) ? node[1].Int() - node[0].size(axis) : 0;
  const Value x = node[0].Pad(none, WithSize(none, axis, growth));
  return Fourier(x.MoveAxis(axis, -2), onesided, inverse).MoveAxis(-2, axis);
}

Results ImportStft(Node& node) {
  const Value signal = node[0].rank() == 2 ? Unsqueeze(node[0], {2}) : node[0];
  const int64_t step = node[1].Int();
  const int64_t length = node.Has(3) ? node[3].Int() : node[2].count();
  if (!node.Require(step > 0 && length > 0 && length <= signal.size(1),
                    "the frames do not fit the signal")) {
    return node.Failed();
  }
  const int64_t count = (signal.size(1) - length) / step + 1;
  Value frames = signal.Apply(op::View{
      {{signal.size(0), 0}, {count, 1, step}, {length, 1}, {signal.size(2), 2}}, {0, 0, 0}});
  if (node.Has(2)) frames = frames * node[2].Along(0, 2);
  return Fourier(frames, node.Flag("onesided", true), false);
}

Value CosineWindow(Node& node, double constant, double first, double second) {
  const int64_t size = node[0].Int();
  const double period = static_cast<double>(size) - (node.Flag("periodic", true) ? 0 : 1);
  const Value angle = node.graph().Iota(size).Float() * (2 * std::numbers::pi / period);
  return (constant - Map(MapOp::kCos, angle) * first + Map(MapOp::kCos, angle * 2) * second)
      .Cast(node.Type("output_datatype", ScalarType::kFloat32));
}

Results ImportBlackmanWindow(Node& node) { return CosineWindow(node, 0.42, 0.5, 0.08); }
Results ImportHammingWindow(Node& node) { return CosineWindow(node, 25.0 / 46, 21.0 / 46, 0); }
Results ImportHannWindow(Node& node) { return CosineWindow(node, 0.5, 0.5, 0); }

Results ImportFusedConv(Node& node) {
  std::vector<Value> parameters = {node[1]};
  if (node.Has(2)) parameters.push_back(node[2]);
  const Value sum = Plus(Convolve(node, node[0], parameters), node.Optional(3));
  enum { kNone, kRelu, kTanh, kSigmoid, kHardSwish, kLeakyRelu, kClip, kHardSigmoid };
  const int activation = node.Choice("activation", {"", "Relu", "Tanh", "Sigmoid", "HardSwish",
                                                    "LeakyRelu", "Clip", "HardSigmoid"});
  const std::vector<float> settings = node.Floats("activation_params");
  const size_t needed = activation >= kClip ? 2 : activation == kLeakyRelu ? 1 : 0;
  if (settings.size() < needed) return node.Invalid("activation_params has too few numbers");
  switch (activation) {
    case kRelu:
      return Relu(sum);
    case kTanh:
      return Tanh(sum);
    case kSigmoid:
      return Sigmoid(sum);
    case kHardSwish:
      return HardSwish(sum);
    case kLeakyRelu:
      return LeakyRelu(sum, settings[0]);
    case kClip:
      return Clamp(sum, settings[0], settings[1]);
    case kHardSigmoid:
      return HardSigmoid(sum, settings[0], settings[1]);
    default:
      return sum;
  }
}

constexpr Operator kOperators[] = {
    {"AveragePool", ImportAveragePool},
    {"BlackmanWindow", ImportBlackmanWindow},
    {"Conv", ImportConv},
    {"ConvTranspose", ImportConvTranspose},
    {"DFT", ImportDft, "Up to 4,096 samples. No one-sided inverse."},
    {"HammingWindow", ImportHammingWindow},
    {"HannWindow", ImportHannWindow},
    {"LpPool", ImportLpPool},
    {"LRN", ImportLrn},
    {"MaxPool", ImportMaxPool},
    {"MaxUnpool", ImportMaxUnpool, "No `output_shape` other than the natural one."},
    {"STFT", ImportStft, "Frames of up to 4,096 samples."},
    {"com.microsoft.FusedConv", ImportFusedConv},
};

}  // namespace

Value Convolve(Node& node, Value x, const std::vector<Value>& weights_and_bias) {
  return x.Apply(
      op::Conv{1, PaddedWindows(node, x, weights_and_bias[0].sizes(2)), node.Int("group", 1)},
      weights_and_bias);
}

Value AveragePool(Node& node, Value x) {
  const std::vector<op::Window> stated = PoolWindows(node, x);
  std::vector<op::Window> windows = WithCeiling(node, x, stated);
  if (node.Flag("count_include_pad")) {
    // The stated padding counts; what ceil_mode adds does not.
    Shape before;
    Shape after;
    for (size_t axis = 0; axis < windows.size(); ++axis) {
      before.push_back(std::exchange(windows[axis].pad_before, 0));
      after.push_back(stated[axis].pad_after);
      windows[axis].pad_after -= after.back();
    }
    x = x.Pad(before, after);
  }
  return x.Apply(op::Pool{op::Pool::Kind::kAverage, std::move(windows)});
}

absl::Span<const Operator> WindowOperators() { return kOperators; }

}  // namespace ingot::onnx
