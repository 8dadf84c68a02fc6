#include "gpu/common/fusion/find_wide_values.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/fusion/estimates.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/statement.h"

namespace ingot {
namespace {

using Stage = Estimate::Stage;

// What a value's users need of it. A need goes backward until a layer or a function ends it.
enum class Need {
  kNothing,
  kRange,        // It may be very large or very small, for a user scales it back.
  kSmallValues,  // Its least values count as much as its greatest, as for a logarithm.
  kDigits,       // A user magnifies its errors: it is an angle or a coordinate.
};

// A factor beyond this, or its reciprocal, suggests that what it scales is out of range.
constexpr double kLargestPlainFactor = 64;
// Matrix units gain nothing on a product this shallow.
constexpr int64_t kShallowDepth = 8;

void Raise(Need& need, Need least) { need = std::max(need, least); }

bool ScalesBack(const Estimate& factor) {
  return factor.is_reciprocal || (factor.is_number() && factor.scale > 0 &&
                                  std::max(factor.scale, 1 / factor.scale) > kLargestPlainFactor);
}

// What a term whose own users have `need` needs of one of its float arguments.
Need NeedOf(const Node& map, const Term& term, int argument, Need need,
            const std::vector<Estimate>& terms) {
  const Estimate& other = terms[term.arguments[argument == 0 ? term.arguments.size() - 1 : 0]];
  const Need at_least_range = std::max(need, Need::kRange);
  // A square is wide in any case.
  if (IsSquare(map, term, terms)) return need >= Need::kSmallValues ? need : Need::kNothing;
  switch (term.op) {
    case MapOp::kSin:
    case MapOp::kCos:
    case MapOp::kTan:
    case MapOp::kAtan2:
    case MapOp::kFloor:
    case MapOp::kCeil:
    case MapOp::kRound:
    case MapOp::kRemainder:
      return Need::kDigits;
    case MapOp::kExp:
    case MapOp::kExpm1:
    case MapOp::kSigmoid:
    case MapOp::kTanh:
    case MapOp::kErf:
    case MapOp::kAtan:
      return need == Need::kDigits ? need : Need::kNothing;
    case MapOp::kLog:
    case MapOp::kLog1p:
    case MapOp::kAsin:
    case MapOp::kAcos:
    case MapOp::kAtanh:
    case MapOp::kAcosh:
      return std::max(need, Need::kSmallValues);
    case MapOp::kPower:
      // A low power compresses as a logarithm does.
      return other.least > 0 && other.most < 0.5 ? std::max(need, Need::kSmallValues)
                                                 : at_least_range;
    case MapOp::kSqrt:
    case MapOp::kRsqrt:
      return at_least_range;
    case MapOp::kDivide:
      if (argument == 0) return other.is_constant() && !ScalesBack(other) ? need : at_least_range;
      return at_least_range;
    case MapOp::kMultiply:
      return ScalesBack(other) ? at_least_range : need;
    case MapOp::kCast:
      if (IsFloat(term.type)) return term.type == ScalarType::kFloat16 ? Need::kNothing : need;
      return term.type == ScalarType::kBool ? Need::kNothing : Need::kDigits;
    case MapOp::kLess:
    case MapOp::kLessEqual:
    case MapOp::kEqual:
      return other.is_number() && !other.SuitsHalf() ? Need::kRange : Need::kNothing;
    case MapOp::kNegate:
    case MapOp::kAbs:
    case MapOp::kAdd:
    case MapOp::kSubtract:
    case MapOp::kMin:
    case MapOp::kMax:
    case MapOp::kSelect:
      return need;
    default:
      return Need::kNothing;
  }
}

class Finder {
 public:
  explicit Finder(const Graph& graph)
      : graph_(graph),
        estimates_(EstimateValues(graph)),
        needs_(graph.size()),
        feeds_layer_(graph.size()),
        widths_(graph.size()) {}

  Widths Run() && {
    std::map<ValueId, int> loads;
    for (const Statement& each : graph_.statements) {
      if (each.kind == Statement::Kind::kLoad) loads[each.value] = each.target;
    }
    std::map<int, Need> of_variables;
    auto statement = graph_.statements.rbegin();
    for (ValueId value = graph_.size() - 1; value >= 0; --value) {
      for (; statement != graph_.statements.rend() && statement->position > value; ++statement) {
        if (statement->kind != Statement::Kind::kStore) continue;
        Raise(needs_[statement->value], of_variables[statement->target]);
      }
      PassNeedsBack(value);
      if (loads.contains(value)) Raise(of_variables[loads[value]], needs_[value]);
    }
    std::vector<bool> is_kept(graph_.size());
    for (ValueId value = 0; value < graph_.size(); ++value) {
      const Node& node = graph_[value];
      const Estimate& estimate = estimates_[value];
      Width& width = widths_[value];
      if (node.IsConstant()) {
        width.is_wide = !estimate.SuitsHalf() || needs_[value] >= Need::kSmallValues;
        width.fits_half =
            estimate.SuitsHalf() || (node.Is<op::Constant>() && !estimate.is_tiny() &&
                                     std::max(-estimate.least, estimate.most) <= kLargestHalf);
        continue;
      }
      is_kept[value] = KeptOf(node) != Origin::Kept::kNothing ||
                       (OnlyMoves(node) && std::any_of(node.inputs.begin(), node.inputs.end(),
                                                       [&](ValueId v) { return is_kept[v]; }));
      width.fits_half = estimate.SuitsHalf() && !is_kept[value];
      width.may_sum_halves = width.fits_half && needs_[value] == Need::kNothing;
      // What only the outputs need is as good as the outputs, whether it is fused or not.
      // A variance written as mean(x * x) - mean(x) * mean(x) would magnify a mean's rounding.
      width.is_wide = !width.may_sum_halves || !feeds_layer_[value] || estimate.is_mean;
    }
    return std::move(widths_);
  }

 private:
  Origin::Kept KeptOf(const Node& node) const {
    return node.IsGiven() ? Origin::Kept::kNothing : graph_.origins[node.origin].kept;
  }

  void PassNeedsBack(ValueId value) {
    const Node& node = graph_[value];
    // Halves have more steps than a quantized layer.
    const Estimate& estimate = estimates_[value];
    if (estimate.is_quantized && estimate.stage == Stage::kActivation &&
        std::isfinite(estimate.most - estimate.least)) {
      needs_[value] = Need::kNothing;
    }
    const Need need = needs_[value];
    const bool is_layer = !node.Is<op::Map>() && !OnlyMoves(node);
    for (const ValueId input : node.inputs) {
      if (is_layer || feeds_layer_[value]) feeds_layer_[input] = true;
    }
    if (KeptOf(node) == Origin::Kept::kAll) {
      widths_[value].is_exact = true;
      for (const ValueId input : node.inputs) {
        Raise(needs_[input], graph_[input].IsConstant() ? Need::kDigits : Need::kRange);
      }
    }
    if (node.Is<op::Map>()) {
      ThroughMap(node, need);
    } else if (const int64_t depth = DepthOf(graph_, node); depth > 0) {
      ThroughProduct(value, depth);
    } else if (node.Is<op::Softmax>()) {
      // As in the attention kernels, where the scores are never stored.
      RaiseInputs(node, Need::kRange);
    } else if (SumsProducts(graph_, node)) {
      RaiseInputs(node, std::max(need, Need::kRange));
    } else if (node.Is<op::Suppress>()) {
      RaiseInputs(node, needs_[value]);
    } else if (node.Is<op::RoiAlign>()) {
      Raise(needs_[node.inputs[1]], Need::kDigits);
    } else if (node.Is<op::Suppress>() || node.Is<op::RoiAlign>()) {
      Raise(needs_[node.inputs[node.Is<op::Suppress>() ? 0 : 1]], Need::kDigits);  // The boxes.
    } else if (node.Is<op::Norm>()) {
      if (estimates_[node.inputs[0]].is_sum_of_products) RaiseInputs(node, Need::kRange);
      if (need >= Need::kSmallValues && estimate.stage != Stage::kActivation) {
        RaiseInputs(node, need);
      }
    } else if (OnlyMoves(node) || node.Is<op::Scatter>() || node.Is<op::Resample>() ||
               (need >= Need::kSmallValues &&
                (node.Is<op::Reduce>() || node.Is<op::Scan>() || node.Is<op::Pool>()))) {
      RaiseInputs(node, need);
    }
  }

  void RaiseInputs(const Node& node, Need need) {
    for (const ValueId input : node.inputs) {
      if (IsFloat(graph_[input].type.scalar)) Raise(needs_[input], need);
    }
  }

  void ThroughMap(const Node& map, Need need) {
    const Expression& expression = map.As<op::Map>()->expression;
    const std::vector<Estimate> terms = EstimateTerms(map, estimates_);
    std::vector<Need> needs(expression.size());
    needs.back() = need;
    for (int i = static_cast<int>(expression.size()) - 1; i >= 0; --i) {
      const Term& term = expression[i];
      if (term.op == MapOp::kOperand) Raise(needs_[map.inputs[term.operand]], needs[i]);
      for (int argument = 0; argument < term.arguments.size(); ++argument) {
        if (!IsFloat(expression[term.arguments[argument]].type)) continue;
        Raise(needs[term.arguments[argument]], NeedOf(map, term, argument, needs[i], terms));
      }
    }
  }

  void ThroughProduct(ValueId value, int64_t depth) {
    const Node& node = graph_[value];
    const Estimate& a = estimates_[node.inputs[0]];
    const Estimate& b = estimates_[node.inputs[1]];
    // Exact operands would be wasted on what has the errors of an earlier layer, unless they cost
    // nothing, or nothing cancels so that the least of them counts.
    const bool pays = std::max(a.stage, b.stage) < Stage::kActivation || depth <= kShallowDepth ||
                      (a.least >= 0 && b.least >= 0);
    if (needs_[value] >= Need::kSmallValues && pays) {
      widths_[value].is_exact = true;
      RaiseInputs(node, needs_[value]);
    }
    // Linear attention sums over all positions, multiplies again, and divides only then.
    if (needs_[value] == Need::kNothing || !estimates_[value].is_sum_of_products) return;
    for (const ValueId input : node.inputs) {
      if (!estimates_[input].is_sum_of_products) continue;
      Raise(needs_[input], Need::kRange);
      estimates_[input].may_be_large = true;
    }
  }

  const Graph& graph_;
  std::vector<Estimate> estimates_;
  std::vector<Need> needs_;
  std::vector<bool> feeds_layer_;
  Widths widths_;
};

}  // namespace

Widths FindWideValues(const Graph& graph) { return Finder(graph).Run(); }

void KeepExactProducts(Graph& graph) {
  const Widths widths = FindWideValues(graph);
  for (ValueId value = 0; value < graph.size(); ++value) {
    if (widths[value].is_exact) graph.origins[graph[value].origin].kept = Origin::Kept::kAll;
  }
}

}  // namespace ingot
