#include "gpu/common/passes/fold_quantized.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/interpreter.h"

namespace ingot {
namespace {

using op::Quantized;
using Folded = std::optional<Quantized>;

// Below these, codes and their tables save nothing.
constexpr int64_t kLeastElements = 256;
constexpr int64_t kLeastBlockElements = 4;

bool AllOf(const Tensor& table, const std::function<bool(float)>& holds) {
  return std::all_of(table.values<float>().begin(), table.values<float>().end(), holds);
}

bool IsSmallInteger(float value) { return value == std::trunc(value) && std::abs(value) < 65536; }

bool IsWhole(const Quantized& weights, int axis) { return weights.scales.shape()[axis] == 1; }

// The largest block along the axis that has a border at `offset`, and at every present one.
int64_t BlockDividing(const Quantized& weights, int axis, int64_t offset) {
  return IsWhole(weights, axis) ? offset : std::gcd(weights.block[axis], offset);
}

// Makes a table for blocks of size `from` serve the smaller blocks `to` of a tensor of that shape.
Tensor Repeated(Tensor table, const Shape& shape, const Shape& from, const Shape& to) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    Shape counts = table.shape();
    const int64_t inner = RowMajorStrides(counts)[axis];
    const int64_t old_count = std::exchange(counts[axis], DivideRoundUp(shape[axis], to[axis]));
    if (from[axis] == to[axis] || counts[axis] == 1) continue;
    std::vector<float> values;
    values.reserve(ElementCount(counts));
    for (int64_t outer = 0; outer < table.size(); outer += old_count * inner) {
      for (int64_t i = 0; i < counts[axis]; ++i) {
        const float* row = &table.values<float>()[outer + i * to[axis] / from[axis] * inner];
        values.insert(values.end(), row, row + inner);
      }
    }
    table = Tensor::OfFloats(counts, std::move(values));
  }
  return table;
}

// The same values in smaller blocks.
Folded Refined(Quantized weights, const Shape& block) {
  const Shape& shape = weights.codes.shape();
  if (ElementCount(op::BlockCounts(shape, block)) * kLeastBlockElements > weights.codes.size()) {
    return std::nullopt;
  }
  weights.zeros = Repeated(weights.zeros, shape, weights.block, block);
  weights.scales = Repeated(weights.scales, shape, weights.block, block);
  weights.block = block;
  return weights;
}

// Pads with the code that stands for zero in each block.
Tensor PaddedCodes(const Tensor& codes, op::View view, const Quantized& result) {
  const auto zeros = result.zeros.values<float>();
  if (std::equal(zeros.begin() + 1, zeros.end(), zeros.begin())) {
    view.fill = zeros[0];
    return ViewLater(view, codes);
  }
  const Tensor with_zeros = ViewLater(view, codes).Loaded();
  view.fill = 1;
  const Tensor with_ones = ViewLater(view, codes).Loaded();
  const Shape& shape = with_ones.shape();
  const Tensor fills = Repeated(result.zeros, shape, result.block, Shape(shape.size(), 1));
  std::vector<uint8_t> padded(with_ones.size());
  for (int64_t i = 0; i < padded.size(); ++i) {
    const uint8_t code = with_zeros.values<uint8_t>()[i];
    const bool is_inside = code == with_ones.values<uint8_t>()[i];
    padded[i] = is_inside ? code : static_cast<uint8_t>(fills.values<float>()[i]);
  }
  return {with_ones.type(), SharedBytes::Own(std::move(padded))};
}

// Blocks survive along an axis that is only cropped or padded.
Shape BlockUnder(const op::View& view, const Quantized& weights) {
  Shape block = weights.block;
  for (int source = 0; source < block.size(); ++source) {
    if (IsWhole(weights, source)) continue;
    bool keeps_neighbours = view.border == op::Border::kFill;
    int readers = 0;
    for (const op::View::Axis& axis : view.axes) {
      if (axis.source != source || axis.size.value() <= 1) continue;
      ++readers;
      keeps_neighbours &= axis.step == 1;
    }
    block[source] =
        keeps_neighbours && readers <= 1 ? std::gcd(block[source], view.start[source].value()) : 1;
  }
  return block;
}

Folded FoldView(const op::View& view, const Quantized& input) {
  const Folded refined = Refined(input, BlockUnder(view, input));
  if (!refined) return std::nullopt;
  Quantized result = *refined;
  op::View tables = view;
  if (view.border == op::Border::kFill) tables.border = op::Border::kEdge;
  for (int source = 0; source < view.start.size(); ++source) {
    tables.start[source] = IsWhole(input, source) ? 0 : view.start[source] / refined->block[source];
  }
  result.block.clear();
  for (op::View::Axis& axis : tables.axes) {
    const bool is_whole = axis.source == op::View::kNoSource || IsWhole(input, axis.source);
    result.block.push_back(is_whole ? axis.size.value() : refined->block[axis.source]);
    axis.size = DivideRoundUp(axis.size, result.block.back());
  }
  result.zeros = ViewLater(tables, refined->zeros).Loaded();
  result.scales = ViewLater(tables, refined->scales).Loaded();
  if (view.border != op::Border::kFill || op::StaysInside(view, input.codes.shape())) {
    result.codes = ViewLater(view, input.codes);
    return result;
  }
  const auto is_code = [&](float zero) {
    return IsSmallInteger(zero) && zero >= 0 && zero < static_cast<float>(1 << input.bits);
  };
  if (view.fill != 0 || !AllOf(result.zeros, is_code)) return std::nullopt;
  result.codes = PaddedCodes(input.codes, view, result);
  return result;
}

// Sets the block along `axes` to the longest run, in row-major order, that divides `run`.
int64_t FitRun(int64_t run, const Shape& shape, const std::vector<int>& axes, Shape& block) {
  int64_t fitted = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    block[*axis] = std::gcd(run, shape[*axis]);
    run = block[*axis] == shape[*axis] ? run / shape[*axis] : 1;
    fitted *= block[*axis];
  }
  return fitted;
}

// The axes of both shapes pair up in groups that hold equally many elements. Where a group is more
// than one axis, its blocks must be runs that both shapes can express.
Folded FoldReshape(const Shape& to, const Quantized& input) {
  const Shape& from = input.codes.shape();
  Shape old_block = input.block;
  Shape new_block(to.size(), 1);
  for (int next_from = 0, next_to = 0; next_from < from.size();) {
    std::vector<int> from_axes;
    std::vector<int> to_axes;
    int64_t from_count = 1;
    int64_t to_count = 1;
    do {
      const bool takes_from = from_count <= to_count;
      const int axis = takes_from ? next_from++ : next_to++;
      const int64_t size = (takes_from ? from : to)[axis];
      (takes_from ? from_count : to_count) *= size;
      if (size > 1) (takes_from ? from_axes : to_axes).push_back(axis);
    } while (from_count != to_count);

    if (from_axes.size() == 1 && to_axes.size() == 1) {
      new_block[to_axes[0]] = old_block[from_axes[0]];
      continue;
    }
    int64_t run = 1;
    for (auto axis = from_axes.rbegin(); axis != from_axes.rend(); ++axis) {
      run *= BlockDividing(input, *axis, from[*axis]);
      if (!IsWhole(input, *axis)) break;
    }
    for (int64_t longer = 0; longer != run;) {
      longer = run;
      run = FitRun(FitRun(run, to, to_axes, new_block), from, from_axes, old_block);
    }
  }
  Folded result = Refined(input, old_block);
  if (!result) return std::nullopt;
  result->codes = result->codes.Reshaped(to);
  result->block = new_block;
  result->zeros = result->zeros.Reshaped(op::BlockCounts(to, new_block));
  result->scales = result->scales.Reshaped(result->zeros.shape());
  return result;
}

Folded FoldConcat(const Node& node, absl::Span<const Node* const> inputs) {
  const int along = node.As<op::Concat>()->axis;
  Quantized result = {.scalar = node.type.scalar, .bits = 4, .block = Shape(node.type.rank())};
  for (const Node* input : inputs) {
    const auto* part = input->As<Quantized>();
    if (part == nullptr) return std::nullopt;
    result.bits = std::max(result.bits, part->bits);
    for (int axis = 0; axis < result.block.size(); ++axis) {
      int64_t& block = result.block[axis];
      block = BlockDividing(*part, axis, block);
      if (axis == along) block = std::gcd(block, input->type.shape[axis].value());
    }
  }
  for (int axis = 0; axis < result.block.size(); ++axis) {
    if (result.block[axis] == 0) result.block[axis] = node.type.shape[axis].value();
  }

  std::vector<Tensor> codes, zeros, scales;
  for (const Node* input : inputs) {
    const Folded part = Refined(*input->As<Quantized>(), result.block);
    if (!part) return std::nullopt;
    codes.push_back(part->codes);
    zeros.push_back(part->zeros);
    scales.push_back(part->scales);
  }
  const Node table = {
      .op = node.op,
      .type = {ScalarType::kFloat32, op::BlockCounts(node.type.shape.value(), result.block)}};
  result.codes =
      EvaluateLater({.op = node.op, .type = {ScalarType::kUint8, node.type.shape}}, codes);
  result.zeros = Evaluate(table, zeros);
  result.scales = Evaluate(table, scales);
  return result;
}

bool IsUnscaled(const Quantized& weights) {
  return AllOf(weights.scales, [](float scale) { return scale == 1; });
}

// Narrower integers could wrap around.
bool IsRoomy(ScalarType type) { return type == ScalarType::kFloat32 || type == ScalarType::kInt32; }

// `input - other` or `input * other`, where `other` broadcasts.
Folded FoldArithmetic(MapOp op, const Quantized& input, const Node& other) {
  const Shape shape = other.type.shape.value();
  Shape block = input.block;
  Shape other_block = input.codes.shape();
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) block[axis] = other_block[axis] = 1;
  }
  Folded result = Refined(input, block);
  if (!result || (op == MapOp::kSubtract ? !IsUnscaled(input) : !IsFloat(input.scalar))) {
    return std::nullopt;
  }
  const Tensor operand =
      Repeated(Tensor::OfDoubles({.scalar = ScalarType::kFloat32, .shape = shape},
                                 Evaluate(other, {}).ToDoubles()),
               input.codes.shape(), other_block, block);
  Tensor& table = op == MapOp::kSubtract ? result->zeros : result->scales;
  std::vector<float> values(table.size());
  for (int64_t i = 0; i < values.size(); ++i) {
    const float old = table.values<float>()[i];
    const float given = operand.values<float>()[i];
    values[i] = op == MapOp::kSubtract ? old + given : old * given;
  }
  table = Tensor::OfFloats(table.shape(), std::move(values));
  const auto is_finite = [](float value) { return std::isfinite(value); };
  if (!AllOf(table, IsFloat(input.scalar) ? +is_finite : IsSmallInteger)) return std::nullopt;
  return result;
}

Folded FoldMap(const Node& node, absl::Span<const Node* const> inputs) {
  const Expression& terms = node.As<op::Map>()->expression;
  const Term& last = terms.back();
  if (!IsRoomy(node.type.scalar) || terms.size() != last.arguments.size() + 1) return std::nullopt;
  std::vector<const Node*> arguments;
  for (const int argument : last.arguments) {
    if (terms[argument].op != MapOp::kOperand) return std::nullopt;
    arguments.push_back(inputs[terms[argument].operand]);
  }
  if (last.op == MapOp::kMultiply && arguments[0]->type != node.type) {
    std::swap(arguments[0], arguments[1]);
  }
  const Quantized* input = arguments.empty() ? nullptr : arguments[0]->As<Quantized>();
  if (input == nullptr || input->codes.shape() != node.type.shape) return std::nullopt;
  if (last.op == MapOp::kSubtract || last.op == MapOp::kMultiply) {
    return FoldArithmetic(last.op, *input, *arguments[1]);
  }
  if (last.op != MapOp::kCast || IsFloat(input->scalar)) return std::nullopt;
  Quantized result = *input;
  result.scalar = node.type.scalar;
  return result;
}

}  // namespace

std::optional<Quantized> AsQuantized(const Tensor& integers) {
  const ScalarType scalar = integers.type().scalar;
  const bool is_signed = scalar == ScalarType::kInt8;
  if ((!is_signed && scalar != ScalarType::kUint8) || integers.size() < kLeastElements) {
    return std::nullopt;
  }
  // Adding the zero brings every code into its unsigned range.
  const auto with_zero = [](const Tensor& tensor, int zero) {
    std::vector<uint8_t> codes(tensor.bytes().span().begin(), tensor.bytes().span().end());
    for (uint8_t& code : codes) code += zero;
    return SharedBytes::Own(std::move(codes));
  };
  const Tensor loaded = integers.Loaded();
  const auto bytes = loaded.values<uint8_t>();
  const bool has_nibbles = std::all_of(bytes.begin(), bytes.end(), [&](uint8_t byte) {
    return static_cast<uint8_t>(byte + (is_signed ? 8 : 0)) < 16;
  });
  const int bits = has_nibbles ? 4 : 8;
  const int zero = is_signed ? 1 << (bits - 1) : 0;
  const Shape one_block(integers.shape().size(), 1);
  return Quantized{
      .scalar = scalar,
      .bits = bits,
      .codes = is_signed
                   ? integers.Derived({.scalar = ScalarType::kUint8, .shape = integers.shape()},
                                      [=](const Tensor& tensor) { return with_zero(tensor, zero); })
                   : integers,
      .block = integers.shape(),
      .zeros = Tensor::OfFloats(one_block, {static_cast<float>(zero)}),
      .scales = Tensor::OfFloats(one_block, {1})};
}

std::optional<Quantized> FoldQuantized(const Node& node, absl::Span<const Node* const> inputs) {
  if (node.Is<op::Map>()) return FoldMap(node, inputs);
  if (node.Is<op::Concat>()) return FoldConcat(node, inputs);
  const auto* input = inputs.empty() ? nullptr : inputs[0]->As<Quantized>();
  const Shape shape = node.type.shape.value();
  if (input == nullptr || ElementCount(shape) < kLeastElements) return std::nullopt;
  if (node.Is<op::Reshape>()) return FoldReshape(shape, *input);
  return node.Is<op::View>() ? FoldView(*node.As<op::View>(), *input) : std::nullopt;
}

}  // namespace ingot
