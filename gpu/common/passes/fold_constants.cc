#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "gpu/common/ir/interpreter.h"
#include "gpu/common/passes/fold_quantized.h"
#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

// A broadcast is free while it is a View, but fills the file and the device once it is folded.
constexpr int64_t kAlwaysFoldedElements = 1 << 16;
constexpr int64_t kLargestGrowth = 8;
// Growth compounds, so a result above this must also be in proportion to all the constants.
constexpr int64_t kLargeElements = 1 << 22;

ValueId AddConstant(Builder& builder, Tensor tensor) {
  if (auto quantized = AsQuantized(tensor)) return builder.Add(*std::move(quantized), {});
  return builder.Constant(std::move(tensor));
}

// Whether it costs so little that it can be done again whenever the result is read.
bool OnlyCopies(const Node& node) {
  const auto* map = node.As<op::Map>();
  return node.Is<op::View>() ||
         (map != nullptr && map->expression.size() == 2 && map->expression[1].op == MapOp::kCast);
}

ValueId Fold(Builder& builder, const Node& node, int64_t most_elements) {
  if (const auto* constant = node.As<op::Constant>()) return AddConstant(builder, constant->tensor);
  std::vector<const Node*> inputs;
  int64_t input_elements = 0;
  for (const ValueId input : node.inputs) {
    inputs.push_back(&builder.node(input));
    if (!inputs.back()->IsConstant()) return Keep(builder, node);
    input_elements += ElementCount(inputs.back()->type.shape);
  }
  const int64_t limit =
      std::clamp(kLargestGrowth * input_elements, kAlwaysFoldedElements, most_elements);
  if (inputs.empty() || ElementCount(node.type.shape) > limit) return Keep(builder, node);
  if (auto quantized = FoldQuantized(node, inputs)) return builder.Add(*std::move(quantized), {});

  if (const auto* constant = inputs[0]->As<op::Constant>(); constant && inputs.size() == 1) {
    if (node.Is<op::Reshape>()) return builder.Reshape(node.inputs[0], node.type.shape);
    if (OnlyCopies(node)) return AddConstant(builder, EvaluateLater(node, constant->tensor));
  }
  std::vector<Tensor> values;
  values.reserve(inputs.size());
  for (const Node* input : inputs) values.push_back(Evaluate(*input, {}));
  return AddConstant(builder, Evaluate(node, values));
}

}  // namespace

absl::StatusOr<Graph> FoldConstants(const Graph& graph) {
  int64_t stored = 0;
  for (const Node& node : graph.nodes)
    stored += node.IsConstant() ? ElementCount(node.type.shape) : 0;
  const int64_t most_elements = std::max(kLargeElements, kLargestGrowth * stored);
  return Rewrite(graph, [&](Builder& builder, const Node& node, ValueId /*old*/) {
    return Fold(builder, node, most_elements);
  });
}

}  // namespace ingot
