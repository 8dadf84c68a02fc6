#include "gpu/common/fusion/find_wide_values.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "gpu/common/ir/ops.h"

namespace ingot {
namespace {

// From here on float16 cannot hold every integer, and adding a small number changes nothing.
constexpr double kLargestNarrowNumber = 2048;

bool IsWide(double number) {
  return std::isfinite(number) && std::abs(number) > kLargestNarrowNumber;
}

bool IsWide(const Tensor& tensor) {
  if (tensor.type().scalar != ScalarType::kFloat32) return false;
  const Tensor loaded = tensor.Loaded();
  const auto values = loaded.values<float>();
  return std::any_of(values.begin(), values.end(), [](float value) { return IsWide(value); });
}

bool IsWide(const op::Quantized& weights) {
  const auto highest_code = static_cast<float>((1 << weights.bits) - 1);
  const auto zeros = weights.zeros.values<float>();
  const auto scales = weights.scales.values<float>();
  for (size_t i = 0; i < scales.size(); ++i) {
    if (IsWide(std::max(zeros[i], highest_code - zeros[i]) * scales[i])) return true;
  }
  return false;
}

bool IsWide(const Expression& terms, const Term& term, const std::vector<bool>& is_wide) {
  const auto is_literal = [&](int argument) {
    return terms[term.arguments[argument]].op == MapOp::kLiteral;
  };
  switch (term.op) {
    case MapOp::kLiteral:
      return IsWide(term.literal);
    case MapOp::kSigmoid:
    case MapOp::kTanh:
    case MapOp::kErf:
    case MapOp::kSin:
    case MapOp::kCos:
    case MapOp::kLog:
    case MapOp::kSign:
      return false;
    case MapOp::kExp:
    case MapOp::kSinh:
    case MapOp::kCosh:
    case MapOp::kTan:
    case MapOp::kPower:
    case MapOp::kRsqrt:
      return true;
    case MapOp::kMultiply:
      if (term.arguments[0] == term.arguments[1]) return true;
      break;
    case MapOp::kDivide:
      if (!is_literal(1) || IsWide(1 / terms[term.arguments[1]].literal)) return true;
      break;
    case MapOp::kMin:
    case MapOp::kMax:
      // A clamp between two literals.
      if (is_literal(1) && !IsWide(terms[term.arguments[1]].literal)) {
        const Term& inner = terms[term.arguments[0]];
        const MapOp opposite = term.op == MapOp::kMin ? MapOp::kMax : MapOp::kMin;
        if (inner.op == opposite && terms[inner.arguments[1]].op == MapOp::kLiteral &&
            !is_wide[inner.arguments[1]]) {
          return false;
        }
      }
      break;
    default:
      break;
  }
  return std::any_of(term.arguments.begin(), term.arguments.end(),
                     [&](int argument) { return is_wide[argument]; });
}

bool IsWideMap(const Node& node, const std::vector<bool>& is_wide) {
  const Expression& terms = node.As<op::Map>()->expression;
  std::vector<bool> is_wide_term;
  for (const Term& term : terms) {
    const bool is_float_and_wide = term.op == MapOp::kOperand ? is_wide[node.inputs[term.operand]]
                                                              : IsWide(terms, term, is_wide_term);
    is_wide_term.push_back(IsFloat(term.type) ? is_float_and_wide : SizeOf(term.type) > 1);
  }
  return is_wide_term.back();
}

bool IsWideNode(const Node& node, const std::vector<bool>& is_wide) {
  if (const auto* constant = node.As<op::Constant>()) return IsWide(constant->tensor);
  if (const auto* weights = node.As<op::Quantized>()) return IsWide(*weights);
  if (node.Is<op::Map>()) return IsWideMap(node, is_wide);
  if (node.Is<op::MatMul>() || node.Is<op::Conv>() || node.Is<op::Norm>()) return false;
  if (node.Is<op::Gather>()) return is_wide[node.inputs[0]];
  if (const auto* softmax = node.As<op::Softmax>(); softmax && !softmax->logarithm) return false;
  if (const auto* view = node.As<op::View>(); view && IsWide(view->fill)) return true;
  const auto* reduce = node.As<op::Reduce>();
  if (node.Is<op::Scan>() || (reduce != nullptr && (reduce->combine == op::Combine::kSum ||
                                                    reduce->combine == op::Combine::kProduct))) {
    return true;
  }
  return std::any_of(node.inputs.begin(), node.inputs.end(),
                     [&](ValueId input) { return is_wide[input]; });
}

// An input that reaches a softmax through no layer may be a mask, which holds -1e9 or so.
std::vector<bool> FindPossibleMasks(const Graph& graph) {
  std::vector<bool> may_be_mask(graph.size());
  for (ValueId value = graph.size() - 1; value >= 0; --value) {
    const Node& node = graph[value];
    const bool passes_on = node.Is<op::Map>() || node.Is<op::View>() || node.Is<op::Reshape>() ||
                           node.Is<op::Concat>() || node.Is<op::Gather>();
    if (!node.Is<op::Softmax>() && !(may_be_mask[value] && passes_on)) continue;
    for (const ValueId input : node.inputs) may_be_mask[input] = true;
  }
  return may_be_mask;
}

}  // namespace

std::vector<bool> FindWideValues(const Graph& graph) {
  std::vector<bool> is_wide;
  is_wide.reserve(graph.size());
  const std::vector<bool> may_be_mask = FindPossibleMasks(graph);
  for (ValueId value = 0; value < graph.size(); ++value) {
    const Node& node = graph[value];
    is_wide.push_back(node.Is<op::Input>() ? may_be_mask[value] : IsWideNode(node, is_wide));
  }
  return is_wide;
}

}  // namespace ingot
