#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/passes/lower_windows.h"
#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/patterns.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

// resample.cl keeps positions as floats, which hold every integer only up to here.
constexpr int64_t kLongestResampledAxis = 1 << 24;
constexpr int kMostParts = 32;

// To [matrices, M, K] times [matrices, K, N].
ValueId LowerMatMul(Builder& builder, const Node& node) {
  const Sizes& result = node.type.shape;
  Sizes left = builder.shape(node.inputs[0]);
  Sizes right = builder.shape(node.inputs[1]);
  const Size depth = left.back();
  const Size& columns = result.back();
  const Sizes batch(result.begin(), result.end() - 2);
  Size matrices = ElementCount(batch);
  Size rows = result.end()[-2];

  // A right-hand side that all matrices share is read once for all their rows.
  if (ElementCount(Sizes(right.begin(), right.end() - 2)) == 1) {
    rows *= std::exchange(matrices, 1);
  } else {
    std::copy(batch.begin(), batch.end(), left.begin());
    std::copy(batch.begin(), batch.end(), right.begin());
  }
  const ValueId product = builder.Add(
      op::MatMul{},
      {builder.Reshape(builder.Broadcast(node.inputs[0], left), {matrices, rows, depth}),
       builder.Reshape(builder.Broadcast(node.inputs[1], right), {matrices, depth, columns})});
  return builder.Reshape(product, result);
}

// To two axes at a time.
ValueId LowerResample(Builder& builder, const Node& node) {
  const std::vector<op::Resample::Axis>& axes = node.As<op::Resample>()->axes;
  ValueId result = node.inputs[0];
  for (const op::Resample::Axis& axis : axes) {
    const int64_t length = builder.shape(result)[axis.axis].max();
    if (length <= kLongestResampledAxis) continue;
    return builder.Fail(absl::UnimplementedError(
        absl::StrCat("an axis of ", length, " elements is too long to resize; the limit is ",
                     kLongestResampledAxis)));
  }
  for (auto first = axes.begin(); first != axes.end();) {
    const auto end = first + std::min<int64_t>(2, axes.end() - first);
    result = builder.Add(op::Resample{{first, end}}, {result});
    first = end;
  }
  return result;
}

// To a tree, because each part's kernel finds its place by adding up the sizes before it.
ValueId LowerConcat(Builder& builder, const Node& node) {
  std::vector<ValueId> parts = node.inputs;
  while (parts.size() > kMostParts) {
    std::vector<ValueId> groups;
    for (auto first = parts.begin(); first != parts.end();) {
      const auto end = first + std::min<int64_t>(kMostParts, parts.end() - first);
      groups.push_back(builder.Add(node.op, {first, end}));
      first = end;
    }
    parts = std::move(groups);
  }
  return builder.Add(node.op, std::move(parts));
}

// Kernels combine in 32 bits, so a cast must bring the result back into a narrower type's range.
ValueId InOwnRange(Builder& builder, ValueId value) {
  const ScalarType type = builder.type(value).scalar;
  if (SizeOf(type) >= 4) return value;
  return builder.Cast(builder.Cast(value, ScalarType::kInt32), type);
}

// A copy of a scalar, in which only the leaves are reshaped.
ValueId MadeAgain(Builder& builder, ValueId value, const Sizes& shape) {
  Node node = builder.node(value);
  if (node.Is<op::Reshape>()) return MadeAgain(builder, node.inputs[0], shape);
  if (!node.Is<op::Map>()) return builder.Reshape(value, shape);
  for (ValueId& input : node.inputs) input = MadeAgain(builder, input, shape);
  return Keep(builder, node);
}

// A Map gets its own copy of arithmetic on sizes, so that the two can be fused.
ValueId LowerMap(Builder& builder, Node node) {
  for (ValueId& input : node.inputs) {
    if (IsMadeOfSizes(builder.graph(), input))
      input = MadeAgain(builder, input, builder.shape(input));
  }
  return Keep(builder, node);
}

ValueId Lower(Builder& builder, const Node& node, ValueId /*old*/) {
  if (node.Is<op::Conv>() || node.Is<op::ConvTranspose>()) return LowerConv(builder, node);
  if (node.Is<op::Map>()) return LowerMap(builder, node);
  if (node.Is<op::Concat>()) return LowerConcat(builder, node);
  if (node.Is<op::Pool>()) return LowerPool(builder, node);
  if (node.Is<op::MatMul>()) return LowerMatMul(builder, node);
  if (node.Is<op::Resample>()) return LowerResample(builder, node);
  if (node.Is<op::Scatter>()) {
    const ValueId indices = builder.Broadcast(node.inputs[1], builder.shape(node.inputs[2]));
    return InOwnRange(builder, builder.Add(node.op, {node.inputs[0], indices, node.inputs[2]}));
  }
  if (node.Is<op::Reduce>() || node.Is<op::Scan>()) return InOwnRange(builder, Keep(builder, node));
  return Keep(builder, node);
}

}  // namespace

absl::StatusOr<Graph> LowerToKernels(const Graph& graph) { return Rewrite(graph, Lower); }

}  // namespace ingot
