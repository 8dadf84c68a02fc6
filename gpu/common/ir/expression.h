#ifndef INGOT_GPU_COMMON_IR_EXPRESSION_H_
#define INGOT_GPU_COMMON_IR_EXPRESSION_H_

#include <vector>

#include "gpu/common/base/tensor_type.h"

namespace ingot {

// Arguments have one scalar type, which is also the result's unless noted. Integers wrap around.
enum class MapOp {
  // Leaves.
  kOperand,
  kLiteral,

  // To the term's type. Floats truncate toward zero; anything but zero is true.
  kCast,

  // One argument of any type.
  kNegate,
  kAbs,
  kSign,

  // One float.
  kFloor,
  kCeil,
  kRound,  // Halves go to the even neighbour.
  kSqrt,
  kRsqrt,
  kExp,
  kExpm1,  // exp(x) - 1
  kLog,
  kLog1p,  // log(1 + x)
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kTanh,
  kAsinh,
  kAcosh,
  kAtanh,
  kErf,
  kErfc,  // 1 - erf(x)
  kSigmoid,
  kIsNan,  // Gives a bool.

  // Two arguments of any type.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,     // Integers truncate toward zero, and give zero for a divisor of zero.
  kRemainder,  // Has the dividend's sign. Integers give zero for a divisor of zero.
  kPower,      // Integers give 1 / x^-y, truncated, for a negative y.
  kMin,
  kMax,
  kLess,  // These three give a bool.
  kLessEqual,
  kEqual,

  // Two floats: y, x.
  kAtan2,

  // Two integers or bools, bit by bit.
  kAnd,
  kOr,
  kXor,

  // Two integers. A negative number shifted right stays negative.
  kShiftLeft,
  kShiftRight,

  // A bool, the value where it is true, and the value where it is false.
  kSelect,
};

struct Term {
  MapOp op = MapOp::kOperand;
  ScalarType type = ScalarType::kFloat32;
  std::vector<int> arguments;  // Earlier terms.
  int operand = 0;             // For kOperand: which input of the node.
  double literal = 0;          // For kLiteral.
  // The device computes an int64 in 32 bits, unless the pass split_int64 has set this.
  bool has_64_bits = false;
};

// A scalar function of a node's inputs. The last term is the result.
using Expression = std::vector<Term>;

// How many arguments a term with this operation has.
constexpr int ArityOf(MapOp op) {
  if (op <= MapOp::kLiteral) return 0;
  if (op <= MapOp::kIsNan) return 1;
  return op == MapOp::kSelect ? 3 : 2;
}

constexpr bool GivesBool(MapOp op) {
  return op == MapOp::kIsNan || op == MapOp::kLess || op == MapOp::kLessEqual ||
         op == MapOp::kEqual;
}

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IR_EXPRESSION_H_
