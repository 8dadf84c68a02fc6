#include "gpu/api/verify/probes.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"

namespace ingot {
namespace {

// Values below this are what is left when larger ones cancel or underflow: their digits are noise.
constexpr double kLeastScale = 1e-6;

bool IsDiscontinuous(const Expression& expression, const Term& term) {
  if (term.arguments.empty() || !IsFloat(expression[term.arguments[0]].type)) return false;
  constexpr MapOp kSteps[] = {MapOp::kCeil, MapOp::kFloor, MapOp::kRemainder, MapOp::kRound,
                              MapOp::kSign};
  return !IsFloat(term.type) || std::count(std::begin(kSteps), std::end(kSteps), term.op) > 0;
}

bool IsDiscontinuous(const Graph& graph, const Node& node) {
  if (node.Is<op::Suppress>()) return true;
  if (node.Is<op::TopK>()) return IsFloat(graph[node.inputs[0]].type.scalar);
  const op::Map* map = node.As<op::Map>();
  return map != nullptr &&
         std::any_of(map->expression.begin(), map->expression.end(),
                     [map](const Term& term) { return IsDiscontinuous(map->expression, term); });
}

}  // namespace

Difference Compare(const Tensor& got, const Tensor& want, Quantization quantization) {
  Difference worst;
  double largest_gap = 0;
  double squared_gaps = 0;
  double squared_values = 0;
  int64_t unequal = 0;
  for (int64_t index = 0; index < want.size(); ++index) {
    const double a = got.DoubleAt(index);
    const double b = want.DoubleAt(index);
    if (std::isfinite(b)) squared_values += std::pow(b - quantization.zero_point, 2);
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    const double gap =
        std::isnan(a - b) ? std::numeric_limits<double>::infinity() : std::abs(a - b);
    ++unequal;
    squared_gaps += gap * gap;
    if (gap <= largest_gap) continue;
    largest_gap = gap;
    worst = {.index = index, .got = a, .want = b};
  }
  if (unequal == 0) return worst;
  const bool is_real = IsFloat(want.type().scalar) || quantization.scale != 0;
  const double least_norm = kLeastScale * std::sqrt(want.size());
  worst.error = is_real ? std::sqrt(squared_gaps) / std::max(std::sqrt(squared_values), least_norm)
                        : static_cast<double>(unequal) / want.size();
  return worst;
}

Graph WithProbes(const Graph& graph) {
  std::vector<bool> varies(graph.size());
  std::vector<bool> is_probed(graph.size());
  for (ValueId value = 0; value < graph.size(); ++value) {
    const Node& node = graph[value];
    varies[value] = node.Is<op::Input>();
    for (const ValueId input : node.inputs) {
      if (!varies[input]) continue;
      varies[value] = true;
      if (graph[input].Is<op::Input>()) continue;
      if (graph[input].origin != node.origin || IsDiscontinuous(graph, node))
        is_probed[input] = true;
    }
  }
  for (const Port& output : graph.outputs) is_probed[output.value] = true;

  Graph probed = graph;
  probed.outputs.clear();
  probed.states.clear();
  for (ValueId value = 0; value < graph.size(); ++value) {
    if (is_probed[value])
      probed.outputs.push_back({.name = absl::StrCat("probe_", value), .value = value});
  }
  return probed;
}

std::vector<Difference> CompareProbes(const Graph& probed, absl::Span<const Tensor> inputs,
                                      absl::Span<const Tensor> device_outputs) {
  std::vector<Tensor> values(probed.size());
  for (int index = 0; index < inputs.size(); ++index) {
    values[probed.inputs[index].value] = inputs[index];
  }
  std::multimap<ValueId, int> probes;
  for (const Port& output : probed.outputs) probes.emplace(output.value, probes.size());
  std::vector<Difference> differences(probes.size());
  for (ValueId value = 0; !probes.empty(); ++value) {
    const Node& node = probed[value];
    std::vector<Tensor> arguments;
    for (const ValueId input : node.inputs) arguments.push_back(values[input]);
    const Tensor want = node.Is<op::Input>() ? values[value] : Evaluate(node, arguments);
    values[value] = want;
    // With its sizes fixed, a graph may have one value for several probes.
    while (const auto probe = probes.extract(value)) {
      values[value] = device_outputs[probe.mapped()];
      differences[probe.mapped()] = Compare(values[value], want);
    }
  }
  return differences;
}

}  // namespace ingot
