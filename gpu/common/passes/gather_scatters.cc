#include "gpu/common/passes/gather_scatters.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "gpu/common/base/bytes.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/passes/combining_map.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

// The table has an entry for every place, so a few indices must not make a large one.
constexpr int64_t kAlwaysAllowedEntries = 1 << 16;
constexpr int64_t kLargestGrowth = 8;

ValueId AsGather(Builder& builder, const Node& node, ValueId /*old*/) {
  const auto* scatter = node.As<op::Scatter>();
  if (scatter == nullptr || !builder.node(node.inputs[1]).Is<op::Constant>() ||
      !node.type.shape[scatter->axis].is_fixed() ||
      (!scatter->replaces && SizeOf(node.type.scalar) < 4)) {
    return Keep(builder, node);
  }
  const Tensor indices = builder.node(node.inputs[1]).As<op::Constant>()->tensor;
  Shape shape = indices.shape();
  const int64_t length = node.type.shape[scatter->axis].value();
  const int64_t count = std::exchange(shape[scatter->axis], length);
  if (builder.shape(node.inputs[2])[scatter->axis] != count ||
      indices.size() / count * length >
          std::max(kAlwaysAllowedEntries, kLargestGrowth * indices.size())) {
    return Keep(builder, node);
  }

  // Each place's last update, or -1.
  std::vector<int32_t> table(ElementCount(shape), -1);
  const int64_t inner = ElementCount(Shape(shape.begin() + scatter->axis + 1, shape.end()));
  for (int64_t i = 0; const int64_t index : indices.ToInts()) {
    const int64_t at = i++;
    if (index < -length || index >= length) continue;
    int32_t& last =
        table[(at / inner / count * length + (index + length) % length) * inner + at % inner];
    if (last >= 0 && !scatter->replaces) return Keep(builder, node);
    last = static_cast<int32_t>(at / inner % count);
  }
  const ValueId data = node.inputs[0];
  const ValueId sources = builder.Constant(
      Tensor({.scalar = ScalarType::kInt32, .shape = shape}, SharedBytes::Own(std::move(table))));
  ValueId updated = builder.Add(op::Gather{.axis = scatter->axis}, {node.inputs[2], sources});
  if (!scatter->replaces) updated = builder.Map(CombiningMap(scatter->combine), {data, updated});
  const ValueId is_kept =
      builder.Map(MapOp::kLess, {sources, builder.Scalar(ScalarType::kInt32, 0)});
  return builder.Map(MapOp::kSelect, {is_kept, data, updated});
}

}  // namespace

absl::StatusOr<Graph> GatherScatters(const Graph& graph) { return Rewrite(graph, AsGather); }

}  // namespace ingot
