#include <vector>

#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/patterns.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

// The channel axis of a convolution, or -1.
int ChannelAxis(const Node& node) {
  if (const auto* conv = node.As<op::Conv>()) return conv->channel_axis;
  if (const auto* conv = node.As<op::ConvTranspose>()) return conv->channel_axis;
  return -1;
}

}  // namespace

absl::StatusOr<Graph> AddBias(const Graph& graph) {
  const std::vector<std::vector<ValueId>> users = Users(graph);
  return Rewrite(graph, [&](Builder& builder, const Node& node, ValueId old) {
    const std::vector<ValueId> old_terms = ArgumentsOf(graph[old], MapOp::kAdd);
    const std::vector<ValueId> terms = ArgumentsOf(node, MapOp::kAdd);
    for (int side = 0; side < terms.size(); ++side) {
      Node conv = builder.node(terms[side]);
      const ValueId addend = terms[1 - side];
      const int axis = ChannelAxis(conv);
      if (axis < 0 || users[old_terms[side]].size() != 1 ||
          !builder.node(addend).Is<op::Constant>())
        continue;
      if (graph.origins[node.origin].kept > graph.origins[conv.origin].kept) continue;
      const Sizes channels = {conv.type.shape[axis]};
      const Sizes addend_shape = builder.shape(addend);
      if (addend_shape[axis] != channels[0] || ElementCount(addend_shape) != channels[0]) continue;

      builder.ResumeOrigin(conv.origin);
      ValueId bias = builder.Reshape(addend, channels);
      if (conv.inputs.size() == 3) bias = builder.Map(MapOp::kAdd, {conv.inputs[2], bias});
      return builder.Add(conv.op, {conv.inputs[0], conv.inputs[1], bias});
    }
    return Keep(builder, node);
  });
}

}  // namespace ingot
