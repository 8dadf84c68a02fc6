#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/pages.h"
#include "gpu/common/base/parallel.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/onnx/node.h"
#include "gpu/common/import/onnx/tensors.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/ir/value_type.h"

// Quantized operators, computed in float32 unless their result is an exact integer.
namespace ingot::onnx {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.

namespace {

// Lines a scale or zero point up with `x`: one for all, one for each index on `axis`, or one for
// each block along it.
Value Spread(Value parameter, Value x, int64_t axis, int64_t block = 0) {
  if (parameter.count() == 1) return parameter.Reshape({});
  if (block <= 0)
    return parameter.rank() == 1 ? parameter.Along(x.Axis(axis), x.rank()) : parameter;
  const int along = x.Axis(axis);
  const Value repeated = Unsqueeze(parameter, {along + 1});
  return repeated
      .Broadcast(WithSize(repeated.shape(), along + 1, std::min(block, x.FixedSize(along))))
      .Reshape(WithSize(parameter.shape(), along,
                        parameter.size(along) * std::min(block, x.FixedSize(along))))
      .Slice(along, 0, x.FixedSize(along));
}

// Input `index` minus the zero point in input `zero`, which may be absent.
Value Steps(Node& node, int index, int zero, int64_t axis, ScalarType type = ScalarType::kFloat32) {
  const Value x = node[index].Cast(type);
  return node.Has(zero) ? x - Spread(node[zero].Cast(type), x, axis) : x;
}

// The real values of an input that is followed by its scale and zero point.
Value Real(Node& node, int index, int64_t axis = 0) {
  return Steps(node, index, index + 2, axis) * Spread(node[index + 1], node[index], axis);
}

Value Saturate(Value steps, const std::optional<Value>& zero, ScalarType type,
               std::pair<double, double> limits) {
  const Value rounded = zero ? Round(steps) + zero->Float() : Round(steps);
  return Clamp(rounded, limits.first, limits.second).Cast(type);
}

// By the scale in input `scale` and the zero point after it.
Value Requantize(Node& node, Value real, int scale, int like = 0) {
  const ScalarType type = node[node.Has(scale + 1) ? scale + 1 : like].scalar();
  return Saturate(real / node[scale], node.Optional(scale + 1), type, LimitsOf(type));
}

Results ImportQuantizeLinear(Node& node) {
  node.Ignore("saturate");   // It concerns only float8.
  node.Ignore("precision");  // Every float is float32 inside.
  const Value x = node[0].Float();
  const int64_t axis = node.Int("axis", 1);
  const int64_t block = node.Int("block_size", 0);
  const int64_t stated = node.Int("output_dtype", 0);
  ScalarType type = stated == kInt4 ? ScalarType::kInt8 : ScalarType::kUint8;
  if (stated != 0 && !IsFourBits(stated)) type = node.Type("output_dtype");
  std::optional<Value> zero;
  if (node.Has(2)) {
    type = node[2].scalar();
    zero = Spread(node[2], x, axis, block);
  }
  std::pair<double, double> limits = LimitsOf(type);
  if (IsFourBits(stated) || (node.Has(2) && node.scope().HasFourBits(node[2]))) {
    limits = type == ScalarType::kInt8 ? std::pair(-8, 7) : std::pair(0, 15);
  }
  return Saturate(x / Spread(node[1], x, axis, block), zero, type, limits);
}

Results ImportDequantizeLinear(Node& node) {
  node.Ignore("output_dtype");  // Every float is float32 inside.
  const int64_t axis = node.Int("axis", 1);
  const int64_t block = node.Int("block_size", 0);
  if (block <= 0 || node[1].count() == 1) return Real(node, 0, axis);
  return DequantizeBlocks(node[0], node[1], node.Optional(2), axis, block);
}

Results ImportDynamicQuantizeLinear(Node& node) {
  const Value x = node[0];
  const Value low = Min(Reduce(x.Flatten(), op::Combine::kMin, {0}, false), 0);
  const Value high = Max(Reduce(x.Flatten(), op::Combine::kMax, {0}, false), 0);
  const Value scale = Select(Equal(low, high), 1, (high - low) / 255);
  const Value zero = Saturate(-low / scale, std::nullopt, ScalarType::kUint8, {0, 255});
  return {Saturate(x / scale, zero, ScalarType::kUint8, {0, 255}), scale, zero};
}

Results ImportConvInteger(Node& node) {
  return Convolve(node, Steps(node, 0, 2, 1, ScalarType::kInt32),
                  {Steps(node, 1, 3, 0, ScalarType::kInt32)});
}

Results ImportMatMulInteger(Node& node) {
  return MatMul(Steps(node, 0, 2, -2, ScalarType::kInt32),
                Steps(node, 1, 3, -1, ScalarType::kInt32));
}

Results ImportQLinearConv(Node& node) {
  std::vector<Value> weights = {Real(node, 3)};
  if (node.Has(8)) weights.push_back(node[8].Float() * (node[1] * node[4]));
  return Requantize(node, Convolve(node, Real(node, 0), weights), 6);
}

Results ImportQLinearMatMul(Node& node) {
  return Requantize(node, MatMul(Real(node, 0, -2), Real(node, 3, -1)), 6);
}

Results ImportQGemm(Node& node) {
  Value result = Gemm(node, Real(node, 0), Real(node, 3, node.Flag("transB") ? 0 : 1));
  if (node.Has(6)) result = result + node[6].Float() * (node[1] * node[4] * node.Float("alpha", 1));
  return node.Has(7) ? Requantize(node, result, 7) : result;
}

template <MapOp kOp>
Results QLinearBinary(Node& node) {
  const Value x = Real(node, 0);
  return Requantize(node, Map(kOp, x, Real(node, 3)), 6);
}

Results ImportQLinearSigmoid(Node& node) { return Requantize(node, Sigmoid(Real(node, 0)), 3); }

Results ImportQLinearLeakyRelu(Node& node) {
  return Requantize(node, LeakyRelu(Real(node, 0), node.Float("alpha", 0.01f)), 3);
}

Results ImportQLinearSoftmax(Node& node) {
  const Value x = Real(node, 0);
  const int axis = x.Axis(node.Int("axis", -1));
  if (node.Int("opset") < 13 && ElementCount(x.sizes(axis + 1)) != 1)
    return node.Refuse("a softmax over several axes");
  return Requantize(node, x.Apply(op::Softmax{.axis = axis}), 3);
}

Results ImportQLinearAveragePool(Node& node) {
  if (node.Flag("channels_last")) return node.Refuse("channels_last");
  return Requantize(node, AveragePool(node, Real(node, 0)), 3);
}

Results ImportQLinearGlobalAveragePool(Node& node) {
  const int shift = node.Flag("channels_last") ? 1 : 0;
  return Requantize(node, Mean(Real(node, 0), AxisRange(2 - shift, node[0].rank() - shift)), 3);
}

Results ImportQLinearConcat(Node& node) {
  std::vector<Value> parts = {Real(node, 2)};
  for (int i = 5; i < node.input_count(); i += 3) parts.push_back(Real(node, i));
  return Requantize(node, Concat(parts, node.Int("axis")), 0, 2);
}

// Splits each byte of `rows` into values of `bits` bits, the lowest first, and keeps `count` a row.
Value UnpackBits(Value packed, int64_t rows, int64_t bits, int64_t count) {
  const Value bytes = ReshapeInferring(packed, {rows, -1, 1});
  const auto* stored = packed.graph().builder().node(bytes.id()).As<op::Constant>();
  if (stored != nullptr && bytes.scalar() == ScalarType::kUint8) {
    // Weights are many, and the interpreter is slow.
    const TensorType type = {.scalar = ScalarType::kUint8,
                             .shape = {rows, bytes.FixedSize(1) * (8 / bits)}};
    const Tensor values = stored->tensor.Derived(type, [bits](const Tensor& source) {
      const NewBytes result = AllocateZeros(source.size() * (8 / bits));
      ParallelRanges(source.size(), 1 << 20, [&](int64_t first, int64_t end) {
        const int64_t width = bits;  // Locals, which the bytes written cannot alias.
        uint8_t* to = result.data + first * (8 / width);
        for (const uint8_t byte : source.values<uint8_t>().subspan(first, end - first)) {
          for (int64_t at = 0; at < 8; at += width) *to++ = byte >> at & ((1 << width) - 1);
        }
      });
      return result.shared;
    });
    return packed.graph().Constant(values).Slice(1, 0, count).Float();
  }
  const Value shifts =
      (packed.graph().Iota(8 / bits) * static_cast<double>(bits)).Cast(bytes.scalar());
  const Value values = Map(MapOp::kShiftRight, bytes, shifts) & ((1 << bits) - 1);
  return ReshapeInferring(values, {rows, -1}).Slice(1, 0, count).Float();
}

Results ImportMatMulNBits(Node& node) {
  node.Ignore("accuracy_level");  // It only permits less precision.
  const int64_t depth = node.Int("K");
  const int64_t width = node.Int("N");
  const int64_t bits = node.Int("bits", 4);
  const int64_t block = node.Int("block_size");
  if (bits != 2 && bits != 4 && bits != 8) return node.Refuse(absl::StrCat("bits = ", bits));
  if (node.Has(4)) return node.Refuse("the input g_idx");
  if (!node.Require(block > 0 && CheckShape(Sizes{depth, block}).ok(),
                    "K or the block size is out of range")) {
    return node.Failed();
  }
  const int64_t blocks = DivideRoundUp(depth, block);
  Operand zero = 1 << (bits - 1);
  if (node.Has(3)) {
    const Value zeros =
        IsFloat(node[3].scalar()) ? node[3] : UnpackBits(node[3], width, bits, blocks);
    zero = zeros.Reshape({width, blocks, 1});
  }
  const Value steps =
      UnpackBits(node[1], width, bits, blocks * block).Reshape({width, blocks, block});
  const Value weights = (steps - zero) * node[2].Reshape({width, blocks, 1});
  return Plus(Dense(node[0], weights.Reshape({width, blocks * block}).Slice(1, 0, depth)),
              node.Optional(5));
}

// Bytes hold several codes each, along their last axis. An index outside the table gives zeros.
Results ImportGatherBlockQuantized(Node& node) {
  const int64_t bits = node.Int("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) return node.Refuse(absl::StrCat("bits = ", bits));
  const bool is_packed =
      node[0].scalar() == ScalarType::kUint8 && !node.scope().HasFourBits(node[0]);
  const auto codes = [&](Value stored, int64_t count) {
    if (!is_packed) return stored;
    const Sizes rows = stored.sizes(0, stored.rank() - 1);
    return UnpackBits(stored, ElementCount(rows).value(), bits, count)
        .Reshape(Join({rows, {count}}));
  };
  if (!node.graph().RequireConstant(node[0])) return node.Failed();
  const Value scales = node[2];
  const Value zeros = node.Has(3)
                          ? codes(node[3], scales.FixedSize(-1))
                          : node.graph().Filled(scales.type(), is_packed ? 1 << (bits - 1) : 0);
  const Value table =
      DequantizeBlocks(codes(node[0], node[0].FixedSize(-1) * (8 / bits)), scales, zeros,
                       node.Int("quantize_axis", 1), node.Int("block_size", 128));
  const int axis = table.Axis(node.Int("gather_axis", 0));
  const Value is_inside =
      GreaterEqual(node[1], -table.size(axis)) & Less(node[1], table.size(axis));
  return Select(is_inside.Reshape(Join({node[1].shape(), Sizes(table.sizes(axis + 1).size(), 1)})),
                Take(table, node[1], axis), 0);
}

constexpr Operator kOperators[] = {
    {"ConvInteger", ImportConvInteger},
    {"DequantizeLinear", ImportDequantizeLinear},
    {"DynamicQuantizeLinear", ImportDynamicQuantizeLinear},
    {"MatMulInteger", ImportMatMulInteger},
    {"QLinearConv", ImportQLinearConv},
    {"QLinearMatMul", ImportQLinearMatMul},
    {"QuantizeLinear", ImportQuantizeLinear},
    {"com.microsoft.DequantizeLinear", ImportDequantizeLinear},
    {"com.microsoft.GatherBlockQuantized", ImportGatherBlockQuantized},
    {"com.microsoft.MatMulNBits", ImportMatMulNBits, "2, 4 or 8 bits. No `g_idx`."},
    {"com.microsoft.QGemm", ImportQGemm},
    {"com.microsoft.QLinearAdd", QLinearBinary<MapOp::kAdd>},
    {"com.microsoft.QLinearAveragePool", ImportQLinearAveragePool, "No `channels_last`."},
    {"com.microsoft.QLinearConcat", ImportQLinearConcat},
    {"com.microsoft.QLinearGlobalAveragePool", ImportQLinearGlobalAveragePool},
    {"com.microsoft.QLinearLeakyRelu", ImportQLinearLeakyRelu},
    {"com.microsoft.QLinearMul", QLinearBinary<MapOp::kMultiply>},
    {"com.microsoft.QLinearSigmoid", ImportQLinearSigmoid},
    {"com.microsoft.QLinearSoftmax", ImportQLinearSoftmax, "Over one axis."},
    {"com.microsoft.QuantizeLinear", ImportQuantizeLinear},
};

}  // namespace

absl::Span<const Operator> QuantizedOperators() { return kOperators; }

}  // namespace ingot::onnx
