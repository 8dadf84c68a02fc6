#include "gpu/api/verify/probes.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/types/span.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/statement.h"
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
  if (got.shape() != want.shape() &&
      (got.size() != want.size() || got.shape().size() == want.shape().size())) {
    return {.error = std::numeric_limits<double>::infinity(),
            .text = absl::StrCat("the shape is ", ShapeText(got.shape()), ", not ",
                                 ShapeText(want.shape()))};
  }
  Difference worst;
  int64_t worst_index = 0;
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
    worst_index = index;
  }
  if (unequal == 0) return worst;
  worst.text = absl::StrFormat("element %d is %.9g, not %.9g", worst_index,
                               got.DoubleAt(worst_index), want.DoubleAt(worst_index));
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
      if (graph[input].origin != node.origin || IsDiscontinuous(graph, node))
        is_probed[input] = true;
    }
  }
  // A value in a branch or a loop has no one result. Its operator answers for it.
  int depth = 0;
  ValueId start = 0;
  for (const Statement& statement : graph.statements) {
    using Kind = Statement::Kind;
    if (statement.value >= 0 && depth == 0 && varies[statement.value])
      is_probed[statement.value] = true;
    if ((statement.kind == Kind::kIf || statement.kind == Kind::kLoop) && depth++ == 0)
      start = statement.position;
    if (statement.kind == Kind::kEnd && --depth == 0) {
      std::fill(is_probed.begin() + start, is_probed.begin() + statement.position, false);
    }
  }
  for (const Port& input : graph.inputs) is_probed[input.value] = false;
  for (const Port& output : graph.outputs) is_probed[output.value] = true;

  Graph probed = graph;
  probed.outputs.clear();
  for (ValueId value = 0; value < graph.size(); ++value) {
    if (is_probed[value])
      probed.outputs.push_back({.name = absl::StrCat("probe_", value), .value = value});
  }
  return probed;
}

std::vector<bool> SourcesOf(const Graph& graph, ValueId result) {
  std::vector<bool> is_source(graph.size());
  is_source[result] = true;
  // What statements pass on may reach any later value.
  for (const Statement& statement : graph.statements) {
    if (statement.value >= 0 && statement.value < result) is_source[statement.value] = true;
  }
  for (ValueId value = result; value >= 0; --value) {
    if (!is_source[value]) continue;
    for (const ValueId input : graph[value].inputs) is_source[input] = true;
  }
  return is_source;
}

absl::StatusOr<std::vector<Difference>> CompareProbes(const Graph& probed,
                                                      absl::Span<const Tensor> inputs,
                                                      absl::Span<const Tensor> device_outputs) {
  std::map<ValueId, int> probes;
  for (const Port& output : probed.outputs) probes.emplace(output.value, probes.size());
  std::vector<Difference> differences(probes.size());
  const auto compare = [&](ValueId value, Tensor& want) {
    const auto probe = probes.find(value);
    if (probe == probes.end()) return;
    // A row of a dynamic batch may have one more axis.
    Tensor got = device_outputs[probe->second];
    if (probed.symbols.empty()) got = got.Reshaped(want.shape());
    differences[probe->second] = Compare(got, want);
    if (got.shape() == want.shape()) want = got;
  };
  RETURN_IF_ERROR(Interpret(probed, inputs, compare).status());
  return differences;
}

}  // namespace ingot
