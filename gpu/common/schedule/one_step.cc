#include "gpu/common/schedule/one_step.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/symbols.h"

namespace ingot {
namespace {

bool ShowsInput(const Graph& graph, ValueId value) {
  while (graph[value].Is<op::View>() || graph[value].Is<op::Reshape>() ||
         (graph[value].Is<op::Map>() && graph[value].inputs.size() == 1)) {
    value = graph[value].inputs[0];
  }
  return graph[value].Is<op::Input>();
}

// The symbols in what is appended to the caches, by their ids.
std::map<int, Symbol> SymbolsOfStep(const Graph& graph) {
  std::map<int, Symbol> symbols;
  for (const Node& node : graph.nodes) {
    const auto* concat = node.As<op::Concat>();
    if (concat == nullptr || node.inputs.size() != 2 || !IsFloat(node.type.scalar) ||
        !ShowsInput(graph, node.inputs[0])) {
      continue;
    }
    const Size& length = graph[node.inputs[0]].type.shape[concat->axis];
    const std::vector<Symbol> own = ElementCount(graph[node.inputs[1]].type.shape).Symbols();
    const auto may_be_one = [&](const Symbol& symbol) {
      return symbol.min <= 1 && symbol.max >= 1 && !symbol.is_computed() &&
             std::ranges::count(length.Symbols(), symbol.id, &Symbol::id) == 0;
    };
    if (length.is_fixed() || !std::ranges::all_of(own, may_be_one)) continue;
    for (const Symbol& symbol : own) symbols[symbol.id] = symbol;
  }
  return symbols;
}

}  // namespace

std::optional<OneStep> ForOneStep(const Graph& graph) {
  const std::map<int, Symbol> fixed = SymbolsOfStep(graph);
  if (fixed.empty()) return std::nullopt;
  const auto at_one = [&](const Size& size) {
    return size.Substituted(
        [&](const Symbol& symbol) { return fixed.contains(symbol.id) ? 1 : Size::Of(symbol); });
  };
  OneStep step;
  Graph frame = {.origins = graph.origins, .states = graph.states, .symbols = graph.symbols};
  for (const auto& [id, symbol] : fixed) {
    frame.symbols[id].min = frame.symbols[id].max = 1;
    const Size size = Size::Of(symbol);
    step.size_class.serves = Size::Min(step.size_class.serves, Size::Min(size, 2 - size));
  }
  for (Condition condition : graph.conditions.all()) {
    condition.left = at_one(condition.left);
    condition.right = at_one(condition.right);
    frame.conditions.Add(std::move(condition));
  }
  // Either fails where the model cannot take one place at a time.
  absl::StatusOr<Graph> made = WithSizes(graph, Builder::Like(frame), at_one);
  if (!made.ok()) return std::nullopt;
  SymbolValues middle;
  for (const Symbol& symbol : frame.symbols) middle.push_back((symbol.min + symbol.max + 1) / 2);
  absl::StatusOr<SymbolValues> sample = FindValidSizes(*made, middle);
  if (!sample.ok()) return std::nullopt;
  step.graph = *std::move(made);
  step.graph.sample = step.size_class.sample = *std::move(sample);
  return step;
}

}  // namespace ingot
