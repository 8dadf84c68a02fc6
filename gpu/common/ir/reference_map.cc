#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "gpu/common/base/bytes.h"
#include "gpu/common/base/pages.h"
#include "gpu/common/base/parallel.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/reference.h"
#include "gpu/common/ir/scalar.h"
#include "gpu/common/ir/tensor.h"

namespace ingot::reference {
namespace {

// An expression runs on this many elements at a time, to keep its terms in the cache.
constexpr int64_t kBlockSize = 2048;

int64_t IntegerPower(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  uint64_t result = 1;
  uint64_t square = base;
  for (uint64_t bits = exponent; bits != 0; bits >>= 1, square *= square) {
    if (bits & 1) result *= square;
  }
  return static_cast<int64_t>(result);
}

template <typename Number>
Tensor Encode(ScalarType type, const std::vector<Number>& values) {
  TensorType block{.scalar = type, .shape = {static_cast<int64_t>(values.size())}};
  if constexpr (std::is_same_v<Number, double>) {
    return Tensor::OfDoubles(std::move(block), values);
  } else {
    return Tensor::OfInt64s(std::move(block), values);
  }
}

template <typename Number>
Tensor ApplyToBlock(const Term& term, std::vector<Number> x, const std::vector<Number>& y) {
  if (term.op != MapOp::kCast) {
    for (size_t i = 0; i < x.size(); ++i) x[i] = Apply(term.op, x[i], y.empty() ? 0 : y[i]);
  }
  return Encode(term.type, x);
}

template <typename Number>
Tensor Select(const Tensor& condition, std::vector<Number> x, const std::vector<Number>& y,
              ScalarType type) {
  for (size_t i = 0; i < x.size(); ++i) {
    if (condition.values<uint8_t>()[i] == 0) x[i] = y[i];
  }
  return Encode(type, x);
}

Tensor EvaluateTerm(const Term& term, const std::vector<Tensor>& earlier) {
  const Tensor& x = earlier[term.arguments[term.op == MapOp::kSelect ? 1 : 0]];
  const Tensor y = term.arguments.size() > 1 ? earlier[term.arguments.back()] : Tensor();
  const bool floats = IsFloat(x.type().scalar);
  if (term.op == MapOp::kSelect) {
    const Tensor& condition = earlier[term.arguments[0]];
    return floats ? Select(condition, x.ToDoubles(), y.ToDoubles(), term.type)
                  : Select(condition, x.ToInts(), y.ToInts(), term.type);
  }
  return floats ? ApplyToBlock(term, x.ToDoubles(), y.ToDoubles())
                : ApplyToBlock(term, x.ToInts(), y.ToInts());
}

// All of a model's weights may pass through this one, so it has a loop of its own.
bool WidensHalves(const Expression& terms) {
  return terms.size() == 2 && terms[0].op == MapOp::kOperand &&
         terms[0].type == ScalarType::kFloat16 && terms[1].op == MapOp::kCast &&
         terms[1].type == ScalarType::kFloat32;
}

template <typename Number>
Number ApplyOrdering(MapOp op, Number x, Number y) {
  switch (op) {
    case MapOp::kSign:
      return x > 0 ? 1 : x < 0 ? -1 : x;
    case MapOp::kMin:
      return std::min(x, y);
    case MapOp::kMax:
      return std::max(x, y);
    case MapOp::kLess:
      return x < y;
    case MapOp::kLessEqual:
      return x <= y;
    default:
      return x == y;
  }
}

}  // namespace

double Apply(MapOp op, double x, double y) {
  // clang-format off
  switch (op) {
    case MapOp::kNegate: return -x;
    case MapOp::kAbs: return std::abs(x);
    case MapOp::kFloor: return std::floor(x);
    case MapOp::kCeil: return std::ceil(x);
    case MapOp::kRound: return std::nearbyint(x);
    case MapOp::kSqrt: return std::sqrt(x);
    case MapOp::kRsqrt: return 1 / std::sqrt(x);
    case MapOp::kExp: return std::exp(x);
    case MapOp::kExpm1: return std::expm1(x);
    case MapOp::kLog: return std::log(x);
    case MapOp::kLog1p: return std::log1p(x);
    case MapOp::kSin: return std::sin(x);
    case MapOp::kCos: return std::cos(x);
    case MapOp::kTan: return std::tan(x);
    case MapOp::kAsin: return std::asin(x);
    case MapOp::kAcos: return std::acos(x);
    case MapOp::kAtan: return std::atan(x);
    case MapOp::kSinh: return std::sinh(x);
    case MapOp::kCosh: return std::cosh(x);
    case MapOp::kTanh: return std::tanh(x);
    case MapOp::kAsinh: return std::asinh(x);
    case MapOp::kAcosh: return std::acosh(x);
    case MapOp::kAtanh: return std::atanh(x);
    case MapOp::kErf: return std::erf(x);
    case MapOp::kErfc: return std::erfc(x);
    case MapOp::kSigmoid: return 1 / (1 + std::exp(-x));
    case MapOp::kIsNan: return std::isnan(x) ? 1 : 0;
    case MapOp::kAdd: return x + y;
    case MapOp::kSubtract: return x - y;
    case MapOp::kMultiply: return x * y;
    case MapOp::kDivide: return x / y;
    case MapOp::kRemainder: return std::fmod(x, y);
    case MapOp::kPower: return std::pow(x, y);
    case MapOp::kAtan2: return std::atan2(x, y);
    default: return ApplyOrdering(op, x, y);
  }
  // clang-format on
}

int64_t Apply(MapOp op, int64_t x, int64_t y) {
  // Unsigned arithmetic wraps where signed arithmetic would be undefined.
  const uint64_t a = x;
  const uint64_t b = y;
  const auto wrap = [](uint64_t value) { return static_cast<int64_t>(value); };
  // clang-format off
  switch (op) {
    case MapOp::kNegate: return wrap(-a);
    case MapOp::kAbs: return x < 0 ? wrap(-a) : x;
    case MapOp::kAdd: return wrap(a + b);
    case MapOp::kSubtract: return wrap(a - b);
    case MapOp::kMultiply: return wrap(a * b);
    case MapOp::kDivide: return y == 0 ? 0 : y == -1 ? wrap(-a) : x / y;
    case MapOp::kRemainder: return y == 0 || y == -1 ? 0 : x % y;
    case MapOp::kPower: return IntegerPower(x, y);
    case MapOp::kAnd: return x & y;
    case MapOp::kOr: return x | y;
    case MapOp::kXor: return x ^ y;
    case MapOp::kShiftLeft: return b < 64 ? wrap(a << b) : 0;
    case MapOp::kShiftRight: return x >> std::min<uint64_t>(b, 63);
    default: return ApplyOrdering(op, x, y);
  }
  // clang-format on
}

Tensor Run(const op::Map& map, Inputs inputs, const TensorType& type) {
  const int64_t count = ElementCount(type.shape);
  if (WidensHalves(map.expression) && inputs.size() == 1) {
    const NewBytes floats = AllocateZeros(type.bytes());
    const Half* halves = inputs[0].values<Half>().data();
    ParallelRanges(count, 256 * kBlockSize, [&](int64_t first, int64_t end) {
      std::transform(halves + first, halves + end, reinterpret_cast<float*>(floats.data) + first,
                     [](Half half) { return ConvertScalar<float>(half); });
    });
    return {type, floats.shared};
  }
  std::vector<Tensor> operands;
  for (const Tensor& input : inputs) {
    const bool repeats = input.size() == 1;
    operands.push_back(repeats ? Broadcast(input.Reshaped({1}), {std::min(count, kBlockSize)})
                               : Broadcast(input, type.shape));
  }
  std::vector<uint8_t> result;
  result.reserve(type.bytes());
  for (int64_t start = 0; start < count; start += kBlockSize) {
    const int64_t size = std::min(kBlockSize, count - start);
    std::vector<Tensor> terms;
    for (const Term& term : map.expression) {
      if (term.op == MapOp::kOperand) {
        const int64_t first = inputs[term.operand].size() == 1 ? 0 : start;
        const int width = SizeOf(term.type);
        terms.emplace_back(TensorType{.scalar = term.type, .shape = {size}},
                           operands[term.operand].bytes().Part(first * width, size * width));
      } else if (term.op == MapOp::kLiteral) {
        terms.push_back(Encode(term.type, std::vector<double>(size, term.literal)));
      } else {
        terms.push_back(EvaluateTerm(term, terms));
      }
    }
    const SharedBytes& block = terms.back().bytes();
    result.insert(result.end(), block.data(), block.data() + block.size());
  }
  return {type, SharedBytes::Own(std::move(result))};
}

Tensor Run(const op::Quantized& weights, Inputs /*inputs*/, const TensorType& type) {
  const Tensor codes = weights.codes.Loaded();
  const uint8_t* code = codes.values<uint8_t>().data();
  const auto zeros = weights.zeros.values<float>();
  const auto scales = weights.scales.values<float>();
  std::vector<float> values(codes.size());
  float* value = values.data();
  ForEachRun(type.shape, weights.block, [&](int64_t count, int64_t block) {
    for (int64_t i = 0; i < count; ++i) {
      *value++ = (static_cast<float>(*code++) - zeros[block]) * scales[block];
    }
  });
  const Tensor floats = Tensor::OfFloats(type.shape, std::move(values));
  return floats.type() == type ? floats : Tensor::OfDoubles(type, floats.ToDoubles());
}

}  // namespace ingot::reference
