#include "gpu/common/task/coordinates.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/task/index.h"
#include "gpu/common/task/tensor_layout.h"

namespace ingot {
namespace {

std::vector<int> LongAxes(const Sizes& shape) {
  std::vector<int> axes;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) axes.push_back(axis);
  }
  return axes;
}

Index Mirrored(const Index& index, const Size& period, const Size& turn) {
  const Index phase = index % period;
  return Index::Min(phase, Index(turn) - phase);
}

Index BroughtInside(const Index& index, const Size& size, op::Border border) {
  if (size == 1) return 0;
  switch (border) {
    case op::Border::kEdge:
      return Index::Min(size - 1, Index::Min(0, index * -1) * -1);
    case op::Border::kReflect: {
      const Size period = Size::Max(2 * size - 2, 1);
      return Mirrored(index, period, period);
    }
    case op::Border::kSymmetric:
      return Mirrored(index, 2 * size, 2 * size - 1);
    default:
      return index % size;
  }
}

// Whether the view goes once around the input's axis, from a place after its start.
bool Rolls(const op::View& view, int source, const Size& length) {
  const Size& start = view.start[source];
  return view.border == op::Border::kWrap && start.min() > 0 && IsAtMost(start, length) &&
         std::ranges::any_of(view.axes, [&](const op::View::Axis& axis) {
           return axis.source == source && axis.size == length && length != 1;
         });
}

Position InViewResult(Position position, const op::View& view, const Sizes& shape) {
  const std::vector<Index> input = std::move(position.coordinates);
  position.coordinates.assign(view.axes.size(), 0);
  for (int source = 0; source < input.size(); ++source) {
    Index moved = input[source] - view.start[source];
    if (Rolls(view, source, shape[source])) moved = (moved + shape[source]) % shape[source];
    Size size = 1;
    for (int axis = 0; axis < view.axes.size(); ++axis) {
      if (view.axes[axis].source != source || view.axes[axis].size == 1) continue;
      size = view.axes[axis].size;
      position.coordinates[axis] = moved;
    }
    position.RequireInside(moved, size);
  }
  return position;
}

// Works on the shortest runs of axes that hold equally many elements in both shapes, so that an
// axis which the reshape leaves alone keeps its coordinate as it is. Where only a condition makes
// the counts equal, the last run takes all that is left.
Position Reshaped(Position position, const Sizes& from, const Sizes& to) {
  const std::vector<int> from_axes = LongAxes(from);
  const std::vector<int> to_axes = LongAxes(to);
  std::vector<Index> result(to.size());
  for (size_t next_from = 0, next_to = 0;
       next_from < from_axes.size() && next_to < to_axes.size();) {
    const size_t first_to = next_to;
    Index flat;
    Size from_count = 1;
    Size to_count = 1;
    do {
      if (next_to == to_axes.size() ||
          (next_from < from_axes.size() && from_count.max() <= to_count.max())) {
        const int axis = from_axes[next_from++];
        flat = flat * from[axis] + position.coordinates[axis];
        from_count *= from[axis];
      } else {
        to_count *= to[to_axes[next_to++]];
      }
    } while (from_count != to_count && next_from + next_to < from_axes.size() + to_axes.size());

    for (size_t i = next_to - 1; i > first_to; --i) {
      result[to_axes[i]] = flat % to[to_axes[i]];
      flat = flat / to[to_axes[i]];
    }
    result[to_axes[first_to]] = flat;
  }
  position.coordinates = std::move(result);
  return position;
}

Position InViewInput(Position position, const op::View& view, const Sizes& input) {
  std::vector<Index> result(view.start.begin(), view.start.end());
  for (int axis = 0; axis < view.axes.size(); ++axis) {
    const auto& [size, source, step] = view.axes[axis];
    if (source != op::View::kNoSource && size != 1) {
      result[source] = result[source] + position.coordinates[axis] * step;
    }
  }
  for (int source = 0; source < input.size(); ++source) {
    // Coordinates may seem to leave the input only because earlier guards are not in their ranges.
    if (op::StaysInsideAlong(view, input, source)) continue;
    if (view.border == op::Border::kFill) {
      position.RequireInside(result[source], input[source]);
    } else {
      result[source] = BroughtInside(result[source], input[source], view.border);
    }
  }
  position.coordinates = std::move(result);
  return InBroadcastInput(std::move(position), input);
}

Position AnyPosition(const Sizes& shape) {
  Position position;
  for (int axis = 0; axis < shape.size(); ++axis) {
    position.coordinates.push_back(Index::Variable(std::to_string(axis), shape[axis]));
  }
  return position;
}

int64_t CostOf(const Position& position) {
  int64_t cost = 0;
  for (const Index& coordinate : position.coordinates) cost += coordinate.Cost();
  return cost;
}

// `value` is computed at `position`, and so are its inputs unless they are stored.
int64_t ReadCost(const Graph& graph, ValueId value, const Position& position, int given_input,
                 absl::FunctionRef<bool(ValueId)> is_stored, int64_t limit) {
  const Node& node = graph[value];
  int64_t worst = CostOf(position);
  for (int i = 0; i < node.inputs.size() && worst <= limit; ++i) {
    if (i == given_input) continue;
    const ValueId input = node.inputs[i];
    Position inner;
    if (node.Is<op::View>() || node.Is<op::Reshape>()) {
      inner = InInput(position, graph, node);
    } else if (node.Is<op::Map>() || node.Is<op::Gather>()) {
      inner = InBroadcastInput(position, graph[input].type.shape);
    } else {
      inner = AnyPosition(graph[input].type.shape);
    }
    worst = std::max(worst, is_stored(input) ? CostOf(inner)
                                             : ReadCost(graph, input, inner, -1, is_stored, limit));
  }
  return worst;
}

}  // namespace

Position InBroadcastInput(Position position, const Sizes& input) {
  for (int axis = 0; axis < input.size(); ++axis) {
    if (input[axis] == 1) position.coordinates[axis] = 0;
  }
  return position;
}

Position InInput(Position position, const Graph& graph, const Node& view_or_reshape) {
  const Sizes& input = graph[view_or_reshape.inputs[0]].type.shape;
  const auto* view = view_or_reshape.As<op::View>();
  return view != nullptr ? InViewInput(std::move(position), *view, input)
                         : Reshaped(std::move(position), view_or_reshape.type.shape, input);
}

Position AfterStep(Position position, const Graph& graph, const Task::Step& step) {
  const Node& node = graph[step.node];
  if (node.Is<op::Reshape>()) {
    return Reshaped(std::move(position), graph[node.inputs[0]].type.shape, node.type.shape);
  }
  if (const auto* view = node.As<op::View>())
    return InViewResult(std::move(position), *view, graph[node.inputs[0]].type.shape);
  if (const auto* concat = node.As<op::Concat>()) {
    Size offset;
    for (int i = 0; i < step.input; ++i) offset += graph[node.inputs[i]].type.shape[concat->axis];
    position.coordinates[concat->axis] = position.coordinates[concat->axis] + offset;
  }
  return position;
}

int64_t AddressCost(const Graph& graph, const Task& task,
                    absl::FunctionRef<bool(ValueId)> is_stored, int64_t limit) {
  Position position = AnyPosition(graph[task.root].type.shape);
  const bool computes_root = task.root == task.output() || !is_stored(task.root);
  int64_t worst = computes_root ? ReadCost(graph, task.root, position, -1, is_stored, limit) : 0;
  for (const Task::Step& step : task.epilogue) {
    if (worst > limit) break;
    position = AfterStep(std::move(position), graph, step);
    worst = std::max(worst, graph[step.node].Is<op::Map>()
                                ? ReadCost(graph, step.node, position, step.input, is_stored, limit)
                                : CostOf(position));
  }
  return worst;
}

int ReshapedAxis(const Sizes& from, int axis, const Sizes& to) {
  const Sizes strides = RowMajorStrides(to);
  for (int candidate = 0; candidate < to.size(); ++candidate) {
    if (to[candidate] != 1 && strides[candidate] == RowMajorStrides(from)[axis]) return candidate;
  }
  return LastLongAxis(to);
}

bool IsOneToOne(const op::View& view, const Sizes& input) {
  std::vector<bool> is_taken(input.size());
  for (const auto& [size, source, step] : view.axes) {
    if (size == 1) continue;
    if (source == op::View::kNoSource || step != 1 || is_taken[source]) return false;
    is_taken[source] = true;
  }
  for (int source = 0; source < input.size(); ++source) {
    if (!op::StaysInsideAlong(view, input, source) && !Rolls(view, source, input[source]))
      return false;
  }
  return true;
}

}  // namespace ingot
