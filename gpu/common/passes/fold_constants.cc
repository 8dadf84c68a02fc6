#include <algorithm>
#include <cstdint>
#include <vector>

#include "gpu/common/ir/interpreter.h"
#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

// A broadcast is free while it is a View, but fills the file and the device once it is folded.
constexpr int64_t kAlwaysFoldedElements = 1 << 16;
constexpr int64_t kLargestGrowth = 8;

ValueId Fold(Builder& builder, const Node& node, ValueId /*old*/) {
  std::vector<Tensor> inputs;
  int64_t input_elements = 0;
  for (const ValueId input : node.inputs) {
    const auto* constant = builder.node(input).As<op::Constant>();
    if (constant == nullptr) return Keep(builder, node);
    inputs.push_back(constant->tensor);
    input_elements += constant->tensor.size();
  }
  const int64_t limit = std::max(kAlwaysFoldedElements, kLargestGrowth * input_elements);
  if (inputs.empty() || ElementCount(node.type.shape) > limit) return Keep(builder, node);
  return builder.Constant(Evaluate(node, inputs));
}

}  // namespace

absl::StatusOr<Graph> FoldConstants(const Graph& graph) { return Rewrite(graph, Fold); }

}  // namespace ingot
