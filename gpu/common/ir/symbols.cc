#include "gpu/common/ir/symbols.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace ingot {
namespace {

// How far from the wanted value a symbol is moved, at most.
constexpr int64_t kSearchRadius = 4096;

int Violations(const Graph& graph, const SymbolValues& values) {
  const std::vector<Condition>& all = graph.conditions.all();
  return static_cast<int>(std::count_if(all.begin(), all.end(),
                                        [&](const Condition& c) { return !c.HoldsAt(values); }));
}

absl::Status CheckConditions(const Graph& graph, const SymbolValues& values) {
  for (const Condition& condition : graph.conditions.all()) {
    if (!condition.HoldsAt(values)) return absl::InvalidArgumentError(condition.rule);
  }
  return absl::OkStatus();
}

// Gives each other symbol that a condition equates with something that value, as a mask's length
// follows a sentence's.
SymbolValues WithFollowers(const Graph& graph, const Symbol& leader, SymbolValues values) {
  for (const Condition& condition : graph.conditions.all()) {
    for (const auto& [side, other] : {std::pair(&condition.right, &condition.left),
                                      std::pair(&condition.left, &condition.right)}) {
      const Symbol* symbol = side->AsSymbol();
      if (!condition.is_equality || symbol == nullptr || symbol->id == leader.id) continue;
      values[symbol->id] = std::clamp(other->At(values), symbol->min, symbol->max);
    }
  }
  return values;
}

// Moves one symbol to the nearest value that breaks the fewest conditions.
void Improve(const Graph& graph, const Symbol& symbol, SymbolValues& values, int& fewest) {
  SymbolValues tried = values;
  const int64_t start = values[symbol.id];
  const auto attempt = [&](int64_t value) {
    if (fewest == 0 || value < symbol.min || value > symbol.max) return;
    tried[symbol.id] = value;
    for (const SymbolValues& next : {tried, WithFollowers(graph, symbol, tried)}) {
      if (const int violations = Violations(graph, next); violations < fewest) {
        fewest = violations;
        values = next;
      }
    }
  };
  for (int64_t distance = 1; distance <= kSearchRadius; ++distance) {
    attempt(start - distance);
    attempt(start + distance);
  }
  for (const int64_t other : SymbolValues(values)) attempt(other);
  for (int64_t part = start; part > 0;) attempt(part /= 2);
}

}  // namespace

absl::StatusOr<SymbolValues> BindSymbols(const Graph& graph, absl::Span<const Shape> inputs) {
  if (inputs.size() != graph.inputs.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the model takes ", graph.inputs.size(), " inputs, not ", inputs.size()));
  }
  SymbolValues values;
  for (const Symbol& symbol : graph.symbols)
    values.push_back(std::clamp<int64_t>(0, symbol.min, symbol.max));
  for (int i = static_cast<int>(inputs.size()) - 1; i >= 0; --i) {
    const Sizes& shape = graph[graph.inputs[i].value].type.shape;
    for (int axis = 0; axis < std::min(shape.size(), inputs[i].size()); ++axis) {
      if (const Symbol* symbol = shape[axis].AsSymbol())
        values[symbol->id] = std::clamp(inputs[i][axis], symbol->min, symbol->max);
    }
  }
  for (int i = 0; i < inputs.size(); ++i) {
    const Sizes& shape = graph[graph.inputs[i].value].type.shape;
    if (shape.At(values) == inputs[i]) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        "input \"", graph.inputs[i].name, "\" must be ", ShapeText(shape),
        shape.is_fixed() ? "" : ", with sizes in their ranges and like the other inputs'", ", not ",
        ShapeText(inputs[i])));
  }
  if (absl::Status valid = CheckConditions(graph, values); !valid.ok()) return valid;
  return values;
}

absl::StatusOr<SymbolValues> FindValidSizes(const Graph& graph, const SymbolValues& wanted) {
  SymbolValues values = wanted;
  for (int64_t multiple = 2; multiple <= kSearchRadius && Violations(graph, values) > 0;
       multiple *= 2) {
    SymbolValues rounded;
    for (const Symbol& symbol : graph.symbols) {
      const int64_t below = wanted[symbol.id] / multiple * multiple;
      rounded.push_back(
          std::clamp(below >= std::max<int64_t>(symbol.min, 1) ? below : below + multiple,
                     symbol.min, symbol.max));
    }
    if (Violations(graph, rounded) < Violations(graph, values)) values = std::move(rounded);
  }
  for (int fewest = Violations(graph, values), before = fewest + 1;
       fewest > 0 && fewest < before;) {
    before = fewest;
    for (const Symbol& symbol : graph.symbols) Improve(graph, symbol, values, fewest);
  }
  if (const absl::Status valid = CheckConditions(graph, values); !valid.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "no sizes in the given ranges were found to suit the model. ", valid.message()));
  }
  return values;
}

Sizes SizesIn(const Node& node) {
  Sizes sizes = node.type.shape;
  if (const auto* range = node.As<op::Range>()) sizes.push_back(range->start);
  if (const auto* view = node.As<op::View>()) {
    sizes.insert(sizes.end(), view->start.begin(), view->start.end());
  }
  return sizes;
}

Node WithSizes(Node node, SizeRule rule) {
  for (Size& size : node.type.shape) size = rule(size);
  if (auto* input = std::get_if<op::Input>(&node.op)) input->type = node.type;
  if (auto* reshape = std::get_if<op::Reshape>(&node.op)) reshape->shape = node.type.shape;
  if (auto* range = std::get_if<op::Range>(&node.op)) {
    range->start = rule(range->start);
    range->count = rule(range->count);
  }
  if (auto* top = std::get_if<op::TopK>(&node.op)) top->count = rule(top->count);
  if (auto* view = std::get_if<op::View>(&node.op)) {
    for (Size& start : view->start) start = rule(start);
    for (op::View::Axis& axis : view->axes) axis.size = rule(axis.size);
  }
  return node;
}

absl::StatusOr<Graph> WithSizes(const Graph& graph, Builder builder, SizeRule rule) {
  std::vector<ValueId> renamed(graph.size());
  for (const Port& port : graph.inputs) {
    renamed[port.value] =
        builder.Input(port.name, WithSizes(graph[port.value], rule).type, port.quantization);
  }
  for (ValueId value = 0; value < graph.size(); ++value) {
    if (graph[value].Is<op::Input>()) continue;
    Node node = WithSizes(graph[value], rule);
    for (ValueId& input : node.inputs) input = renamed[input];
    builder.ResumeOrigin(node.origin);
    renamed[value] = builder.Add(std::move(node.op), std::move(node.inputs));
  }
  for (const Port& port : graph.outputs)
    builder.Output(port.name, renamed[port.value], port.quantization);
  return std::move(builder).Finish();
}

Node WithFixedSizes(Node node, const SymbolValues& values) {
  return WithSizes(std::move(node), [&](const Size& size) { return Size(size.At(values)); });
}

absl::StatusOr<Graph> WithFixedSizes(const Graph& graph, const SymbolValues& values) {
  if (absl::Status valid = CheckConditions(graph, values); !valid.ok()) return valid;
  return WithSizes(graph, Builder::Like({.origins = graph.origins}),
                   [&](const Size& size) { return Size(size.At(values)); });
}

}  // namespace ingot
