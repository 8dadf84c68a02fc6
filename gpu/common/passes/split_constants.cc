#include <algorithm>
#include <cstdint>
#include <vector>

#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

// The slices of a constant along an axis that each fit a buffer, with room for a packing's padding.
// There is one where it fits whole, or cannot be helped.
std::vector<ValueId> Pieces(Builder& builder, ValueId value, int axis, int64_t buffer_bytes) {
  constexpr int64_t kAlignment = 64;
  const Node& node = builder.node(value);
  if (!node.IsConstant()) return {value};
  const auto* quantized = node.As<op::Quantized>();
  const int64_t length = node.type.shape[axis].value();
  const int64_t elements = ElementCount(node.type.shape).value();
  const int64_t bytes = quantized != nullptr
                            ? elements * quantized->bits / 8 + 8 * quantized->scales.size()
                            : elements * 4;
  const int64_t room = buffer_bytes - buffer_bytes / 8;
  if (bytes <= room) return {value};
  int64_t most = room / DivideRoundUp(bytes, length);
  if (most > kAlignment) most -= most % kAlignment;
  if (most == 0) return {value};
  std::vector<ValueId> pieces;
  for (int64_t start = 0; start < length; start += most) {
    pieces.push_back(builder.Slice(value, axis, start, std::min(most, length - start)));
  }
  return pieces;
}

// Each piece is read at the index clamped to it, and the one that holds the index wins.
ValueId SplitLookup(Builder& builder, const Node& node, int64_t buffer_bytes) {
  const int axis = node.As<op::Gather>()->axis;
  const std::vector<ValueId> pieces = Pieces(builder, node.inputs[0], axis, buffer_bytes);
  if (pieces.size() == 1) return Keep(builder, node);
  const ValueId given = builder.Cast(node.inputs[1], ScalarType::kInt32);
  const ValueId zero = builder.SizeValue(0);
  const ValueId length = builder.SizeValue(builder.shape(node.inputs[0])[axis]);
  const ValueId index = builder.Map(
      MapOp::kSelect,
      {builder.Map(MapOp::kLess, {given, zero}), builder.Map(MapOp::kAdd, {given, length}), given});
  ValueId result = 0;
  Size start;
  for (const ValueId piece : pieces) {
    const ValueId inside = builder.Map(MapOp::kSubtract, {index, builder.SizeValue(start)});
    const ValueId found = builder.Add(node.op, {piece, builder.Map(MapOp::kMax, {inside, zero})});
    result = start == 0 ? found
                        : builder.Map(MapOp::kSelect,
                                      {builder.Map(MapOp::kLess, {inside, zero}), result, found});
    start += builder.shape(piece)[axis];
  }
  return result;
}

ValueId SplitProduct(Builder& builder, const Node& node, int64_t buffer_bytes) {
  const int columns = node.type.rank() - 1;
  std::vector<ValueId> parts = Pieces(builder, node.inputs[1], columns, buffer_bytes);
  for (ValueId& part : parts) part = builder.Add(node.op, {node.inputs[0], part});
  return parts.size() == 1 ? parts[0] : builder.Add(op::Concat{.axis = columns}, parts);
}

}  // namespace

absl::StatusOr<Graph> SplitConstants(const Graph& graph, int64_t buffer_bytes) {
  const auto is_large = [&](const Node& node) {
    return node.IsConstant() && ElementCount(node.type.shape).value() > buffer_bytes / 8;
  };
  if (std::none_of(graph.nodes.begin(), graph.nodes.end(), is_large)) return graph;
  ASSIGN_OR_RETURN(const Graph split,
                   Rewrite(graph, [&](Builder& builder, const Node& node, ValueId /*old*/) {
                     if (node.Is<op::Gather>()) return SplitLookup(builder, node, buffer_bytes);
                     return node.Is<op::MatMul>() ? SplitProduct(builder, node, buffer_bytes)
                                                  : Keep(builder, node);
                   }));
  return FoldConstants(split);
}

}  // namespace ingot
