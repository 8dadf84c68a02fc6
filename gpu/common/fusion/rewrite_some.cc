#include "gpu/common/fusion/rewrite_some.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "gpu/common/base/status_macros.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {

absl::Status RewriteSome(absl::FunctionRef<bool(ValueId)> chosen,
                         absl::FunctionRef<ValueId(Builder&, const Node&)> rule, Graph& graph,
                         Widths& widths) {
  std::vector<bool> is_chosen(graph.size());
  for (ValueId value = 0; value < graph.size(); ++value) is_chosen[value] = chosen(value);
  if (std::ranges::count(is_chosen, true) == 0) return absl::OkStatus();

  // No node falls out of use, so each keeps the number that the builder gives it.
  Widths new_widths(graph.inputs.size());
  for (int i = 0; i < graph.inputs.size(); ++i) new_widths[i] = widths[graph.inputs[i].value];
  ASSIGN_OR_RETURN(graph, Rewrite(graph, [&](Builder& builder, const Node& node, ValueId old) {
                     const ValueId computed =
                         is_chosen[old] ? rule(builder, node) : Keep(builder, node);
                     const ValueId result = builder.Reshape(computed, node.type.shape);
                     new_widths.resize(builder.size());
                     new_widths[computed] = new_widths[result] = widths[old];
                     return result;
                   }));
  widths = std::move(new_widths);
  return absl::OkStatus();
}

op::View ViewOfParts(const Sizes& shape, int axis, const Size& parts, int64_t length) {
  op::View cut = op::IdentityView(shape);
  cut.axes[axis] = {.size = parts, .source = axis, .step = length};
  cut.axes.insert(cut.axes.begin() + axis + 1, {.size = length, .source = axis});
  return cut;
}

ValueId CutIntoParts(Builder& builder, ValueId value, int axis, const Size& parts, int64_t length,
                     double fill) {
  op::View cut = ViewOfParts(builder.shape(value), axis, parts, length);
  cut.fill = fill;
  return builder.Add(cut, {value});
}

ValueId JoinParts(Builder& builder, ValueId value, int axis) {
  Sizes shape = builder.shape(value);
  if (!builder.status().ok()) return value;
  shape[axis] *= shape[axis + 1];
  shape.erase(shape.begin() + axis + 1);
  return builder.Reshape(value, shape);
}

}  // namespace ingot
