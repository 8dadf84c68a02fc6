#include "gpu/common/compiler/size_table.h"

#include <cstdint>
#include <set>
#include <tuple>

namespace ingot::compiler {
namespace {

using Kind = plan::Expression::Kind;

// In the order of Size::Operation.
constexpr Kind kKinds[] = {Kind::kSymbol, Kind::kAdd, Kind::kMultiply, Kind::kDivide,
                           Kind::kMin,    Kind::kMax, Kind::kShift,    Kind::kReciprocal};

}  // namespace

SizeTable::SizeTable(plan::Variant& variant) : variant_(variant) {
  for (int32_t entry = 0; const auto& [kind, a, b] : variant.expressions)
    entries_.emplace(std::tuple(kind, a, b), entry++);
}

void SizeTable::Declare(const Graph& graph) {
  if (graph.symbols.empty()) return;
  variant_.samples = {graph.sample};
  for (const Symbol& symbol : graph.symbols)
    variant_.symbols.push_back(
        {.name = symbol.name, .min = symbol.min, .max = symbol.max, .rule = symbol.rule});
  for (const Condition& condition : graph.conditions.all())
    variant_.conditions.push_back(Add(condition));
}

plan::Condition SizeTable::Add(const Condition& condition) {
  std::set<int32_t> symbols;
  for (const Symbol& symbol : (condition.left - condition.right).Symbols())
    symbols.insert(symbol.id);
  return {.left = Add(condition.left),
          .right = Add(condition.right),
          .is_equality = condition.is_equality,
          .rule = condition.rule,
          .symbols = {symbols.begin(), symbols.end()}};
}

int32_t SizeTable::Add(const plan::Expression& expression) {
  const auto [known, is_new] = entries_.emplace(
      std::tuple(expression.kind, expression.a, expression.b), variant_.expressions.size());
  if (is_new) variant_.expressions.push_back(expression);
  return known->second;
}

int32_t SizeTable::Add(const Size& size) {
  return size.Visit(
      {.number = [this](int64_t number) { return Add({.kind = Kind::kConstant, .a = number}); },
       .symbol =
           [this](const Symbol& symbol) { return Add({.kind = Kind::kSymbol, .a = symbol.id}); },
       .apply =
           [this](Size::Operation operation, int a, int b) {
             return Add({.kind = kKinds[static_cast<int>(operation)], .a = a, .b = b});
           }});
}

void SetWork(const Size& flops, const Size& bytes_moved, SizeTable& sizes,
             plan::Dispatch& dispatch) {
  dispatch.flops = sizes.Typical(flops);
  dispatch.bytes_moved = sizes.Typical(bytes_moved);
  dispatch.sizes.flops = sizes.EntryOf(flops);
  dispatch.sizes.bytes_moved = sizes.EntryOf(bytes_moved);
}

}  // namespace ingot::compiler
