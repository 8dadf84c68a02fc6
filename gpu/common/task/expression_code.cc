#include "gpu/common/task/expression_code.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "absl/strings/substitute.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/scalar.h"
#include "gpu/common/task/kernel_writer.h"
#include "gpu/common/task/sources.h"
#include "gpu/common/task/words.h"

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
    {MapOp::kExp, "PreciseExp($0)"},
    {MapOp::kExpm1, "PreciseExpm1($0)"},
    {MapOp::kLog, "PreciseLog($0)"},
    {MapOp::kLog1p, "PreciseLog1p($0)"},
    {MapOp::kSin, "PreciseSin($0)"},
    {MapOp::kCos, "PreciseCos($0)"},
    {MapOp::kTan, "PreciseTan($0)"},
    {MapOp::kAsin, "PreciseAsin($0)"},
    {MapOp::kAcos, "PreciseAcos($0)"},
    {MapOp::kAtan, "PreciseAtan($0)"},
    {MapOp::kSinh, "PreciseSinh($0)"},
    {MapOp::kCosh, "PreciseCosh($0)"},
    {MapOp::kTanh, "ExactTanh($0)"},
    {MapOp::kAsinh, "PreciseAsinh($0)"},
    {MapOp::kAcosh, "PreciseAcosh($0)"},
    {MapOp::kAtanh, "PreciseAtanh($0)"},
    {MapOp::kErf, "PreciseErf($0)"},
    {MapOp::kErfc, "ExactErfc($0)"},
    {MapOp::kSigmoid, "1.0f / (1.0f + exp(-$0))"},
    {MapOp::kIsNan, "INT((AS_INT($0) & 0x7fffffff) > 0x7f800000)"},
    {MapOp::kAdd, "$0 + $1", "INT(UINT($0) + UINT($1))"},
    {MapOp::kSubtract, "$0 - $1", "INT(UINT($0) - UINT($1))"},
    {MapOp::kMultiply, "$0 * $1", "INT(UINT($0) * UINT($1))"},
    {MapOp::kDivide, "Divide($0, $1)", "IntegerQuotient($0, $1)"},
    {MapOp::kRemainder, "PreciseRemainder($0, $1)", "IntegerRemainder($0, $1)"},
    {MapOp::kPower, "PrecisePower($0, $1)", "IntegerPower($0, $1)"},
    {MapOp::kMin, "fmin($0, $1)", "min($0, $1)"},
    {MapOp::kMax, "fmax($0, $1)", "max($0, $1)"},
    {MapOp::kLess, "INT($0 < $1)", "INT($0 < $1)"},
    {MapOp::kLessEqual, "INT($0 <= $1)", "INT($0 <= $1)"},
    {MapOp::kEqual, "INT($0 == $1)", "INT($0 == $1)"},
    {MapOp::kAtan2, "PreciseAtan2($0, $1)"},
    {MapOp::kAnd, nullptr, "$0 & $1"},
    {MapOp::kOr, nullptr, "$0 | $1"},
    {MapOp::kXor, nullptr, "$0 ^ $1"},
    {MapOp::kShiftLeft, nullptr, "UINT($1) > 31u ? 0 : INT(UINT($0) << UINT($1))"},
    {MapOp::kShiftRight, nullptr, "$0 >> min(UINT($1), 31u)"},
    {MapOp::kSelect, nullptr, "$0 != 0 ? $1 : $2"},
};

struct Pattern {
  MapOp op;
  const char* text;
};

// On floats under half precision, for the operations that activations are made of.
constexpr Pattern kQuickPatterns[] = {
    {MapOp::kExp, "exp($0)"},          {MapOp::kExpm1, "QuickExpm1($0)"},
    {MapOp::kLog1p, "QuickLog1p($0)"}, {MapOp::kTanh, "QuickTanh($0)"},
    {MapOp::kErf, "QuickErf($0)"},     {MapOp::kErfc, "QuickErfc($0)"},
    {MapOp::kDivide, "$0 / $1"},       {MapOp::kSigmoid, "QuickSigmoid($0)"},
};

// On integers of 64 bits.
constexpr Pattern kPatternsIn64Bits[] = {
    {MapOp::kNegate, "NegateIf64(true, $0)"},
    {MapOp::kAbs, "Abs64($0)"},
    {MapOp::kSign, "Widen64(IsNegative64($0) ? -1 : INT(!IsZero64($0)))"},
    {MapOp::kAdd, "Add64($0, $1)"},
    {MapOp::kSubtract, "Subtract64($0, $1)"},
    {MapOp::kMultiply, "Multiply64($0, $1)"},
    {MapOp::kDivide, "Quotient64($0, $1)"},
    {MapOp::kRemainder, "Remainder64($0, $1)"},
    {MapOp::kPower, "Power64($0, $1)"},
    {MapOp::kMin, "IsLess64($0, $1) ? $0 : $1"},
    {MapOp::kMax, "IsLess64($0, $1) ? $1 : $0"},
    {MapOp::kLess, "INT(IsLess64($0, $1))"},
    {MapOp::kLessEqual, "INT(!IsLess64($1, $0))"},
    {MapOp::kEqual, "INT(IsZero64($0 ^ $1))"},
    {MapOp::kAnd, "$0 & $1"},
    {MapOp::kOr, "$0 | $1"},
    {MapOp::kXor, "$0 ^ $1"},
    {MapOp::kShiftLeft, "ShiftLeft64($0, $1)"},
    {MapOp::kShiftRight, "ShiftRight64($0, $1)"},
    {MapOp::kSelect, "$0 != 0 ? $1 : $2"},
};

// Null if the table lacks the operation.
template <typename Row, size_t kSize>
const Row* RowOf(const Row (&table)[kSize], MapOp op) {
  const Row* row = std::ranges::find(table, op, &Row::op);
  return row == std::end(table) ? nullptr : row;
}

std::string CastPattern(ScalarType from, ScalarType to) {
  if (IsFloat(to)) return from == ScalarType::kUint8 ? "FloatOfByte($0)" : "FLOAT($0)";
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

// Whether a quotient is only rounded, and its divisor a number far from the ends of the range.
bool Quantizes(const Expression& expression, const Term& quotient) {
  const Term& scale = expression[quotient.arguments[1]];
  const auto only_rounds = [&](const Term& user) {
    return user.op == MapOp::kRound ||
           std::ranges::count(user.arguments, &quotient - expression.data()) == 0;
  };
  return scale.op == MapOp::kLiteral && scale.literal > 1e-15 && scale.literal < 1e15 &&
         &quotient != &expression.back() && std::ranges::all_of(expression, only_rounds);
}

// Of a minimum or maximum: which argument is a literal, if one is.
std::optional<int> LimitOf(const Expression& expression, const Term& term) {
  if (term.op != MapOp::kMin && term.op != MapOp::kMax) return std::nullopt;
  for (const int side : {1, 0}) {
    if (expression[term.arguments[side]].op == MapOp::kLiteral) return side;
  }
  return std::nullopt;
}

// Whether an earlier, opposite limit leaves only this one, as in max(min(x, 0), 2). A GLSL compiler
// takes that for a clamp, and gives 0.
bool IsAlwaysAtLimit(const Expression& expression, const Term& term, int side) {
  const double limit = expression[term.arguments[side]].literal;
  const Term* inner = &expression[term.arguments[1 - side]];
  while (const std::optional<int> inner_side = LimitOf(expression, *inner)) {
    const double earlier = expression[inner->arguments[*inner_side]].literal;
    if (term.op == MapOp::kMax ? earlier <= limit : earlier >= limit) {
      if (inner->op != term.op) return true;
    } else if (inner->op == term.op) {
      return false;
    }
    inner = &expression[inner->arguments[1 - *inner_side]];
  }
  return false;
}

std::string PatternOf(const Expression& expression, const Term& term, bool is_exact) {
  const Term& first = expression[term.arguments[0]];
  if (term.op == MapOp::kCast) return CastPattern(first.type, term.type);
  if (const std::optional<int> side = LimitOf(expression, term);
      side && IsAlwaysAtLimit(expression, term, *side)) {
    return absl::StrCat("$", *side);
  }
  if (term.op == MapOp::kDivide && IsFloat(term.type) &&
      std::any_of(expression.begin(), expression.end(), Truncates)) {
    return Quantizes(expression, term) ? "StepsOf($0, $1)" : "ExactQuotient($0, $1)";
  }
  if (const Pattern* quick = RowOf(kQuickPatterns, term.op);
      quick && IsFloat(term.type) && !is_exact) {
    return quick->text;
  }
  if (term.op == MapOp::kPower && IsFloat(term.type)) {
    const Term& exponent = expression[term.arguments[1]];
    if (exponent.op == MapOp::kLiteral && exponent.literal == 2) return "$0 * $0";
    if (exponent.op == MapOp::kLiteral && exponent.literal == 3) return "$0 * $0 * $0";
  }
  const Spelling& spelling = *RowOf(kSpellings, term.op);
  return IsFloat(first.type) ? spelling.on_floats : spelling.on_integers;
}

// Whether the term takes its int64 arguments with both words. Any other sees their low words.
bool WorksIn64Bits(const Expression& expression, const Term& term) {
  if (term.has_64_bits) return true;
  const auto has_64_bits = [&](int argument) { return expression[argument].has_64_bits; };
  return (IsFloat(term.type) || term.type == ScalarType::kBool) &&
         std::ranges::any_of(term.arguments, has_64_bits);
}

std::string PatternIn64Bits(const Expression& expression, const Term& term) {
  if (term.op != MapOp::kCast) return RowOf(kPatternsIn64Bits, term.op)->text;
  if (IsFloat(term.type)) return "FloatOf64($0)";
  if (term.type == ScalarType::kBool) return "!IsZero64($0) ? 1 : 0";
  const ScalarType from = expression[term.arguments[0]].type;
  return IsFloat(from) ? "IntegerPart64($0)" : from == ScalarType::kInt64 ? "$0" : "Widen64($0)";
}

std::string NameOfTerm(const Expression& expression, int term, bool in_64_bits) {
  const std::string name = absl::StrCat("t", term);
  if (expression[term].type != ScalarType::kInt64 || expression[term].has_64_bits == in_64_bits)
    return name;
  return in_64_bits ? absl::StrCat("Widen64(", name, ")") : absl::StrCat("INT(", name, ".x)");
}

std::string TermCode(KernelWriter& writer, const Expression& expression, const Term& term,
                     bool is_exact) {
  if (term.op == MapOp::kOperand) return absl::StrCat("a", term.operand);
  if (term.has_64_bits) writer.Include(sources::kInt64);
  if (term.op == MapOp::kLiteral && term.has_64_bits) {
    const auto bits = static_cast<uint64_t>(ConvertScalar<int64_t>(term.literal));
    return absl::StrCat("UVEC2(", bits & 0xffffffff, "u, ", bits >> 32, "u)");
  }
  if (term.op == MapOp::kLiteral) {
    return IsFloat(term.type) ? writer.Float(static_cast<float>(term.literal))
                              : LiteralText(term.type, term.literal);
  }
  const bool in_64_bits = WorksIn64Bits(expression, term);
  const std::string pattern =
      in_64_bits ? PatternIn64Bits(expression, term) : PatternOf(expression, term, is_exact);
  for (const char* own : {"Exact", "Integer", "Quick"}) {
    if (pattern.starts_with(own)) writer.Include(sources::kMath);
  }
  std::array<std::string, 3> arguments;
  for (int i = 0; i < term.arguments.size(); ++i) {
    arguments[i] = NameOfTerm(expression, term.arguments[i], in_64_bits);
  }
  const std::string code = absl::Substitute(pattern, arguments[0], arguments[1], arguments[2]);
  const bool saturates =
      term.op == MapOp::kCast && !IsFloat(term.type) && IsFloat(expression[term.arguments[0]].type);
  return saturates || GivesBool(term.op) ? code
                                         : absl::Substitute(NarrowingPattern(term.type), code);
}

// Gives the terms up to `result`. They become a scalar function: there the two languages agree,
// down to comparisons.
std::string ApplyTerms(Accessor& accessor, const Graph& graph, const Node& map, int result,
                       const std::vector<std::string>& inputs, bool is_exact) {
  const Expression& expression = map.As<op::Map>()->expression;
  const ScalarType type = expression[result].type;
  std::string body;
  for (int i = 0; i <= result; ++i) {
    absl::StrAppend(&body, "  ",
                    expression[i].has_64_bits ? "uvec2" : ScalarName(expression[i].type), " t", i,
                    " = ", TermCode(accessor.writer(), expression, expression[i], is_exact), ";\n");
  }
  absl::StrAppend(&body, "  return ", NameOfTerm(expression, result, false), ";\n");

  std::vector<std::string> parameters;
  for (const ValueId input : map.inputs) {
    parameters.push_back(
        absl::StrCat(ScalarName(graph[input].type.scalar), " a", parameters.size()));
  }
  const std::string function =
      accessor.writer().Function(ScalarName(type), absl::StrJoin(parameters, ", "), body);
  std::array<std::string, kLanes> lanes;
  for (int lane = 0; lane < kLanes; ++lane) {
    std::vector<std::string> arguments = inputs;
    for (std::string& argument : arguments) argument = LaneOf(argument, lane);
    lanes[lane] = absl::StrCat(function, "(", absl::StrJoin(arguments, ", "), ")");
  }
  return accessor.LetVector(type, lanes);
}

}  // namespace

std::string ApplyMap(Accessor& accessor, const Graph& graph, const Node& map,
                     const std::vector<std::string>& inputs, const MapSettings& settings) {
  const Expression& expression = map.As<op::Map>()->expression;
  const Term& last = expression.back();
  if (settings.packs_bytes && last.op == MapOp::kCast && last.type == ScalarType::kUint8 &&
      expression[last.arguments[0]].op == MapOp::kRound) {
    accessor.writer().Need(Ability::kByteDots);
    const int steps = expression[last.arguments[0]].arguments[0];
    const std::string vector = ApplyTerms(accessor, graph, map, steps, inputs, settings.is_exact);
    return Unpacked(accessor.Let("int", absl::StrCat("NearestBytes(", vector, ")")));
  }
  return ApplyTerms(accessor, graph, map, static_cast<int>(expression.size()) - 1, inputs,
                    settings.is_exact);
}

}  // namespace ingot
