#include "gpu/common/fusion/estimates.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <utility>
#include <vector>

#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/pages.h"
#include "gpu/common/base/parallel.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/matching.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"

namespace ingot {
namespace {

using Stage = Estimate::Stage;
using Bounds = std::pair<double, double>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr Bounds kAnything = {-kInfinity, kInfinity};
// From here on float16 cannot hold every integer, and adding a small number changes nothing.
constexpr double kLargestNarrowNumber = 2048;
// Dividing by no less than this does not make a value large.
constexpr double kLeastSafeDivisor = 1.0 / 16;
constexpr double kTypicalByte = 64;

double Largest(const Estimate& x) { return std::max(-x.least, x.most); }
double Smallest(const Estimate& x) { return std::max({x.least, -x.most, 0.0}); }

// Guesses must not add up from layer to layer, so only an extreme one is kept.
double OnlyIfExtreme(double scale) {
  return scale > kLargestNarrowNumber || (scale > 0 && scale < kLeastNormalHalf) ? scale : 1;
}

Estimate OfNumber(double number) {
  if (std::isnan(number)) return {.scale = 0, .stage = Stage::kConstant};
  const double finite = std::isfinite(number) ? number : 0;
  return {.least = number,
          .most = number,
          .scale = std::abs(finite),
          .mean = finite,
          .may_be_large = std::abs(finite) > kLargestNarrowNumber,
          .stage = Stage::kConstant};
}

Estimate OfInteger(ScalarType type, Stage stage) {
  if (SizeOf(type) > 1) return {.may_be_large = true, .stage = stage};
  const double most = op::IdentityOf(op::Combine::kMin, type);
  return {.least = op::IdentityOf(op::Combine::kMax, type),
          .most = most,
          .scale = most,
          .stage = stage};
}

Estimate OfConstant(const Tensor& tensor) {
  if (tensor.size() == 1) return OfNumber(tensor.DoubleAt(0));
  if (tensor.type().scalar != ScalarType::kFloat32 || tensor.size() == 0) {
    return {.stage = Stage::kConstant};
  }
  struct Part {
    float least = std::numeric_limits<float>::infinity();
    float most = -least;
    float largest = 0;  // This and the sums leave out what is not finite.
    double sum = 0;
    double squares = 0;
  };
  constexpr int64_t kPartElements = 1 << 18;
  std::vector<Part> parts(DivideRoundUp(tensor.size(), kPartElements));
  const Tensor loaded = tensor.Loaded();
  ParallelRanges(tensor.size(), kPartElements, [&](int64_t first, int64_t end) {
    Part part;
    for (const float value : loaded.values<float>().subspan(first, end - first)) {
      part.least = std::min(part.least, value);
      part.most = std::max(part.most, value);
      if (!std::isfinite(value)) continue;
      part.largest = std::max(part.largest, std::abs(value));
      part.sum += value;
      part.squares += double{value} * value;
    }
    parts[first / kPartElements] = part;
  });
  if (parts.size() > 1) ReleaseAllMappedPages();
  Estimate result = {.least = kInfinity, .most = -kInfinity, .stage = Stage::kConstant};
  double squares = 0;
  for (const Part& part : parts) {
    result.least = std::min<double>(result.least, part.least);
    result.most = std::max<double>(result.most, part.most);
    result.may_be_large |= part.largest > kLargestNarrowNumber;
    result.mean += part.sum / static_cast<double>(tensor.size());
    squares += part.squares;
  }
  result.scale = std::sqrt(squares / static_cast<double>(tensor.size()));
  return result;
}

Estimate OfQuantized(const op::Quantized& weights) {
  const auto highest_code = static_cast<float>((1 << weights.bits) - 1);
  const auto zeros = weights.zeros.values<float>();
  const auto scales = weights.scales.values<float>();
  Estimate result = {.least = 0, .most = 0, .scale = 0, .stage = Stage::kConstant};
  for (size_t i = 0; i < scales.size(); ++i) {
    const double first = -zeros[i] * scales[i];
    const double last = (highest_code - zeros[i]) * scales[i];
    result.least = std::min({result.least, first, last});
    result.most = std::max({result.most, first, last});
    result.scale += std::abs(last - first) / 4 / static_cast<double>(scales.size());
  }
  result.may_be_large = Largest(result) > kLargestNarrowNumber;
  return result;
}

// Of what is either.
Estimate Joined(Estimate a, const Estimate& b) {
  a.least = std::min(a.least, b.least);
  a.most = std::max(a.most, b.most);
  a.scale = std::max(a.scale, b.scale);
  const auto is_large_otherwise = [](const Estimate& x) { return x.may_be_large && x.summed == 0; };
  a.summed = is_large_otherwise(a) || is_large_otherwise(b) ? 0 : std::max(a.summed, b.summed);
  a.may_be_large |= b.may_be_large;
  a.is_mean &= b.is_mean;
  a.is_reciprocal |= b.is_reciprocal;
  a.is_sum_of_products |= b.is_sum_of_products;
  a.is_quantized = (a.is_quantized || a.is_constant()) && (b.is_quantized || b.is_constant());
  a.stage = std::max(a.stage, b.stage);
  return a;
}

Bounds ProductBounds(const Bounds& a, const Bounds& b) {
  const auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  return std::minmax({times(a.first, b.first), times(a.first, b.second), times(a.second, b.first),
                      times(a.second, b.second)});
}

Bounds BoundsOf(MapOp op, const Estimate& a, const Estimate& b) {
  switch (op) {
    case MapOp::kCast:
      return {a.least, a.most};
    case MapOp::kNegate:
      return {-a.most, -a.least};
    case MapOp::kAbs:
      return {Smallest(a), Largest(a)};
    case MapOp::kFloor:
    case MapOp::kCeil:
    case MapOp::kRound:
      return {std::floor(a.least), std::ceil(a.most)};
    case MapOp::kSqrt:
      return {std::sqrt(std::max(a.least, 0.0)), std::sqrt(std::max(a.most, 0.0))};
    case MapOp::kRsqrt:
      return {0, a.least > 0 ? 1 / std::sqrt(a.least) : kInfinity};
    case MapOp::kExp:
      return {std::exp(a.least), std::exp(a.most)};
    case MapOp::kExpm1:
      return {std::expm1(a.least), std::expm1(a.most)};
    case MapOp::kSigmoid:
      return {0, 1};
    case MapOp::kErfc:
      return {0, 2};
    case MapOp::kSign:
    case MapOp::kSin:
    case MapOp::kCos:
    case MapOp::kTanh:
    case MapOp::kErf:
      return {-1, 1};
    case MapOp::kAsin:
    case MapOp::kAcos:
    case MapOp::kAtan:
    case MapOp::kAtan2:
      return {-std::numbers::pi, std::numbers::pi};
    case MapOp::kAdd:
      return {a.least + b.least, a.most + b.most};
    case MapOp::kSubtract:
      return {a.least - b.most, a.most - b.least};
    case MapOp::kMultiply:
      return ProductBounds({a.least, a.most}, {b.least, b.most});
    case MapOp::kDivide:
      if (Smallest(b) == 0) return a.least >= 0 && b.least >= 0 ? Bounds(0, kInfinity) : kAnything;
      return ProductBounds({a.least, a.most}, {1 / b.most, 1 / b.least});
    case MapOp::kRemainder:
      return {-Largest(b), Largest(b)};
    case MapOp::kPower:
      return a.least >= 0 ? Bounds(0, kInfinity) : kAnything;
    case MapOp::kMin:
      return {std::min(a.least, b.least), std::min(a.most, b.most)};
    case MapOp::kMax:
      return {std::max(a.least, b.least), std::max(a.most, b.most)};
    default:
      return kAnything;
  }
}

// All but the bounds, for a term of floats. With one argument, `b` is `a`.
Estimate Guess(MapOp op, const Estimate& a, const Estimate& b) {
  Estimate result = Joined(a, b);
  const Stage activated = result.stage >= Stage::kFiltered ? Stage::kActivation : result.stage;
  switch (op) {
    case MapOp::kCast:
    case MapOp::kNegate:
    case MapOp::kAbs:
    case MapOp::kAdd:
    case MapOp::kSubtract:
      return result;
    case MapOp::kMultiply:
      result.scale = a.scale * b.scale;
      result.is_reciprocal &= a.is_constant() || b.is_constant();
      return result;
    case MapOp::kDivide:
      result.scale = b.scale > 0 ? a.scale / b.scale : 1;
      result.is_reciprocal = a.is_constant();
      result.may_be_large =
          a.may_be_large ||
          Smallest(b) < (b.is_constant() ? 1 / kLargestNarrowNumber : kLeastSafeDivisor);
      return result;
    case MapOp::kSqrt:
      result.scale = std::sqrt(a.scale);
      return result;
    case MapOp::kMin:
    case MapOp::kMax:
      // A limit says nothing of what it limits.
      if (a.is_constant() != b.is_constant()) result = a.is_constant() ? b : a;
      result.may_be_large |= op == MapOp::kMax ? std::max(a.least, b.least) > kLargestNarrowNumber
                                               : std::min(a.most, b.most) < -kLargestNarrowNumber;
      // A floor under a magnitude is a guard, and no activation function.
      if (result.least < 0) result.stage = activated;
      return result;
    case MapOp::kFloor:
    case MapOp::kCeil:
    case MapOp::kRound:
    case MapOp::kRemainder:
      result.stage = activated;
      return result;
    case MapOp::kRsqrt:
      return {.may_be_large = true, .is_reciprocal = true, .stage = result.stage};
    case MapOp::kPower:
      return {.may_be_large = true, .is_reciprocal = b.most < 0, .stage = result.stage};
    case MapOp::kExp:
    case MapOp::kExpm1:
    case MapOp::kSinh:
    case MapOp::kCosh:
    case MapOp::kTan:
      return {.may_be_large = true, .stage = activated};
    default:
      return {.stage = activated};
  }
}

// Whether the term makes a mean of a sum, which is then no larger than what was summed.
bool Averages(MapOp op, const Estimate& sum, const Estimate& b) {
  if (sum.summed == 0 || !b.is_constant()) return false;
  if (op == MapOp::kDivide) return Smallest(b) >= sum.summed * kLeastSafeDivisor;
  return op == MapOp::kMultiply && Largest(b) * sum.summed * kLeastSafeDivisor <= 1;
}

Estimate OfTerm(const Node& map, const Term& term, const std::vector<Estimate>& terms) {
  const Estimate& a = terms[term.arguments.front()];
  const Estimate& b = terms[term.arguments.back()];
  // A sum of bytes' products stays that when the zero points' share is taken out.
  if (term.type == ScalarType::kInt32 && term.op == MapOp::kSubtract &&
      a.stage >= Stage::kFiltered && !a.may_be_large) {
    return a;
  }
  if (!IsFloat(term.type)) {
    const Stage stage = std::max(a.stage, b.stage);
    return OfInteger(term.type, stage >= Stage::kFiltered ? Stage::kActivation : stage);
  }
  if (term.op == MapOp::kSelect) {
    Estimate result = Joined(terms[term.arguments[1]], b);
    result.stage = std::max(result.stage, a.stage);
    result.summed = 0;
    return result;
  }
  Estimate result = Guess(term.op, a, b);
  result.summed = 0;
  result.is_mean = Averages(term.op, a, b);
  if (result.is_mean) {
    result.may_be_large = false;
    result.scale = a.scale;
  }
  const auto [least, most] = BoundsOf(term.op, a, b);
  // Infinities of opposite signs leave a NaN.
  result.least = std::isnan(least) ? -kInfinity : least;
  result.most = std::isnan(most) ? kInfinity : most;
  if (IsSquare(map, term, terms)) {
    result.may_be_large = true;
    if (term.op == MapOp::kMultiply || b.least == 2) result.least = 0;
  }
  result.is_quantized =
      term.op == MapOp::kRound
          ? result.stage == Stage::kActivation
          : result.is_quantized && (a.is_constant() || b.is_constant() || term.op == MapOp::kCast);
  if (result.is_number()) return OfNumber(result.least);
  result.scale = std::min(std::max(result.scale, Smallest(result)), Largest(result));
  result.may_be_large &= Largest(result) > kLargestNarrowNumber;
  return result;
}

// Of a sum of elements that are estimated so.
Estimate Summed(Estimate x) {
  x.least = x.least >= 0 ? 0 : -kInfinity;
  x.most = kInfinity;
  x.is_quantized = false;
  return x;
}

Estimate OfProduct(const Estimate& a, const Estimate& b, double depth) {
  const auto gain = [depth](const Estimate& x) {
    if (!x.is_constant()) return OnlyIfExtreme(x.scale);
    return std::max(x.scale * std::sqrt(depth), std::abs(x.mean) * depth);
  };
  return {.least = a.least >= 0 && b.least >= 0 ? 0 : -kInfinity,
          .scale = OnlyIfExtreme(gain(a) * gain(b)),
          .is_sum_of_products = !a.is_constant() && !b.is_constant(),
          .stage = std::max({a.stage, b.stage, Stage::kFiltered})};
}

Estimate OfNode(const Graph& graph, const Node& node, const std::vector<Estimate>& values) {
  if (const auto* constant = node.As<op::Constant>(); constant && IsFloat(node.type.scalar)) {
    return OfConstant(constant->tensor);
  }
  if (const auto* weights = node.As<op::Quantized>()) return OfQuantized(*weights);
  if (node.Is<op::Map>()) return EstimateTerms(node, values).back();
  Stage stage = node.IsConstant() ? Stage::kConstant : Stage::kRaw;
  for (const ValueId input : node.inputs) stage = std::max(stage, values[input].stage);
  if (MultipliesBytes(graph, node)) {
    return {.scale = kTypicalByte * kTypicalByte * std::sqrt(DepthOf(graph, node)),
            .stage = std::max(stage, Stage::kFiltered)};
  }
  if (node.type.scalar == ScalarType::kInt32 && (node.Is<op::View>() || node.Is<op::Reshape>()) &&
      !values[node.inputs[0]].may_be_large) {
    return values[node.inputs[0]];
  }
  if (!IsFloat(node.type.scalar)) return OfInteger(node.type.scalar, stage);
  if (node.inputs.empty()) return {};

  Estimate x = values[node.inputs[0]];
  if (const int64_t depth = DepthOf(graph, node); depth > 0) {
    const Estimate product = OfProduct(x, values[node.inputs[1]], static_cast<double>(depth));
    return node.inputs.size() == 3 ? Summed(Joined(product, values[node.inputs[2]])) : product;
  }
  if (const auto* view = node.As<op::View>()) {
    const bool is_filled = view->border == op::Border::kFill &&
                           !op::StaysInside(*view, graph[node.inputs[0]].type.shape);
    return is_filled ? Joined(x, OfNumber(view->fill)) : x;
  }
  if (node.Is<op::Gather>()) {
    x.stage = std::max(x.stage, Stage::kRaw);
    return x;
  }
  const Stage activated = stage >= Stage::kFiltered ? Stage::kActivation : stage;
  if (node.Is<op::Norm>()) return {.stage = activated};
  if (const auto* softmax = node.As<op::Softmax>()) {
    if (softmax->logarithm) return {.may_be_large = x.may_be_large, .stage = activated};
    return {.least = 0, .most = 1, .stage = activated};
  }
  for (const ValueId input : node.inputs) {
    if (IsFloat(graph[input].type.scalar) && !node.Is<op::RoiAlign>()) x = Joined(x, values[input]);
  }
  if (OnlyMoves(node) || node.Is<op::Pool>() || SumsProducts(graph, node)) return x;
  if (const auto* reduce = node.As<op::Reduce>();
      reduce && (reduce->combine == op::Combine::kMin || reduce->combine == op::Combine::kMax)) {
    return x;
  }
  if (node.Is<op::Reduce>() || node.Is<op::Scan>()) {
    const auto* reduce = node.As<op::Reduce>();
    const bool is_sum = reduce != nullptr && reduce->combine == op::Combine::kSum;
    x.summed = is_sum && !x.may_be_large ? 1 : 0;
    for (int i = 0; is_sum && i < reduce->axes.size(); ++i)
      x.summed *= static_cast<double>(graph[node.inputs[0]].type.shape[reduce->axes[i]].max());
    x.may_be_large = true;
    return Summed(x);
  }
  if (node.Is<op::Scatter>()) return Summed(x);
  return {.scale = x.scale,
          .may_be_large = x.may_be_large,
          .stage = node.Is<op::Resample>() ? stage : Stage::kActivation};
}

// An input that reaches a softmax through no layer may be a mask, which holds -1e9 or so.
std::vector<bool> FindPossibleMasks(const Graph& graph) {
  std::vector<bool> may_be_mask(graph.size());
  for (ValueId value = graph.size() - 1; value >= 0; --value) {
    const Node& node = graph[value];
    const bool passes_on = node.Is<op::Map>() || OnlyMoves(node);
    if (!node.Is<op::Softmax>() && !(may_be_mask[value] && passes_on)) continue;
    for (const ValueId input : node.inputs) may_be_mask[input] = true;
  }
  return may_be_mask;
}

}  // namespace

bool Estimate::SuitsHalf() const {
  return !may_be_large && scale <= kLargestNarrowNumber && !is_tiny();
}

std::vector<Estimate> EstimateValues(const Graph& graph) {
  const std::vector<bool> may_be_mask = FindPossibleMasks(graph);
  std::vector<Estimate> values;
  values.reserve(graph.size());
  for (ValueId value = 0; value < graph.size(); ++value) {
    values.push_back(OfNode(graph, graph[value], values));
    if (graph[value].Is<op::Input>() && may_be_mask[value]) values.back().may_be_large = true;
  }
  return values;
}

std::vector<Estimate> EstimateTerms(const Node& map, const std::vector<Estimate>& values) {
  std::vector<Estimate> terms;
  for (const Term& term : map.As<op::Map>()->expression) {
    if (term.op == MapOp::kOperand) {
      terms.push_back(values[map.inputs[term.operand]]);
    } else {
      terms.push_back(term.op == MapOp::kLiteral ? OfNumber(term.literal)
                                                 : OfTerm(map, term, terms));
    }
  }
  return terms;
}

bool IsSquare(const Node& map, const Term& term, const std::vector<Estimate>& terms) {
  if (term.op == MapOp::kPower) {
    const Estimate& exponent = terms[term.arguments[1]];
    return exponent.is_number() && exponent.least > 1;
  }
  if (term.op != MapOp::kMultiply) return false;
  const Term& a = map.As<op::Map>()->expression[term.arguments[0]];
  const Term& b = map.As<op::Map>()->expression[term.arguments[1]];
  return &a == &b || (a.op == MapOp::kOperand && b.op == MapOp::kOperand &&
                      map.inputs[a.operand] == map.inputs[b.operand]);
}

int64_t DepthOf(const Graph& graph, const Node& node) {
  if (node.Is<op::MatMul>()) return graph[node.inputs[0]].type.shape.back().max();
  if (!node.Is<op::Conv>() && !node.Is<op::ConvTranspose>()) return 0;
  const Sizes& weights = graph[node.inputs[1]].type.shape;
  return ElementCount(Sizes(weights.begin() + 1, weights.end())).max();
}

bool SumsProducts(const Graph& graph, const Node& node) {
  const auto* reduce = node.As<op::Reduce>();
  if (reduce == nullptr || reduce->combine != op::Combine::kSum || reduce->axes != std::vector{0})
    return false;
  const Node& parts = graph[node.inputs[0]];
  return parts.Is<op::Reshape>() && parts.type.rank() == 4 &&
         graph[parts.inputs[0]].Is<op::MatMul>() &&
         parts.type.shape[2] == graph[parts.inputs[0]].type.shape[1];
}

bool OnlyMoves(const Node& node) {
  return node.Is<op::View>() || node.Is<op::Reshape>() || node.Is<op::Concat>() ||
         node.Is<op::Gather>();
}

}  // namespace ingot
