#include <cstdint>
#include <variant>

#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

ValueId Merge(Builder& builder, const Node& node, ValueId /*old*/) {
  if (!node.Is<op::Conv>()) return Keep(builder, node);
  const Node& padding = builder.node(node.inputs[0]);
  const auto* view = padding.As<op::View>();
  if (view == nullptr || view->border != op::Border::kFill || view->fill != 0 ||
      view->start.size() != view->axes.size()) {
    return Keep(builder, node);
  }

  Node merged = node;
  merged.inputs[0] = padding.inputs[0];
  auto& conv = std::get<op::Conv>(merged.op);
  const Sizes unpadded = builder.shape(merged.inputs[0]);
  auto window = conv.windows.begin();
  for (int axis = 0; axis < unpadded.size(); ++axis) {
    const auto& [size, source, step] = view->axes[axis];
    const Size before = -view->start[axis];
    const Size after = size - unpadded[axis] - before;
    const bool has_window = axis != 0 && axis != conv.channel_axis;
    // A convolution needs an input, which padding may give it where the size is zero.
    if (source != axis || step != 1 || !before.is_fixed() || !after.is_fixed() ||
        before.value() < 0 || after.value() < 0 ||
        (has_window ? unpadded[axis].min() < 1 : before + after != 0)) {
      return Keep(builder, node);
    }
    if (!has_window) continue;
    window->pad_before += before.value();
    window->pad_after += after.value();
    ++window;
  }
  return Keep(builder, merged);
}

}  // namespace

absl::StatusOr<Graph> MergePadding(const Graph& graph) { return Rewrite(graph, Merge); }

}  // namespace ingot
