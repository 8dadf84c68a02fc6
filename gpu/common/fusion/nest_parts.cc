#include "gpu/common/fusion/nest_parts.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/task/tensor_layout.h"

namespace ingot {
namespace {

// Other places would split the sectors of memory, and the wide loads of matrix units.
constexpr int64_t kAlignmentBytes = 32;

// The part's layout inside the whole, where the two lie alike. `before` is all that precedes it.
std::optional<TensorLayout> Nested(TensorLayout part, const TensorLayout& whole, int axis,
                                   const Size& before) {
  TensorLayout alike = whole;
  alike.shape = part.shape;
  alike.height_axes = part.height_axes;
  alike.row_stride = alike.row_start = 0;
  if (part != alike || part.storage != StorageKind::kBuffer) return std::nullopt;

  part.height_axes = static_cast<int>(std::ranges::find(part.order, axis) - part.order.begin());
  if (whole.row_stride != 0 && whole.height_axes != part.height_axes) return std::nullopt;
  const auto row_of = [&](const Size& length) {
    TensorLayout layout = part;
    layout.shape[axis] = length;
    return layout.row_size();
  };
  const int64_t lanes = axis == part.packed_axis ? part.lanes : 1;
  for (const Size& length : {before, part.shape[axis], whole.shape[axis]}) {
    const Size row = row_of(length);
    if (!row.is_fixed() || !length.is_fixed() || length.value() % lanes != 0 ||
        row.value() * SizeOf(part.scalar) % kAlignmentBytes != 0) {
      return std::nullopt;
    }
  }
  part.row_stride = whole.row_stride != 0 ? whole.row_stride : row_of(whole.shape[axis]).value();
  part.row_start = whole.row_start + row_of(before).value();
  return part;
}

}  // namespace

void NestParts(TaskGraph& fused) {
  const Graph& graph = fused.graph;
  std::set<ValueId> ports;
  for (const Port& port : graph.outputs) ports.insert(port.value);
  std::set<ValueId> shared;
  // From the end, so that a Concat has its own place before its parts get theirs.
  for (auto index = std::ssize(fused.tasks) - 1; index >= 0; --index) {
    const Task& task = fused.tasks[index];
    const ValueId part = task.root;
    const ValueId whole = task.output();
    if (!task.is_element_wise || task.epilogue.size() != 1 || !graph[whole].Is<op::Concat>() ||
        !fused.layouts[part] || graph[part].IsGiven() || ports.contains(part) ||
        ports.contains(whole) || shared.contains(part)) {
      continue;
    }
    const int axis = graph[whole].As<op::Concat>()->axis;
    Size before;
    for (int input = 0; input < task.epilogue[0].input; ++input)
      before += graph[graph[whole].inputs[input]].type.shape[axis];
    const std::optional<TensorLayout> nested =
        Nested(*fused.layouts[part], *fused.layouts[whole], axis, before);
    if (!nested) continue;
    fused.layouts[part] = nested;
    const ValueId host = fused.hosts.contains(whole) ? fused.hosts[whole] : whole;
    fused.hosts[part] = host;
    shared.insert({part, whole});
    fused.tasks.erase(fused.tasks.begin() + index);
  }
  for (Task& task : fused.tasks) {
    if (shared.contains(task.overwrites) || shared.contains(task.output()))
      task.overwrites = kNoValue;
  }
}

}  // namespace ingot
