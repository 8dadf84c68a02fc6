#include "gpu/common/import/cancelling_sums.h"

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/matching.h"
#include "gpu/common/ir/ops.h"

namespace ingot {
namespace {

// One thread does such a sum, so a longer one would be slow.
constexpr int64_t kLongestOrderedSum = 1024;

// A sum is scaled and reshaped on its way to being a mean.
constexpr int kMostStepsToMean = 3;

bool Is(const Node& node, MapOp op) { return !ArgumentsOf(node, op).empty(); }

std::optional<ValueId> SumBehind(const Graph& graph, ValueId value, int steps = kMostStepsToMean) {
  const Node& node = graph[value];
  if (const auto* reduce = node.As<op::Reduce>()) {
    return reduce->combine == op::Combine::kSum ? std::optional(value) : std::nullopt;
  }
  if (steps == 0 ||
      !(node.Is<op::Reshape>() || Is(node, MapOp::kMultiply) || Is(node, MapOp::kDivide))) {
    return std::nullopt;
  }
  for (const ValueId input : node.inputs) {
    if (const auto sum = SumBehind(graph, input, steps - 1)) return sum;
  }
  return std::nullopt;
}

// Along the innermost axis, engines on processors split their sums too, each in its own way.
bool HasAnAgreedOrder(const Graph& graph, const Node& sum) {
  const std::vector<int>& axes = sum.As<op::Reduce>()->axes;
  const Shape& shape = graph[sum.inputs[0]].type.shape;
  return sum.type.scalar == ScalarType::kFloat32 && axes.size() == 1 &&
         shape[axes[0]] <= kLongestOrderedSum && RowMajorStrides(shape)[axes[0]] > 1;
}

}  // namespace

void OrderCancellingSums(Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (!Is(node, MapOp::kSubtract) || node.inputs.size() != 2) continue;
    const auto squares = SumBehind(graph, node.inputs[0]);
    const auto mean = RootOfSquare(graph, node.inputs[1]);
    const auto sum = mean ? SumBehind(graph, *mean) : std::nullopt;
    if (!squares || !sum || RootOfSquare(graph, graph[*squares].inputs[0]) != graph[*sum].inputs[0])
      continue;
    for (const ValueId value : {*squares, *sum}) {
      std::get<op::Reduce>(graph.nodes[value].op).in_order = HasAnAgreedOrder(graph, graph[value]);
    }
  }
}

}  // namespace ingot
