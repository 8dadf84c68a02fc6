#include "gpu/common/task/expression_code.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "absl/strings/substitute.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/task/kernel_writer.h"
#include "gpu/common/task/sources.h"

namespace ingot {
namespace {

struct Spelling {
  MapOp op;
  const char* on_floats;
  const char* on_integers;
};

// Unsigned arithmetic wraps around; signed overflow would be undefined.
constexpr Spelling kSpellings[] = {
    {MapOp::kNegate, "-$0", "INT(0u - UINT($0))"},
    {MapOp::kAbs, "fabs($0)", "INT(abs($0))"},
    {MapOp::kSign, "isnan($0) ? $0 : sign($0)", "INT($0 > 0) - INT($0 < 0)"},
    {MapOp::kFloor, "floor($0)"},
    {MapOp::kCeil, "ceil($0)"},
    {MapOp::kRound, "rint($0)"},
    {MapOp::kSqrt, "sqrt($0)"},
    {MapOp::kRsqrt, "rsqrt($0)"},
    {MapOp::kExp, "exp($0)"},
    {MapOp::kExpm1, "exp($0) - 1.0f"},
    {MapOp::kLog, "log($0)"},
    {MapOp::kLog1p, "log(1.0f + $0)"},
    {MapOp::kSin, "sin($0)"},
    {MapOp::kCos, "cos($0)"},
    {MapOp::kTan, "tan($0)"},
    {MapOp::kAsin, "asin($0)"},
    {MapOp::kAcos, "acos($0)"},
    {MapOp::kAtan, "atan($0)"},
    {MapOp::kSinh, "sinh($0)"},
    {MapOp::kCosh, "cosh($0)"},
    {MapOp::kTanh, "ExactTanh($0)"},
    {MapOp::kAsinh, "asinh($0)"},
    {MapOp::kAcosh, "acosh($0)"},
    {MapOp::kAtanh, "atanh($0)"},
    {MapOp::kErf, "erf($0)"},
    {MapOp::kErfc, "1.0f - erf($0)"},
    {MapOp::kSigmoid, "1.0f / (1.0f + exp(-$0))"},
    {MapOp::kIsNan, "INT((AS_INT($0) & 0x7fffffff) > 0x7f800000)"},
    {MapOp::kAdd, "$0 + $1", "INT(UINT($0) + UINT($1))"},
    {MapOp::kSubtract, "$0 - $1", "INT(UINT($0) - UINT($1))"},
    {MapOp::kMultiply, "$0 * $1", "INT(UINT($0) * UINT($1))"},
    {MapOp::kDivide, "Divide($0, $1)", "IntegerQuotient($0, $1)"},
    {MapOp::kRemainder, "fmod($0, $1)", "IntegerRemainder($0, $1)"},
    {MapOp::kPower, "pow($0, $1)", "IntegerPower($0, $1)"},
    {MapOp::kMin, "fmin($0, $1)", "min($0, $1)"},
    {MapOp::kMax, "fmax($0, $1)", "max($0, $1)"},
    {MapOp::kLess, "INT($0 < $1)", "INT($0 < $1)"},
    {MapOp::kLessEqual, "INT($0 <= $1)", "INT($0 <= $1)"},
    {MapOp::kEqual, "INT($0 == $1)", "INT($0 == $1)"},
    {MapOp::kAtan2, "atan2($0, $1)"},
    {MapOp::kAnd, nullptr, "$0 & $1"},
    {MapOp::kOr, nullptr, "$0 | $1"},
    {MapOp::kXor, nullptr, "$0 ^ $1"},
    {MapOp::kShiftLeft, nullptr, "UINT($1) > 31u ? 0 : INT(UINT($0) << UINT($1))"},
    {MapOp::kShiftRight, nullptr, "$0 >> min(UINT($1), 31u)"},
    {MapOp::kSelect, nullptr, "$0 != 0 ? $1 : $2"},
};

std::string CastPattern(ScalarType from, ScalarType to) {
  if (IsFloat(to)) return "FLOAT($0)";
  if (!IsFloat(from)) return "$0";
  if (to == ScalarType::kBool) return "INT($0 != 0.0f)";
  // Both languages leave a float beyond the integer's range undefined.
  const auto limit = [to](op::Combine how) {
    return LiteralText(ScalarType::kFloat32, op::IdentityOf(how, to));
  };
  return SizeOf(to) >= 4 ? "IntegerPart($0)"
                         : absl::StrCat("INT(clamp($0, ", limit(op::Combine::kMax), ", ",
                                        limit(op::Combine::kMin), "))");
}

// Brings a float32 or int32 result into the range of a narrower type.
absl::string_view NarrowingPattern(ScalarType type) {
  switch (type) {
    case ScalarType::kFloat16:
      return "RoundToHalf($0)";
    case ScalarType::kBool:
      return "INT(($0) != 0)";
    case ScalarType::kUint8:
      return "($0) & 255";
    case ScalarType::kInt8:
      return "((($0) & 255) ^ 128) - 128";
    case ScalarType::kUint16:
      return "($0) & 65535";
    case ScalarType::kInt16:
      return "((($0) & 65535) ^ 32768) - 32768";
    default:
      return "$0";
  }
}

bool Truncates(const Term& term) {
  return term.op == MapOp::kFloor || term.op == MapOp::kCeil ||
         (term.op == MapOp::kCast && !IsFloat(term.type));
}

std::string PatternOf(const Expression& expression, const Term& term, bool is_exact) {
  const Term& first = expression[term.arguments[0]];
  if (term.op == MapOp::kCast) return CastPattern(first.type, term.type);
  if (term.op == MapOp::kDivide && IsFloat(term.type) &&
      std::any_of(expression.begin(), expression.end(), Truncates)) {
    return "ExactQuotient($0, $1)";
  }
  if (IsFloat(term.type) && !is_exact) {
    if (term.op == MapOp::kErf) return "QuickErf($0)";
    if (term.op == MapOp::kTanh) return "QuickTanh($0)";
    if (term.op == MapOp::kDivide) return "$0 / $1";
  }
  if (term.op == MapOp::kPower && IsFloat(term.type)) {
    const Term& exponent = expression[term.arguments[1]];
    if (exponent.op == MapOp::kLiteral && exponent.literal == 2) return "$0 * $0";
    if (exponent.op == MapOp::kLiteral && exponent.literal == 3) return "$0 * $0 * $0";
  }
  const Spelling& spelling = *std::find_if(std::begin(kSpellings), std::end(kSpellings),
                                           [&](const Spelling& s) { return s.op == term.op; });
  return IsFloat(first.type) ? spelling.on_floats : spelling.on_integers;
}

std::string TermCode(KernelWriter& writer, const Expression& expression, const Term& term,
                     bool is_exact) {
  if (term.op == MapOp::kOperand) return absl::StrCat("a", term.operand);
  if (term.op == MapOp::kLiteral) {
    return IsFloat(term.type) ? writer.Float(static_cast<float>(term.literal))
                              : LiteralText(term.type, term.literal);
  }
  const std::string pattern = PatternOf(expression, term, is_exact);
  for (const char* own : {"Exact", "Integer", "Quick"}) {
    if (pattern.starts_with(own)) writer.Include(sources::kMath);
  }
  std::array<std::string, 3> arguments;
  for (int i = 0; i < term.arguments.size(); ++i) {
    arguments[i] = absl::StrCat("t", term.arguments[i]);
  }
  const std::string code = absl::Substitute(pattern, arguments[0], arguments[1], arguments[2]);
  const bool saturates =
      term.op == MapOp::kCast && !IsFloat(term.type) && IsFloat(expression[term.arguments[0]].type);
  return saturates || GivesBool(term.op) ? code
                                         : absl::Substitute(NarrowingPattern(term.type), code);
}

}  // namespace

// The expression becomes a scalar function: there the two languages agree, down to comparisons.
std::string ApplyMap(Accessor& accessor, const Graph& graph, const Node& map,
                     const std::vector<std::string>& inputs, bool is_exact) {
  const Expression& expression = map.As<op::Map>()->expression;
  std::string body;
  for (int i = 0; i < expression.size(); ++i) {
    absl::StrAppend(&body, "  ", ScalarName(expression[i].type), " t", i, " = ",
                    TermCode(accessor.writer(), expression, expression[i], is_exact), ";\n");
  }
  absl::StrAppend(&body, "  return t", expression.size() - 1, ";\n");

  std::vector<std::string> parameters;
  for (const ValueId input : map.inputs) {
    parameters.push_back(
        absl::StrCat(ScalarName(graph[input].type.scalar), " a", parameters.size()));
  }
  const std::string function = accessor.writer().Function(ScalarName(map.type.scalar),
                                                          absl::StrJoin(parameters, ", "), body);
  std::array<std::string, kLanes> lanes;
  for (int lane = 0; lane < kLanes; ++lane) {
    std::vector<std::string> arguments = inputs;
    for (std::string& argument : arguments) argument = LaneOf(argument, lane);
    lanes[lane] = absl::StrCat(function, "(", absl::StrJoin(arguments, ", "), ")");
  }
  return accessor.LetVector(map.type.scalar, lanes);
}

}  // namespace ingot
