#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_FORMULAS_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_FORMULAS_H_

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"

// Activations, reductions and products that more than one format has.
namespace ingot::lower {

inline Value Not(Value x) { return !x; }
inline Value Square(Value x) { return x * x; }
inline Value Sqrt(Value x) { return Map(MapOp::kSqrt, x); }
inline Value Exp(Value x) { return Map(MapOp::kExp, x); }
inline Value Log(Value x) { return Map(MapOp::kLog, x); }
inline Value Abs(Value x) { return Map(MapOp::kAbs, x); }
inline Value Floor(Value x) { return Map(MapOp::kFloor, x); }
inline Value Round(Value x) { return Map(MapOp::kRound, x); }
inline Value Tanh(Value x) { return Map(MapOp::kTanh, x); }
inline Value Sigmoid(Value x) { return Map(MapOp::kSigmoid, x); }
inline Value Relu(Value x) { return Max(x, 0); }
inline Value Clamp(Value x, const Operand& low, const Operand& high) {
  return Min(Max(x, low), high);
}
inline Value Plus(Value x, const std::optional<Value>& bias) { return bias ? x + *bias : x; }

Value LeakyRelu(Value x, const Operand& slope);
Value Elu(Value x, double alpha);
Value HardSigmoid(Value x, double alpha, double beta);
Value HardSwish(Value x);
Value Softplus(Value x);
Value Gelu(Value x, bool approximate);

// The quotient rounds down, so the remainder has the divisor's sign.
Value FloorDivide(Value x, Value y);
Value FloorRemainder(Value x, Value y);

// `start`, `start + step`, ... before `limit`. ONNX counts the elements of a float range in double,
// and TFLite in float32.
Value Range(Value start, Value limit, Value step, bool counts_in_double = false);

// The least and the greatest value of an integer type.
std::pair<double, double> LimitsOf(ScalarType type);

// With `keep`, the axes stay with size 1.
Value Reduce(Value x, op::Combine combine, absl::Span<const int64_t> axes, bool keep = true);
Value Sum(Value x, absl::Span<const int64_t> axes, bool keep = true);
Value Mean(Value x, absl::Span<const int64_t> axes, bool keep = true);
Value Accumulate(Value x, op::Combine combine, int64_t axis, bool exclusive, bool reverse);
inline Value CumulativeSum(Value x, int64_t axis, bool exclusive, bool reverse) {
  return Accumulate(x, op::Combine::kSum, axis, exclusive, reverse);
}

// The best values, and their int32 indices.
std::vector<Value> TopK(Value x, int64_t axis, const Size& count, bool largest);

// As NumPy's matmul.
Value MatMul(Value a, Value b);
// x times the transpose of `weights`, which has a row for each output.
Value Dense(Value x, Value weights);

// (codes - zeros) * scales, with one zero and one scale for each `block` elements along `axis`.
Value DequantizeBlocks(Value codes, Value scales, std::optional<Value> zeros, int64_t axis,
                       int64_t block);

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_FORMULAS_H_
