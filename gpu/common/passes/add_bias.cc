#include <vector>

#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

bool AddsItsTwoInputs(const Node& node) {
  const auto* map = node.As<op::Map>();
  if (map == nullptr || node.inputs.size() != 2 || map->expression.size() != 3) return false;
  const Expression& terms = map->expression;
  return terms[0].op == MapOp::kOperand && terms[1].op == MapOp::kOperand &&
         terms[0].operand != terms[1].operand && terms[2].op == MapOp::kAdd &&
         terms[2].arguments[0] != terms[2].arguments[1];
}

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
    for (int side = 0; side < 2 && AddsItsTwoInputs(node); ++side) {
      Node conv = builder.node(node.inputs[side]);
      const ValueId addend = node.inputs[1 - side];
      const int axis = ChannelAxis(conv);
      if (axis < 0 || users[graph[old].inputs[side]].size() != 1 ||
          !builder.node(addend).Is<op::Constant>()) {
        continue;
      }
      const Shape channels = {conv.type.shape[axis]};
      const Shape addend_shape = builder.shape(addend);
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
