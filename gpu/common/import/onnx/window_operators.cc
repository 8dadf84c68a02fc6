#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/lower/windows.h"
#include "gpu/common/import/onnx/node.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/ir/value_type.h"

// Convolutions, pooling and window functions.
namespace ingot::onnx {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.

namespace {

// The sizes of a convolution's windows. Weights have a fixed shape.
Shape KernelShape(Value weights) {
  const Shape shape = weights.FixedShape();
  return {shape.begin() + std::min(weights.rank(), 2), shape.end()};
}

enum AutoPad { kExplicit, kValid, kSameUpper, kSameLower };

int ReadAutoPad(Node& node) {
  return node.Choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

// One for each spatial axis of `x`, with the explicit padding. None if they are malformed.
std::vector<Window> ReadWindows(Node& node, Value x, const Shape& default_sizes) {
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
  std::vector<Window> windows;
  if (node.Require(is_sound(sizes, count, 1) && is_sound(strides, count, 1) &&
                       is_sound(dilations, count, 1) && is_sound(pads, 2 * count, 0),
                   "the kernel shape, strides, dilations or pads do not fit the input")) {
    for (size_t i = 0; i < count; ++i) {
      windows.push_back({.size = sizes[i],
                         .stride = strides[i],
                         .dilation = dilations[i],
                         .pad_before = pads[i],
                         .pad_after = pads[count + i]});
    }
  }
  return windows;
}

std::vector<Window> PaddedWindows(Node& node, Value x, const Shape& default_sizes) {
  std::vector<Window> windows = ReadWindows(node, x, default_sizes);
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
  std::vector<Window> windows = ReadWindows(node, x, KernelShape(node[1]));
  const int64_t groups = node.Int("group", 1);
  const size_t count = windows.size();
  const int mode = ReadAutoPad(node);
  const Shape extra = node.Ints("output_padding", Shape(count, 0));
  const Shape wanted = node.Ints("output_shape");
  if (extra.size() != count || (!wanted.empty() && wanted.size() < count)) {
    return node.Invalid("the output's padding or shape does not fit the input");
  }
  for (int i = 0; i < count; ++i) {
    Window& window = windows[i];
    if (mode == kValid) window.pad_before = window.pad_after = 0;
    if (!wanted.empty() || mode >= kSameUpper) {
      const Size size =
          wanted.empty() ? x.size(i + 2) * window.stride : wanted[wanted.size() - count + i];
      const Size total = (x.size(i + 2) - 1) * window.stride + window.span() + extra[i] - size;
      window.pad_before = Size::Max(mode == kSameUpper ? total / 2 : total - total / 2, 0);
      window.pad_after = total - window.pad_before;
    }
    window.pad_after -= extra[i];
  }
  std::vector<Value> weights = {OutputChannelsFirst(node[1], groups)};
  if (node.Has(2)) weights.push_back(node[2]);
  return ConvTranspose(x, weights, 1, windows, groups);
}

// One for every axis of `x`.
std::vector<Window> PoolWindows(Node& node, Value x) {
  std::vector<Window> windows = PaddedWindows(node, x, {});
  windows.insert(windows.begin(), 2, {});
  return windows;
}

// With ceil_mode, pads further so that a last, partial window fits, unless it starts in the
// padding. SAME padding leaves no such window.
std::vector<Window> WithCeiling(Node& node, Value x, std::vector<Window> windows) {
  if (!node.Flag("ceil_mode") || ReadAutoPad(node) >= kSameUpper) return windows;
  for (int axis = 0; axis < windows.size(); ++axis) {
    Window& window = windows[axis];
    const Size size = x.size(axis);
    if (!size.is_fixed()) {
      // Cells that no window reaches do no harm, so the most that any size needs serves all.
      const Size most = Size::Min(window.pad_after + window.stride - 1, window.span() - 1);
      window.pad_after = Size::Max(window.pad_after, most);
      continue;
    }
    const Size slack = size + window.pad_before + window.pad_after - window.span();
    const Size last_start = RoundUp(Size::Max(slack, 0), window.stride);
    if (IsAtMost(last_start + 1, size + window.pad_before)) window.pad_after += last_start - slack;
  }
  return windows;
}

// The cells of each window, along a new last axis. `pooled` is the shape of the pool's result.
Value WindowCells(Value x, const std::vector<Window>& windows, const Sizes& pooled, double fill) {
  op::View view = op::IdentityView(pooled);
  view.fill = fill;
  for (int axis = 2; axis < pooled.size(); ++axis) {
    view.start[axis] = -windows[axis].pad_before;
    view.axes[axis].step = windows[axis].stride;
    view.axes.push_back(
        {.size = windows[axis].size, .source = axis, .step = windows[axis].dilation});
  }
  return ReshapeInferring(x.Apply(view), Join({pooled, {-1}}));
}

Results ImportMaxPool(Node& node) {
  const Value x = node[0].Float();
  const bool column_major = node.Flag("storage_order");
  const std::vector<Window> windows = WithCeiling(node, x, PoolWindows(node, x));
  const Value pooled = Pool(x, op::Pool::Kind::kMax, windows);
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
  Sizes shape = x.sizes(0, 2);
  for (const Window& window : ReadWindows(node, x, {})) {
    shape.push_back((x.size(static_cast<int>(shape.size())) - 1) * window.stride + window.size -
                    window.pad_before - window.pad_after);
  }
  // ONNX's own tests count the indices in the natural shape; PyTorch and ONNX Runtime, in this one.
  const Sizes stated = node.Has(2) ? node[2].AsSizes() : shape;
  if (stated != shape && stated.is_fixed() && shape.is_fixed()) {
    return node.Refuse("an output_shape other than the natural one");
  }
  node.graph().RequireEqual(stated, shape, "the output_shape is not the natural one");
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

Value CosineWindow(Node& node, double constant, double first, double second) {
  constexpr double kTurn = 2 * std::numbers::pi;
  const Size size = node[0].AsSize();
  const Size period = size - (node.Flag("periodic", true) ? 0 : 1);
  const Value steps = node.graph().Iota(size).Float();
  const Value angle = period.is_fixed() ? steps * (kTurn / static_cast<double>(period.value()))
                                        : steps * kTurn / period;
  return (constant - Map(MapOp::kCos, angle) * first + Map(MapOp::kCos, angle * 2) * second)
      .Cast(node.Type("output_datatype", ScalarType::kFloat32));
}

Results ImportBlackmanWindow(Node& node) { return CosineWindow(node, 0.42, 0.5, 0.08); }
Results ImportHammingWindow(Node& node) {
  if (node.opset() < 29) return CosineWindow(node, 25.0 / 46, 21.0 / 46, 0);
  return CosineWindow(node, node.Float("alpha", 0.54f), node.Float("beta", 0.46f), 0);
}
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
    {"HammingWindow", ImportHammingWindow},
    {"HannWindow", ImportHannWindow},
    {"LpPool", ImportLpPool},
    {"LRN", ImportLrn},
    {"MaxPool", ImportMaxPool},
    {"MaxUnpool", ImportMaxUnpool, "No `output_shape` other than the natural one."},
    {"com.microsoft.FusedConv", ImportFusedConv},
};

}  // namespace

Value Convolve(Node& node, Value x, const std::vector<Value>& weights_and_bias) {
  const std::vector<Window> windows = PaddedWindows(node, x, KernelShape(weights_and_bias[0]));
  return Conv(x, weights_and_bias, 1, windows, node.Int("group", 1));
}

Value AveragePool(Node& node, Value x) {
  const std::vector<Window> stated = PoolWindows(node, x);
  std::vector<Window> windows = WithCeiling(node, x, stated);
  if (node.Flag("count_include_pad")) {
    // The stated padding counts; what ceil_mode adds does not.
    Sizes before;
    Sizes after;
    for (size_t axis = 0; axis < windows.size(); ++axis) {
      before.push_back(std::exchange(windows[axis].pad_before, 0));
      after.push_back(stated[axis].pad_after);
      windows[axis].pad_after -= after.back();
    }
    x = x.Pad(before, after);
  }
  return Pool(x, op::Pool::Kind::kAverage, windows);
}

absl::Span<const Operator> WindowOperators() { return kOperators; }

}  // namespace ingot::onnx
