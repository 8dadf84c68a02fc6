#include "gpu/common/passes/int64_needs.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/integer_ranges.h"
#include "gpu/common/ir/ops.h"

namespace ingot {
namespace {

bool Exceeds32Bits(ScalarType type, const IntegerRange& range) {
  return type == ScalarType::kInt64 && !range.Fits(ScalarType::kInt32);
}

// Whether the result's low word follows from that argument's low word.
bool IsModular(const Term& term, int argument) {
  switch (term.op) {
    case MapOp::kNegate:
    case MapOp::kAdd:
    case MapOp::kSubtract:
    case MapOp::kMultiply:
    case MapOp::kAnd:
    case MapOp::kOr:
    case MapOp::kXor:
    case MapOp::kSelect:
      return true;
    case MapOp::kShiftLeft:
      return argument == 0;
    case MapOp::kCast:
      return !IsFloat(term.type) && term.type != ScalarType::kBool;
    default:
      return false;
  }
}

std::optional<op::Combine> CombineOf(const Node& node) {
  if (const auto* reduce = node.As<op::Reduce>()) return reduce->combine;
  if (const auto* scan = node.As<op::Scan>()) return scan->combine;
  const auto* scatter = node.As<op::Scatter>();
  return scatter && !scatter->replaces ? std::optional(scatter->combine) : std::nullopt;
}

void Raise(Need& need, Need least) { need = std::max(need, least); }

}  // namespace

Int64Needs::Int64Needs(const Graph& graph)
    : graph_(graph), ranges_(FindIntegerRanges(graph)), needs_(graph.size(), Need::kIndex) {
  for (const Port& port : graph.outputs) needs_[port.value] = Need::kBothWords;
  for (ValueId value = graph.size() - 1; value >= 0; --value) {
    const Node& node = graph[value];
    if (const auto* map = node.As<op::Map>()) {
      const std::vector<Need> terms = TermNeeds(value, TermRanges(node, ranges_));
      for (int i = 0; i < terms.size(); ++i) {
        const Term& term = map->expression[i];
        if (term.op == MapOp::kOperand) Raise(needs_[node.inputs[term.operand]], terms[i]);
      }
      continue;
    }
    for (int i = 0; i < node.inputs.size(); ++i)
      Raise(needs_[node.inputs[i]], NeedOfInput(value, i));
  }
}

bool Int64Needs::NeedsTwoWords(ValueId value) const {
  return needs_[value] == Need::kBothWords &&
         Exceeds32Bits(graph_[value].type.scalar, ranges_[value]);
}

Need Int64Needs::NeedOfInput(ValueId user, int input) const {
  const Node& node = graph_[user];
  const bool has_indices = node.Is<op::Gather>() || node.Is<op::Scatter>();
  if (has_indices && input == 1) return Need::kIndex;
  if (const std::optional<op::Combine> combine = CombineOf(node)) {
    const bool is_modular = combine == op::Combine::kSum || combine == op::Combine::kProduct;
    return is_modular && !NeedsTwoWords(user) ? Need::kLowWord : Need::kBothWords;
  }
  const bool moves =
      has_indices || node.Is<op::View>() || node.Is<op::Reshape>() || node.Is<op::Concat>();
  return moves ? needs_[user] : Need::kBothWords;
}

std::vector<Need> Int64Needs::TermNeeds(ValueId map,
                                        const std::vector<IntegerRange>& ranges) const {
  const Expression& terms = graph_[map].As<op::Map>()->expression;
  std::vector<Need> needs(terms.size(), Need::kIndex);
  needs.back() = needs_[map];
  for (int i = static_cast<int>(terms.size()) - 1; i >= 0; --i) {
    const Term& term = terms[i];
    const bool has_two_words = needs[i] == Need::kBothWords && Exceeds32Bits(term.type, ranges[i]);
    for (int k = 0; k < term.arguments.size(); ++k) {
      Raise(needs[term.arguments[k]],
            IsModular(term, k) && !has_two_words ? Need::kLowWord : Need::kBothWords);
    }
  }
  return needs;
}

Expression Int64Needs::MarkedExpression(ValueId map) const {
  Expression terms = graph_[map].As<op::Map>()->expression;
  const std::vector<IntegerRange> ranges = TermRanges(graph_[map], ranges_);
  const std::vector<Need> needs = TermNeeds(map, ranges);
  for (int i = 0; i < terms.size(); ++i) {
    Term& term = terms[i];
    if (term.type != ScalarType::kInt64) continue;
    term.has_64_bits = needs[i] == Need::kBothWords && Exceeds32Bits(term.type, ranges[i]);
    for (int k = 0; k < term.arguments.size(); ++k) {
      const int argument = term.arguments[k];
      // A float saturates in 32 bits, which is right only for an index.
      term.has_64_bits |=
          IsFloat(terms[argument].type)
              ? needs[i] != Need::kIndex
              : !IsModular(term, k) && Exceeds32Bits(terms[argument].type, ranges[argument]);
    }
  }
  return terms;
}

bool HasInt64(const Graph& graph) {
  const auto is_int64 = [](const Term& term) { return term.type == ScalarType::kInt64; };
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    const auto* map = node.As<op::Map>();
    return node.type.scalar == ScalarType::kInt64 ||
           (map != nullptr && std::ranges::any_of(map->expression, is_int64));
  });
}

}  // namespace ingot
