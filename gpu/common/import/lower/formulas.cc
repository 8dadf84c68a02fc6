#include "gpu/common/import/lower/formulas.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/ir/value_type.h"

namespace ingot::lower {
namespace {

// Kernels sum and multiply only float32 and int32.
Value Widened(Value x) {
  return IsFloat(x.scalar()) || x.scalar() == ScalarType::kInt64 ? x : x.Cast(ScalarType::kInt32);
}

// Whether truncating division rounded up.
Value RoundedUp(Value remainder, Value divisor) {
  return NotEqual(remainder, 0) & Map(MapOp::kXor, Less(remainder, 0), Less(divisor, 0));
}

// Whether one size that varies is divided by a positive one. Size's own operators round down, and
// give a far simpler formula than a correction of the truncated quotient does.
bool DividesSizes(Value x, Value y) {
  const auto is_size = [](Value value) {
    if (value.count() != 1 || !value.IsSizes()) return false;
    const Size size = value.AsSize();
    return size.min() > -kMaxElements && size.max() < kMaxElements;
  };
  return !x.IsConstant() && x.scalar() == y.scalar() && is_size(x) && is_size(y) &&
         y.AsSize().min() > 0;
}

Value SizeLike(const Size& size, Value x, Value y) {
  return x.graph().SizeValue(size, x.scalar()).WithRank(std::max(x.rank(), y.rank()));
}

// A step of zero gives a count that is out of range.
Value RangeOfValues(Value start, Value limit, Value step, bool counts_in_double) {
  const Value distance = Max(Select(Less(step, 0), start - limit, limit - start), 0);
  const Value stride = Abs(step);
  // A device's quotient may be off, but its remainder is exact and its product well rounded.
  const Value rest = counts_in_double ? Map(MapOp::kRemainder, distance, stride) : stride * 0;
  const Value quotient = (distance - rest) / stride;
  const Value near = IsFloat(step.scalar()) ? Round(quotient) : quotient;
  const Value falls_short = counts_in_double ? Greater(rest, 0) : Less(near * stride, distance);
  const Value count = near + falls_short.Cast(step.scalar());
  const Size size = Select(Equal(step, 0), -1, count).Cast(ScalarType::kInt64).AsSize();
  return start.graph().Iota(size).Cast(start.scalar()) * step + start;
}

// Truncates toward zero.
Value IntegerMean(Value x, absl::Span<const int64_t> axes, const Size& count) {
  if (x.scalar() != ScalarType::kInt64)
    return (Sum(x.Cast(ScalarType::kInt64), axes) / count).Cast(x.scalar());
  // No wider type holds the sum, so quotients and remainders are summed apart.
  const Value rest = Sum(Map(MapOp::kRemainder, x, count), axes);
  const Value whole = Sum(x / count, axes) + rest / count;
  const Value sign = Map(MapOp::kSign, Map(MapOp::kRemainder, rest, count));
  return Select(Less(Map(MapOp::kSign, whole) * sign, 0), whole + sign, whole);
}

Value RangeOfSizes(Value start, Value limit, Value step) {
  Lowering& graph = start.graph();
  if (!graph.Require(step.Double() != 0, "the step is zero")) return start;
  if (IsFloat(start.scalar())) {
    const Size count = Map(MapOp::kCeil, (limit - start) / step).Cast(ScalarType::kInt64).AsSize();
    return graph.Iota(Size::Max(count, 0)).Cast(start.scalar()) * step + start;
  }
  const int64_t stride = step.Int();
  const Size first = start.AsSize();
  const Size distance = (limit.AsSize() - first) * (stride < 0 ? -1 : 1);
  const op::Range range = {.start = first,
                           .count = Size::Max(DivideRoundUp(distance, std::abs(stride)), 0),
                           .step = stride};
  return graph.Adopt(graph.builder().Add(range, {})).Cast(start.scalar());
}

}  // namespace

Value LeakyRelu(Value x, const Operand& slope) { return Select(Less(x, 0), x * slope, x); }

Value Elu(Value x, double alpha) { return Select(Less(x, 0), Map(MapOp::kExpm1, x) * alpha, x); }

Value HardSigmoid(Value x, double alpha, double beta) { return Clamp(x * alpha + beta, 0, 1); }

Value HardSwish(Value x) { return x * HardSigmoid(x, 1.0 / 6, 0.5); }

// In this form the exponential cannot overflow.
Value Softplus(Value x) { return Relu(x) + Map(MapOp::kLog1p, Exp(-Abs(x))); }

// Written with 1 + erf or 1 + tanh, it would lose its left tail.
Value Gelu(Value x, bool approximate) {
  if (!approximate) return x * 0.5 * Map(MapOp::kErfc, x * -std::sqrt(0.5));
  const double factor = 2 * std::sqrt(2 / std::numbers::pi);
  return x * Sigmoid(x * (Square(x) * (0.044715 * factor) + factor));
}

Value FloorDivide(Value x, Value y) {
  if (IsFloat(x.scalar())) return Floor(x / y);
  if (DividesSizes(x, y)) return SizeLike(x.AsSize() / y.AsSize(), x, y);
  return x / y - RoundedUp(Map(MapOp::kRemainder, x, y), y).Cast(x.scalar());
}

Value FloorRemainder(Value x, Value y) {
  if (DividesSizes(x, y)) return SizeLike(x.AsSize() % y.AsSize(), x, y);
  const Value remainder = Map(MapOp::kRemainder, x, y);
  return Select(RoundedUp(remainder, y), remainder + y, remainder);
}

Value Range(Value start, Value limit, Value step, bool counts_in_double) {
  Lowering& graph = start.graph();
  const auto is_known = [&](Value bound) {
    return bound.IsConstant() || graph.folder().Expressions(bound.id()) != nullptr;
  };
  if (!step.IsConstant() || !is_known(start) || !is_known(limit))
    return RangeOfValues(start, limit, step, counts_in_double);
  if (!start.IsConstant() || !limit.IsConstant()) return RangeOfSizes(start, limit, step);
  // A double does not hold every int64, but it holds their distance.
  const double distance = start.scalar() == ScalarType::kInt64 ? (limit - start).Double()
                                                               : limit.Double() - start.Double();
  double count = distance / step.Double();
  if (IsFloat(start.scalar()) && !counts_in_double) count = static_cast<float>(count);
  if (!graph.Require(std::isfinite(count) && count <= kMaxElements, "the range is too long")) {
    return start;
  }
  const Value steps = graph.Iota(static_cast<int64_t>(std::ceil(std::max(count, 0.0))));
  return steps.Cast(start.scalar()) * step + start;
}

std::pair<double, double> LimitsOf(ScalarType type) {
  return {op::IdentityOf(op::Combine::kMax, type), op::IdentityOf(op::Combine::kMin, type)};
}

Value Reduce(Value x, op::Combine combine, absl::Span<const int64_t> axes, bool keep) {
  if (axes.empty()) return x;
  const Value wide = x.count() == 0 ? x : Widened(x);
  Value result = wide.Apply(op::Reduce{.combine = combine, .axes = x.Axes(axes)});
  // In a run with no elements, the result is the limit of the narrow type.
  if (wide.scalar() != x.scalar() && x.count().min() <= 0) {
    if (combine == op::Combine::kMax) result = Max(result, LimitsOf(x.scalar()).first);
    if (combine == op::Combine::kMin) result = Min(result, LimitsOf(x.scalar()).second);
  }
  result = result.Cast(x.scalar());
  return keep ? result : Squeeze(result, axes);
}

Value Sum(Value x, absl::Span<const int64_t> axes, bool keep) {
  return Reduce(x, op::Combine::kSum, axes, keep);
}

Value Mean(Value x, absl::Span<const int64_t> axes, bool keep) {
  Size count = 1;
  for (int axis : x.Axes(axes)) count *= x.size(axis);
  const Value mean = IsFloat(x.scalar()) ? Sum(x, axes) / count : IntegerMean(x, axes, count);
  return keep || axes.empty() ? mean : Squeeze(mean, axes);
}

Value Accumulate(Value x, op::Combine combine, int64_t axis, bool exclusive, bool reverse) {
  if (reverse) return Reverse(Accumulate(Reverse(x, axis), combine, axis, exclusive, false), axis);
  const int along = x.Axis(axis);
  if (exclusive) {
    const Sizes none(x.rank(), 0);
    x = x.Pad(WithSize(none, along, 1), WithSize(none, along, -1), op::Border::kFill,
              op::IdentityOf(combine, x.scalar()));
  }
  return Widened(x).Apply(op::Scan{.combine = combine, .axis = along}).Cast(x.scalar());
}

std::vector<Value> TopK(Value x, int64_t axis, const Size& count, bool largest) {
  const Value indices = x.Apply(op::TopK{.axis = x.Axis(axis), .count = count, .largest = largest});
  return {x.Apply(op::Gather{x.Axis(axis)}, {indices}), indices};
}

Value MatMul(Value a, Value b) {
  if (b.rank() == 1) return Squeeze(MatMul(a, b.Along(0, 2)), {-1});
  if (a.rank() == 1) return Squeeze(MatMul(a.WithRank(2), b), {-2});
  const int rank = std::max(a.rank(), b.rank());
  const auto factor = [&](Value x) {
    return (IsFloat(x.scalar()) ? x : x.Cast(ScalarType::kInt32)).WithRank(rank);
  };
  a.graph().Require(std::min(a.rank(), b.rank()) > 0, "a scalar is not a matrix");
  if (a.scalar() == ScalarType::kInt64) {  // The primitive has 32 bits.
    a.graph().RequireEqual(a.size(-1), b.size(-2), "the inner sizes differ");
    return Sum(Unsqueeze(a, {-1}) * Unsqueeze(b, {-3}), {-2}, false);
  }
  return factor(a).Apply(op::MatMul{}, {factor(b)}).Cast(a.scalar());
}

Value Dense(Value x, Value weights) { return MatMul(x, weights.Transpose({1, 0})); }

// With an axis of their own for the blocks, the parameters broadcast and so stay small.
Value DequantizeBlocks(Value codes, Value scales, std::optional<Value> zeros, int64_t axis,
                       int64_t block) {
  const int along = codes.Axis(axis);
  const int64_t size = codes.FixedSize(along);
  const int64_t length = std::max<int64_t>(std::min(size, block), 1);
  const int64_t blocks = DivideRoundUp(size, length);
  const Sizes none(codes.rank(), 0);
  const Value padded = codes.Pad(none, WithSize(none, along, blocks * length - size));
  const Sizes split = Join({codes.sizes(0, along), {blocks, length}, codes.sizes(along + 1)});
  const Sizes table = WithSize(split, along + 1, 1);
  Value steps = padded.Reshape(split).Float();
  if (zeros) steps = steps - zeros->Float().Reshape(table);
  return (steps * scales.Float().Reshape(table)).Reshape(padded.shape()).Slice(along, 0, size);
}

}  // namespace ingot::lower
