#include "gpu/common/import/lower/size_arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/limits.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/tensor.h"

namespace ingot::lower {
namespace {

// float32 holds every integer up to this.
constexpr int64_t kExactInFloat = int64_t{1} << 24;
// Well below where a Size saturates.
constexpr int64_t kLargest = int64_t{1} << 60;

bool IsWithin(const Size& size, int64_t bound) {
  return size.min() >= -bound && size.max() <= bound;
}

std::optional<SizeElement> ElementOf(double number) {
  for (int64_t denominator = 1; denominator <= kLargest; denominator *= 2) {
    const double numerator = number * static_cast<double>(denominator);
    if (!(std::abs(numerator) <= static_cast<double>(kLargest))) break;
    if (numerator == std::floor(numerator)) {
      return SizeElement{.numerator = static_cast<int64_t>(numerator), .denominator = denominator};
    }
  }
  return std::nullopt;
}

double NumberOf(const SizeElement& fixed) {
  return static_cast<double>(fixed.numerator.value()) /
         static_cast<double>(fixed.denominator.value());
}

bool HasBinaryDenominator(const SizeElement& x) {
  return x.denominator.is_fixed() &&
         std::has_single_bit(static_cast<uint64_t>(x.denominator.value()));
}

// Whether the float32 is the quotient itself.
bool IsExact(const SizeElement& x) {
  return x.is_fixed() || (HasBinaryDenominator(x) && IsWithin(x.numerator, kExactInFloat));
}

std::optional<SizeElement> FloatQuotient(const Size& numerator, const Size& denominator) {
  if (denominator == 0 || denominator.min() < 0 || !IsWithin(numerator, kLargest) ||
      !IsWithin(denominator, kLargest)) {
    return std::nullopt;
  }
  const int64_t common = std::gcd(numerator.KnownFactor(), denominator.KnownFactor());
  SizeElement x = {.numerator = numerator / common, .denominator = denominator / common};
  if (const std::optional<Size> whole = numerator.ExactlyOver(denominator))
    x = {.numerator = *whole};
  return x.is_fixed() ? ElementOf(static_cast<float>(NumberOf(x))) : x;
}

// A quotient that is not whole lies further from an integer than rounding can move it, as long as
// its numerator is exact.
std::optional<Size> Floor(const SizeElement& x, Budget& steps) {
  if (x.is_fixed() || IsWithin(x.numerator, kExactInFloat)) return x.numerator / x.denominator;
  const int64_t factor = x.numerator.KnownFactor();
  if (!HasBinaryDenominator(x) || factor > kExactInFloat) return std::nullopt;
  const double scale = NumberOf({.numerator = factor, .denominator = x.denominator});
  return FloorOfProduct(x.numerator / factor, static_cast<float>(scale), steps);
}

std::optional<Size> Ceil(const SizeElement& x, Budget& steps) {
  if (IsWithin(x.numerator, kExactInFloat)) return DivideRoundUp(x.numerator, x.denominator);
  const std::optional<Size> floor =
      Floor({.numerator = -x.numerator, .denominator = x.denominator}, steps);
  return floor ? std::optional(-*floor) : std::nullopt;
}

std::optional<Size> Truncated(const SizeElement& x, Budget& steps) {
  const std::optional<Size> floor = Floor(x, steps);
  if (!floor || x.numerator.min() >= 0) return floor;
  const std::optional<Size> ceil = Ceil(x, steps);
  return ceil ? std::optional(Size::Max(*floor, 0) + Size::Min(*ceil, 0)) : std::nullopt;
}

Size Abs(const Size& x) { return Size::Max(x, -x); }
// 1 or 0.
Size IsPositive(const Size& x) { return Size::Min(Size::Max(x, 0), 1); }

std::optional<Size> TruncatedQuotient(const Size& x, const Size& y) {
  if (y == 0) return 0;
  if (y.max() < 0) return TruncatedQuotient(-x, -y);
  if (y.min() < 0) return std::nullopt;
  if (const std::optional<Size> exact = x.ExactlyOver(y)) return exact;
  return Size::Max(x, 0) / y - Size::Max(-x, 0) / y;
}

std::optional<Size> OnIntegers(MapOp op, ScalarType type, const Size& x, const Size& y) {
  const bool is_bool = type == ScalarType::kBool;
  switch (op) {
    case MapOp::kNegate:
      return -x;
    case MapOp::kAbs:
      return Abs(x);
    case MapOp::kSign:
      return Size::Min(Size::Max(x, -1), 1);
    case MapOp::kAdd:
      return x + y;
    case MapOp::kSubtract:
      return x - y;
    case MapOp::kMultiply:
      return x * y;
    case MapOp::kDivide:
      return TruncatedQuotient(x, y);
    case MapOp::kRemainder: {
      const std::optional<Size> quotient = TruncatedQuotient(x, y);
      return quotient && y != 0 ? std::optional(x - *quotient * y) : std::nullopt;
    }
    case MapOp::kPower:
      return y == 2 ? std::optional(x * x) : std::nullopt;
    case MapOp::kMin:
      return Size::Min(x, y);
    case MapOp::kMax:
      return Size::Max(x, y);
    case MapOp::kLess:
      return IsPositive(y - x);
    case MapOp::kLessEqual:
      return 1 - IsPositive(x - y);
    case MapOp::kEqual:
      return 1 - IsPositive(Abs(x - y));
    case MapOp::kAnd:
      return is_bool ? std::optional(Size::Min(x, y)) : std::nullopt;
    case MapOp::kOr:
      return is_bool ? std::optional(Size::Max(x, y)) : std::nullopt;
    case MapOp::kXor:
      return is_bool ? std::optional(Abs(x - y)) : std::nullopt;
    default:
      return std::nullopt;
  }
}

std::optional<SizeElement> Whole(const std::optional<Size>& size) {
  return size ? std::optional(SizeElement{.numerator = *size}) : std::nullopt;
}

std::optional<SizeElement> OnFloats(MapOp op, const SizeElement& x, const SizeElement& y,
                                    Budget& steps) {
  if (op == MapOp::kFloor) return Whole(Floor(x, steps));
  if (op == MapOp::kCeil) return Whole(Ceil(x, steps));
  if (op == MapOp::kNegate) return FloatQuotient(-x.numerator, x.denominator);
  if (!IsExact(x) || !IsExact(y)) return std::nullopt;
  const Size left = x.numerator * y.denominator;
  const Size right = y.numerator * x.denominator;
  const Size common = x.denominator * y.denominator;
  if (!IsWithin(left, kLargest) || !IsWithin(right, kLargest)) return std::nullopt;
  if (op == MapOp::kMultiply) return FloatQuotient(x.numerator * y.numerator, common);
  if (op == MapOp::kDivide) {
    return right.max() < 0 ? FloatQuotient(-left, -right) : FloatQuotient(left, right);
  }
  if (op == MapOp::kSign || op == MapOp::kPower) return std::nullopt;
  const std::optional<Size> result = OnIntegers(op, ScalarType::kInt64, left, right);
  return !result || GivesBool(op) ? Whole(result) : FloatQuotient(*result, common);
}

std::optional<SizeElement> Cast(const SizeElement& x, ScalarType from, ScalarType to,
                                Budget& steps) {
  if (to == ScalarType::kBool) return Whole(IsPositive(Abs(x.numerator)));
  if (IsFloat(to)) return x;
  return IsFloat(from) ? Whole(Truncated(x, steps)) : x;
}

// By the interpreter, which knows every operation.
std::optional<SizeElement> OnNumbers(const Term& term, ScalarType from,
                                     const SizeElements& arguments) {
  op::Map map;
  Term last = {.op = term.op, .type = term.type};
  std::vector<Tensor> inputs;
  for (int i = 0; i < arguments.size(); ++i) {
    map.expression.push_back({.type = from, .operand = i});
    last.arguments.push_back(i);
    inputs.push_back(*TensorOf({arguments[i]}, {.scalar = from, .shape = {1}}));
  }
  map.expression.push_back(std::move(last));
  const std::optional<SizeElements> result =
      ElementsOf(Evaluate({.op = std::move(map), .type = ValueType(term.type, {1})}, inputs));
  return result ? std::optional(result->front()) : std::nullopt;
}

int64_t ComplexityOf(const SizeElement& x) {
  return x.numerator.Complexity() + x.denominator.Complexity();
}

// Whether an integer does not wrap around.
bool Fits(const Size& size, ScalarType type) {
  return IsWithin(size, kLargest) &&
         static_cast<double>(size.min()) >= op::IdentityOf(op::Combine::kMax, type) &&
         static_cast<double>(size.max()) <= op::IdentityOf(op::Combine::kMin, type);
}

// `from` is the type of the last argument.
std::optional<SizeElement> Apply(const Term& term, ScalarType from, const SizeElements& arguments,
                                 Budget& steps) {
  const SizeElement& x = arguments.front();
  const SizeElement& y = arguments.back();
  if (term.op == MapOp::kSelect && x.is_fixed()) return x.numerator == 0 ? y : arguments[1];
  if (std::ranges::all_of(arguments, &SizeElement::is_fixed))
    return OnNumbers(term, from, arguments);
  int64_t work = 1;
  for (const SizeElement& argument : arguments) work *= 4 + ComplexityOf(argument) / 4;
  if (term.type == ScalarType::kFloat16 || !steps.Spend(work).ok()) return std::nullopt;

  std::optional<SizeElement> result;
  if (term.op == MapOp::kCast) {
    result = Cast(x, from, term.type, steps);
  } else if (IsFloat(from)) {
    if (term.op != MapOp::kSelect) result = OnFloats(term.op, x, y, steps);
  } else if (term.op == MapOp::kSelect) {
    const Size difference = arguments[1].numerator - y.numerator;
    if (IsWithin(difference, kLargest)) result = Whole(y.numerator + x.numerator * difference);
  } else if (GivesBool(term.op) || term.op == MapOp::kMin || term.op == MapOp::kMax ||
             (IsWithin(x.numerator, kLargest) && IsWithin(y.numerator, kLargest))) {
    result = Whole(OnIntegers(term.op, from, x.numerator, y.numerator));
  }
  if (!result || ComplexityOf(*result) > kSizeComplexityLimit.most) return std::nullopt;
  return IsFloat(term.type) || Fits(result->numerator, term.type) ? result : std::nullopt;
}

// Lets the interpreter move elements, by giving it their places in a pool.
class Mover {
 public:
  Tensor Places(const SizeElements& elements, const Sizes& shape) {
    std::vector<int32_t> places(elements.size());
    std::iota(places.begin(), places.end(), static_cast<int32_t>(pool_.size()));
    pool_.insert(pool_.end(), elements.begin(), elements.end());
    return Tensor::OfInts(shape.value(), std::move(places));
  }

  SizeElements Move(op::Any op, absl::Span<const Tensor> inputs, const Sizes& shape) const {
    const Node node = {.op = std::move(op), .type = ValueType(ScalarType::kInt32, shape)};
    SizeElements result;
    for (int64_t place : Evaluate(node, inputs).ToInts()) result.push_back(pool_[place]);
    return result;
  }

 private:
  SizeElements pool_;
};

SizeElements Broadcast(const SizeElements& elements, const Sizes& from, const Sizes& to) {
  if (from == to) return elements;
  Mover mover;
  return mover.Move(op::BroadcastingView(from, to), {mover.Places(elements, from)}, to);
}

std::optional<SizeElement> Literal(ScalarType type, double number) {
  const std::optional<SizeElements> one = ElementsOf(Tensor::OfDoubles({.scalar = type}, {number}));
  return one ? std::optional(one->front()) : std::nullopt;
}

std::optional<SizeElements> Mapped(const Expression& expression,
                                   absl::Span<const SizeElements> inputs, int64_t count,
                                   Budget& steps) {
  SizeElements result;
  for (int64_t i = 0; i < count; ++i) {
    SizeElements terms;
    for (const Term& term : expression) {
      SizeElements arguments;
      for (int argument : term.arguments) arguments.push_back(terms[argument]);
      const std::optional<SizeElement> next =
          term.op == MapOp::kOperand ? inputs[term.operand][i]
          : term.op == MapOp::kLiteral
              ? Literal(term.type, term.literal)
              : Apply(term, expression[term.arguments.back()].type, arguments, steps);
      if (!next) return std::nullopt;
      terms.push_back(*next);
    }
    result.push_back(terms.back());
  }
  return result;
}

MapOp OperationOf(op::Combine combine) {
  return combine == op::Combine::kSum       ? MapOp::kAdd
         : combine == op::Combine::kProduct ? MapOp::kMultiply
         : combine == op::Combine::kMin     ? MapOp::kMin
                                            : MapOp::kMax;
}

// For a Scatter that combines, as TensorFlow's einsum multiplies the sizes of a shape. The
// interpreter shows where each update goes, by scattering a 1 in its place.
std::optional<SizeElements> Scattered(const Graph& graph, const Node& node,
                                      absl::Span<const SizeElements> inputs, Budget& steps) {
  const op::Scatter& scatter = *node.As<op::Scatter>();
  const std::optional<Tensor> indices = TensorOf(inputs[1], graph[node.inputs[1]].type.value());
  const ScalarType type = node.type.scalar;
  SizeElements result = inputs[0];
  const int64_t work = std::ssize(inputs[2]) * (std::ssize(inputs[2]) + std::ssize(result));
  if (!indices || IsFloat(type) || !steps.Spend(work).ok()) return std::nullopt;
  const Node sum = {.op = op::Scatter{.axis = scatter.axis, .replaces = false},
                    .type = ValueType(ScalarType::kInt32, node.type.shape)};
  const Tensor zeros = Tensor::OfInts(node.type.shape.value(), std::vector<int32_t>(result.size()));
  for (int i = 0; i < inputs[2].size(); ++i) {
    std::vector<int32_t> marks(inputs[2].size());
    marks[i] = 1;
    const Tensor updates =
        Tensor::OfInts(graph[node.inputs[2]].type.shape.value(), std::move(marks));
    const std::vector<int64_t> marked = Evaluate(sum, {zeros, *indices, updates}).ToInts();
    const auto place = std::ranges::find(marked, 1) - marked.begin();
    if (place == result.size()) continue;
    const std::optional<SizeElement> next =
        Apply({.op = OperationOf(scatter.combine), .type = type}, type,
              {result[place], inputs[2][i]}, steps);
    if (!next) return std::nullopt;
    result[place] = *next;
  }
  return result;
}

std::optional<SizeElements> Reduced(op::Combine combine, const SizeElements& input,
                                    const Sizes& shape, const ValueType& type, Budget& steps) {
  // A sum of floats depends on its order.
  if (IsFloat(type.scalar)) return std::nullopt;
  const MapOp op = OperationOf(combine);
  SizeElements places;
  for (int64_t i = 0; i < ElementCount(type.shape).value(); ++i) places.push_back({.numerator = i});
  SizeElements result(places.size());
  std::vector<bool> is_begun(places.size());
  places = Broadcast(places, type.shape, shape);
  for (int i = 0; i < input.size(); ++i) {
    const int64_t place = places[i].numerator.value();
    const std::optional<SizeElement> next =
        is_begun[place]
            ? Apply({.op = op, .type = type.scalar}, type.scalar, {result[place], input[i]}, steps)
            : input[i];
    if (!next) return std::nullopt;
    result[place] = *next;
    is_begun[place] = true;
  }
  return result;
}

std::optional<SizeElements> Moved(const Graph& graph, const Node& node,
                                  absl::Span<const SizeElements> inputs) {
  Mover mover;
  op::Any op = node.op;
  if (auto* view = std::get_if<op::View>(&op)) {
    const std::optional<SizeElement> fill = Literal(node.type.scalar, view->fill);
    if (!fill || !view->start.is_fixed()) return std::nullopt;
    view->fill = mover.Places({*fill}, {}).DoubleAt(0);
  }
  std::vector<Tensor> arguments;
  for (int i = 0; i < inputs.size(); ++i) {
    const ValueType& type = graph[node.inputs[i]].type;
    const std::optional<Tensor> argument = i == 1 && !node.Is<op::Concat>()
                                               ? TensorOf(inputs[i], type.value())
                                               : mover.Places(inputs[i], type.shape);
    if (!argument) return std::nullopt;
    arguments.push_back(*argument);
  }
  return mover.Move(std::move(op), arguments, node.type.shape);
}

}  // namespace

std::optional<SizeElements> ElementsOf(const Tensor& tensor) {
  SizeElements elements;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const std::optional<SizeElement> element =
        IsFloat(tensor.type().scalar) ? ElementOf(tensor.DoubleAt(i)) : Whole(tensor.IntAt(i));
    if (!element) return std::nullopt;
    elements.push_back(*element);
  }
  return elements;
}

std::optional<Tensor> TensorOf(const SizeElements& elements, const TensorType& type) {
  std::vector<double> floats;
  std::vector<int64_t> integers;
  for (const SizeElement& element : elements) {
    if (!element.is_fixed()) return std::nullopt;
    floats.push_back(NumberOf(element));
    integers.push_back(element.numerator.value());
  }
  return IsFloat(type.scalar) ? Tensor::OfDoubles(type, floats) : Tensor::OfInt64s(type, integers);
}

std::optional<SizeElements> EvaluateOnSizes(const Graph& graph, const Node& node,
                                            absl::Span<const SizeElements> inputs, Budget& steps) {
  const int64_t count = ElementCount(node.type.shape).value();
  if (!steps.Spend(count).ok()) return std::nullopt;
  if (node.Is<op::Reshape>()) return inputs[0];
  if (const auto* range = node.As<op::Range>()) {
    SizeElements ramp;
    for (int64_t i = 0; i < count; ++i)
      ramp.push_back({.numerator = range->start + i * range->step});
    return ramp;
  }
  if (const auto* map = node.As<op::Map>()) {
    std::vector<SizeElements> operands;
    for (int i = 0; i < inputs.size(); ++i) {
      operands.push_back(Broadcast(inputs[i], graph[node.inputs[i]].type.shape, node.type.shape));
    }
    return Mapped(map->expression, operands, count, steps);
  }
  if (const auto* reduce = node.As<op::Reduce>()) {
    return Reduced(reduce->combine, inputs[0], graph[node.inputs[0]].type.shape, node.type, steps);
  }
  const auto* scatter = node.As<op::Scatter>();
  if (scatter != nullptr && !scatter->replaces) return Scattered(graph, node, inputs, steps);
  const bool moves =
      node.Is<op::View>() || node.Is<op::Concat>() || node.Is<op::Gather>() || scatter != nullptr;
  return moves ? Moved(graph, node, inputs) : std::nullopt;
}

// The product may round up to an integer. So this tries the fractions nearest to the scale, the
// simplest first, each on every value that the size can have.
std::optional<Size> FloorOfProduct(const Size& size, float scale, Budget& steps) {
  const std::optional<SizeElement> exact = ElementOf(scale);
  if (!exact || scale <= 0 || scale > kExactInFloat || !IsWithin(size, kExactInFloat))
    return std::nullopt;
  const Size product = size * exact->numerator;
  if (IsWithin(product, kExactInFloat)) return product / exact->denominator;

  const int64_t least = size.min();
  const int64_t most = size.max();
  int64_t rest = exact->numerator.value();
  int64_t divisor = exact->denominator.value();
  std::pair<int64_t, int64_t> before = {0, 1};
  std::pair<int64_t, int64_t> near = {1, 0};
  while (divisor != 0) {
    const int64_t whole = rest / divisor;
    rest = std::exchange(divisor, rest % divisor);
    before = std::exchange(
        near, {whole * near.first + before.first, whole * near.second + before.second});
    int64_t x = least;
    for (; x <= most; ++x) {
      if (!steps.Spend(1).ok()) return std::nullopt;
      const auto floor = static_cast<int64_t>(std::floor(static_cast<float>(x) * scale));
      if (Size(x * near.first) / near.second != floor) break;
    }
    if (x > most) return size * near.first / near.second;
  }
  return std::nullopt;
}

}  // namespace ingot::lower
