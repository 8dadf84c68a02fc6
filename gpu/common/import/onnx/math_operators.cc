#include <limits>

#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/onnx/node.h"
#include "gpu/common/ir/expression.h"

// Element-wise operators.
namespace ingot::onnx {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.

namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

Value Reciprocal(Value x) { return 1 / x; }
Value Softsign(Value x) { return x / (Abs(x) + 1); }
Value Mish(Value x) { return x * Tanh(Softplus(x)); }
Value BiasGelu(Value x, Value bias) { return Gelu(x + bias, false); }

Value BitwiseNot(Value x) {
  const auto [least, greatest] = LimitsOf(x.scalar());
  return Map(MapOp::kXor, x, least < 0 ? -1 : greatest);
}

// The exponent may have another type.
Value Power(Value x, Value exponent) {
  if (!IsFloat(exponent.scalar())) return Map(MapOp::kPower, x, exponent.Cast(x.scalar()));
  if (IsFloat(x.scalar())) return Map(MapOp::kPower, x, exponent);
  // A power that should be whole may fall just short of it in float32.
  const Value power = Map(MapOp::kPower, x.Float(), exponent);
  const Value is_whole = Equal(Floor(exponent), exponent) & GreaterEqual(exponent, 0);
  return Select(is_whole, Map(MapOp::kPower, x, exponent.Cast(x.scalar())), power.Cast(x.scalar()));
}

Results ImportMean(Node& node) {
  return Variadic<MapOp::kAdd>(node).values[0] / node.input_count();
}
Results ImportLeakyRelu(Node& node) { return LeakyRelu(node[0], node.Float("alpha", 0.01f)); }
Results ImportElu(Node& node) { return Elu(node[0], node.Float("alpha", 1)); }
Results ImportFastGelu(Node& node) { return Gelu(Plus(node[0], node.Optional(1)), true); }

Value Swish(Value x, float alpha) { return x * Sigmoid(x * alpha); }
Results ImportSwish(Node& node) { return Swish(node[0], node.Float("alpha", 1)); }
Results ImportQuickGelu(Node& node) { return Swish(node[0], node.Float("alpha", 1.702f)); }
Results ImportGelu(Node& node) {
  return Gelu(node[0], node.Choice("approximate", {"none", "tanh"}) == 1);
}

Results ImportPRelu(Node& node) {
  const bool per_channel = node.opset() < 7 && node[1].rank() == 1;
  return LeakyRelu(node[0], per_channel ? node[1].Along(1, node[0].rank()) : node[1]);
}

Results ImportCelu(Node& node) {
  const float alpha = node.Float("alpha", 1);
  return Select(Less(node[0], 0), Map(MapOp::kExpm1, node[0] / alpha) * alpha, node[0]);
}

Results ImportSelu(Node& node) {
  return Elu(node[0], node.Float("alpha", 1.67326319f)) * node.Float("gamma", 1.05070102f);
}

Results ImportHardSigmoid(Node& node) {
  return HardSigmoid(node[0], node.Float("alpha", 0.2f), node.Float("beta", 0.5f));
}

Results ImportThresholdedRelu(Node& node) {
  return Select(Greater(node[0], node.Float("alpha", 1)), node[0], 0);
}

Results ImportShrink(Node& node) {
  const Value x = node[0].Float();
  const float bias = node.Float("bias", 0);
  const float limit = node.Float("lambd", 0.5f);
  return Select(Less(x, -limit), x + bias, Select(Greater(x, limit), x - bias, 0))
      .Cast(node[0].scalar());
}

Results ImportClip(Node& node) {
  Value x = node[0];
  if (node.HasAttribute("min")) x = Max(x, node.Float("min", 0));
  if (node.Has(1)) x = Max(x, node[1].Reshape({}));
  if (node.HasAttribute("max")) x = Min(x, node.Float("max", 0));
  if (node.Has(2)) x = Min(x, node[2].Reshape({}));
  return x;
}

Results ImportMod(Node& node) {
  return node.Flag("fmod") ? Map(MapOp::kRemainder, node[0], node[1])
                           : FloorRemainder(node[0], node[1]);
}

Results ImportBitShift(Node& node) {
  const bool left = node.Choice("direction", {"LEFT", "RIGHT"}) == 0;
  const Value x = node[0];
  const auto last = static_cast<double>(8 * SizeOf(x.scalar()) - 1);
  const Value amount = Clamp(node[1], 0, last);
  // Any other amount leaves only what fills the vacated bits.
  const Value fill = (Less(x, 0) & !left).Cast(ScalarType::kInt32) * -1;
  return Select(Equal(amount, node[1]),
                Map(left ? MapOp::kShiftLeft : MapOp::kShiftRight, x, amount),
                fill.Cast(x.scalar()));
}

Results ImportIsInf(Node& node) {
  const Value negative = Equal(node[0], -kInfinity) & node.Flag("detect_negative", true);
  return Map(MapOp::kOr, negative, Equal(node[0], kInfinity) & node.Flag("detect_positive", true));
}

Value CastTo(Node& node, ScalarType type) {
  for (const char* name : {"saturate", "round_mode"}) node.Ignore(name);  // Only for float8.
  return node[0].Cast(type);
}

Results ImportCast(Node& node) { return CastTo(node, node.Type("to")); }
Results ImportCastLike(Node& node) { return CastTo(node, node[1].scalar()); }

Results ImportDropout(Node& node) {
  for (const char* name : {"ratio", "seed", "is_test"}) node.Ignore(name);
  const bool training = node.Has(2) && node[2].Int() != 0;
  if (training && (!node.Has(1) || node[1].Double() != 0)) return node.Refuse("training mode");
  const ScalarType mask = node.opset() < 10 ? node[0].scalar() : ScalarType::kBool;
  return {node[0], node.graph().Filled({mask, node[0].shape()}, 1)};
}

template <Results (*kActivation)(Node&)>
Results Gated(Node& node) {
  node.graph().RequireEqual(node[0].shape(), node[1].shape(), "the shapes differ");
  return kActivation(node).values[0] * node[1];
}

constexpr Operator kOperators[] = {
    {"Abs", Unary<MapOp::kAbs>},
    {"Acos", Unary<MapOp::kAcos>},
    {"Acosh", Unary<MapOp::kAcosh>},
    {"Add", Binary<MapOp::kAdd>},
    {"And", Binary<MapOp::kAnd>},
    {"Asin", Unary<MapOp::kAsin>},
    {"Asinh", Unary<MapOp::kAsinh>},
    {"Atan", Unary<MapOp::kAtan>},
    {"Atanh", Unary<MapOp::kAtanh>},
    {"BitShift", ImportBitShift},
    {"BitwiseAnd", Binary<MapOp::kAnd>},
    {"BitwiseNot", Unary<BitwiseNot>},
    {"BitwiseOr", Binary<MapOp::kOr>},
    {"BitwiseXor", Binary<MapOp::kXor>},
    {"Cast", ImportCast},
    {"CastLike", ImportCastLike},
    {"Ceil", Unary<MapOp::kCeil>},
    {"Celu", ImportCelu},
    {"Clip", ImportClip},
    {"Cos", Unary<MapOp::kCos>},
    {"Cosh", Unary<MapOp::kCosh>},
    {"Div", Binary<MapOp::kDivide>},
    {"Dropout", ImportDropout, "No training mode."},
    {"Elu", ImportElu},
    {"Equal", Binary<Equal>},
    {"Erf", Unary<MapOp::kErf>},
    {"Exp", Unary<MapOp::kExp>},
    {"Expm1", Unary<MapOp::kExpm1>},
    {"Floor", Unary<MapOp::kFloor>},
    {"GeGLU", Gated<ImportGelu>},
    {"Gelu", ImportGelu},
    {"Greater", Binary<Greater>},
    {"GreaterOrEqual", Binary<GreaterEqual>},
    {"HardSigmoid", ImportHardSigmoid},
    {"HardSwish", Unary<HardSwish>},
    {"Identity", Identity},
    {"IsInf", ImportIsInf},
    {"IsNaN", Unary<MapOp::kIsNan>},
    {"LeakyRelu", ImportLeakyRelu},
    {"Less", Binary<Less>},
    {"LessOrEqual", Binary<LessEqual>},
    {"Log", Unary<MapOp::kLog>},
    {"Log1p", Unary<MapOp::kLog1p>},
    {"Max", Variadic<MapOp::kMax>},
    {"Mean", ImportMean},
    {"Min", Variadic<MapOp::kMin>},
    {"Mish", Unary<Mish>},
    {"Mod", ImportMod},
    {"Mul", Binary<MapOp::kMultiply>},
    {"Neg", Unary<MapOp::kNegate>},
    {"Not", Unary<Not>},
    {"Or", Binary<MapOp::kOr>},
    {"Pow", Binary<Power>},
    {"PRelu", ImportPRelu},
    {"Reciprocal", Unary<Reciprocal>},
    {"Relu", Unary<Relu>},
    {"Round", Unary<MapOp::kRound>},
    {"Selu", ImportSelu},
    {"Shrink", ImportShrink},
    {"Sigmoid", Unary<MapOp::kSigmoid>},
    {"Sign", Unary<MapOp::kSign>},
    {"Sin", Unary<MapOp::kSin>},
    {"Sinh", Unary<MapOp::kSinh>},
    {"Softplus", Unary<Softplus>},
    {"Softsign", Unary<Softsign>},
    {"Sqrt", Unary<MapOp::kSqrt>},
    {"Sub", Binary<MapOp::kSubtract>},
    {"Sum", Variadic<MapOp::kAdd>},
    {"SwiGLU", Gated<ImportSwish>},
    {"Swish", ImportSwish},
    {"Tan", Unary<MapOp::kTan>},
    {"Tanh", Unary<MapOp::kTanh>},
    {"ThresholdedRelu", ImportThresholdedRelu},
    {"Where", Where},
    {"Xor", Binary<MapOp::kXor>},
    {"com.microsoft.BiasGelu", Binary<BiasGelu>},
    {"com.microsoft.FastGelu", ImportFastGelu},
    {"com.microsoft.Gelu", ImportGelu},
    {"com.microsoft.QuickGelu", ImportQuickGelu},
};

}  // namespace

absl::Span<const Operator> MathOperators() { return kOperators; }

}  // namespace ingot::onnx
