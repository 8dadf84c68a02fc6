#include "gpu/common/task/lane_axis.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "gpu/common/task/coordinates.h"
#include "gpu/common/task/port_layout.h"

namespace ingot {
namespace {

int LastLongAxisExcept(Sizes shape, const std::vector<int>& excluded) {
  for (const int axis : excluded) shape[axis] = 1;
  return LastLongAxis(shape);
}

// An intermediate tensor is packed along the axis that is read, but an output's layout is given,
// and that of bytes may be chosen for their readers.
int MapLaneAxis(const TaskContext& context) {
  const ValueId output = context.task.output();
  std::optional<TensorLayout> given = OutputLayout(context.graph, output, context.options);
  const std::optional<TensorLayout>& chosen = context.layouts[output];
  if (!given && chosen && SizeOf(chosen->scalar) == 1) given = chosen;
  if (given) {
    const Sizes& shape = context.root().type.shape;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != 1 && OutputStride(context, *given, axis, 1) == 1) return axis;
    }
  }
  // A plain copy is there to change the layout.
  const auto* map = context.root().As<op::Map>();
  if (map != nullptr && map->expression.size() == 1 && !context.IsStored(context.task.root))
    return LastLongAxis(context.root().type.shape);
  return context.ContiguousAxis(context.task.root);
}

}  // namespace

Size OutputStride(const TaskContext& context, const TensorLayout& output, int axis, int step) {
  const auto offset = [&](int coordinate) {
    Position position = {.coordinates = std::vector<Index>(context.root().type.rank())};
    position.coordinates[axis] = coordinate;
    for (const Task::Step& later : context.task.epilogue) {
      position = AfterStep(std::move(position), context.graph, later);
    }
    return output.Offset(position.coordinates).lower();
  };
  return offset(step) - offset(0);
}

int LaneAxis(const TaskContext& context) {
  const Node& root = context.root();
  if (context.task.is_element_wise) return MapLaneAxis(context);
  if (root.Is<op::MatMul>() || root.Is<op::Conv>() || root.Is<op::Recurrent>())
    return root.type.rank() - 1;
  if (root.Is<op::RoiAlign>()) return 1;
  if (root.Is<op::Scatter>() || root.Is<op::TopK>() || root.Is<op::Suppress>()) return kNoAxis;

  // A Resample steps along its own axes one element at a time.
  std::vector<int> stepped;
  if (const auto* resample = root.As<op::Resample>()) {
    for (const op::Resample::Axis& axis : resample->axes) stepped.push_back(axis.axis);
  }
  const int axis = context.ContiguousAxis(root.inputs[0]);
  const bool is_stepped = std::count(stepped.begin(), stepped.end(), axis) > 0;
  return is_stepped ? LastLongAxisExcept(root.type.shape, stepped) : axis;
}

}  // namespace ingot
