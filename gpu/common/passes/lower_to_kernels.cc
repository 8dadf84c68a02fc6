#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/passes/lower_windows.h"
#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

// resample.cl keeps positions as floats, which hold every integer only up to here.
constexpr int64_t kLongestResampledAxis = 1 << 24;

// To [matrices, M, K] times [matrices, K, N].
ValueId LowerMatMul(Builder& builder, const Node& node) {
  const Shape& result = node.type.shape;
  const int rank = node.type.rank();
  Shape left = builder.shape(node.inputs[0]);
  Shape right = builder.shape(node.inputs[1]);
  const int64_t depth = left.back();
  const int64_t columns = result.back();

  // A right-hand side that all matrices share is read once for all their rows.
  int64_t matrices = 1;
  if (ElementCount(right) != depth * columns) {
    std::copy_n(result.begin(), rank - 2, left.begin());
    std::copy_n(result.begin(), rank - 2, right.begin());
    matrices = ElementCount(right) / (depth * columns);
  }
  const int64_t rows = ElementCount(result) / (matrices * columns);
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
    const int64_t length = builder.shape(result)[axis.axis];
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

// Kernels combine in 32 bits, so a cast must bring the result back into a narrower type's range.
ValueId InOwnRange(Builder& builder, ValueId value) {
  const ScalarType type = builder.type(value).scalar;
  if (SizeOf(type) >= 4) return value;
  return builder.Cast(builder.Cast(value, ScalarType::kInt32), type);
}

ValueId Lower(Builder& builder, const Node& node, ValueId /*old*/) {
  if (node.Is<op::Conv>() || node.Is<op::ConvTranspose>()) return LowerConv(builder, node);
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
