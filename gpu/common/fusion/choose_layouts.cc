#include "gpu/common/fusion/choose_layouts.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "gpu/common/fusion/constant_layouts.h"
#include "gpu/common/fusion/task_limits.h"
#include "gpu/common/ir/matching.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/passes/rewrite.h"
#include "gpu/common/task/coordinates.h"
#include "gpu/common/task/lane_axis.h"
#include "gpu/common/task/port_layout.h"
#include "gpu/common/task/stored_tensor.h"
#include "gpu/common/task/task_context.h"
#include "gpu/common/task/tensor_descriptor.h"

namespace ingot {
namespace {

TensorLayout DenseLayout(const Node& node) {
  return TensorLayout::Dense(node.type.shape, ComputedType(node.type.scalar));
}

// Where one of the task's writes lands in its output.
Position WrittenPosition(const TaskContext& context) {
  const Sizes& shape = context.root().type.shape;
  Addressing addressing = {.lane_axis = LaneAxis(context)};
  for (int axis = 0; axis < shape.size(); ++axis) addressing.axes.push_back({axis});
  Position position = addressing.Decode(shape);
  for (const Task::Step& step : context.task.epilogue) {
    position = AfterStep(std::move(position), context.graph, step);
  }
  return position;
}

// Products of bytes read words of four, along the last axis of their input. Gives that axis for the
// values that they see through views.
std::map<ValueId, int> WordAxes(const Graph& graph) {
  std::map<ValueId, int> axes;
  for (const Node& product : graph.nodes) {
    if (!MultipliesBytes(graph, product)) continue;
    ValueId value = product.inputs[0];
    for (int axis = graph[value].type.rank() - 1; axis >= 0;) {
      axes[value] = axis;
      const Node& node = graph[value];
      const auto* view = node.As<op::View>();
      if (view == nullptr && !node.Is<op::Reshape>()) break;
      value = node.inputs[0];
      axis = view != nullptr ? view->axes[axis].source
                             : ReshapedAxis(node.type.shape, axis, graph[value].type.shape);
    }
  }
  return axes;
}

ScalarType StoredType(const Node& node, const Width& width) {
  const ScalarType scalar = node.type.scalar;
  if (scalar == ScalarType::kUint8 || scalar == ScalarType::kInt8) return scalar;
  return IsFloat(scalar) && !width.is_wide ? ScalarType::kFloat16 : ComputedType(scalar);
}

TensorLayout PackedLayout(const Sizes& shape, ScalarType scalar, int axis, const GpuInfo& info,
                          const compiler::Options& options) {
  const bool wants_texture = options.storage == compiler::StorageChoice::kAuto
                                 ? info.behaviour.prefers_textures
                                 : options.storage == compiler::StorageChoice::kTexture;
  if (wants_texture && SizeOf(scalar) > 1) {
    auto texture = TensorLayout::Texture(shape, scalar, axis, info.limits.texture_size,
                                         std::max(options.max_batch, 1));
    if (texture) return *std::move(texture);
  }
  // A part of sixteen lanes would cost memory, and writes of padding.
  if (options.storage == compiler::StorageChoice::kSixteenLanes &&
      shape[axis].KnownFactor() % 16 == 0) {
    return TensorLayout::SlicesOutermost(shape, scalar, axis, 0, 16);
  }
  if (info.behaviour.prefers_slices_outermost) {
    return TensorLayout::SlicesOutermost(shape, scalar, axis, 0);
  }
  return TensorLayout::SlicesInnermost(shape, scalar, axis);
}

// The Maps whose inputs are read just where the output is written.
std::vector<Task::Step> FinalMaps(const Graph& graph, const Task& task) {
  std::vector<Task::Step> steps = task.epilogue;
  if (task.is_element_wise) steps.insert(steps.begin(), {.node = task.root, .input = -1});
  const auto last_other = std::find_if(steps.rbegin(), steps.rend(), [&](const Task::Step& step) {
    return !graph[step.node].Is<op::Map>();
  });
  return {last_other.base(), steps.end()};
}

}  // namespace

Layouts ChooseLayouts(const Graph& graph, const std::vector<Task>& tasks, const Widths& widths,
                      const GpuInfo& info, const compiler::Options& options) {
  Layouts layouts(graph.size());
  ChooseConstantLayouts(graph, widths, info, options, layouts);
  for (const Port& port : graph.outputs) {
    if (ElementCount(graph[port.value].type.shape) == 0)
      layouts[port.value] = DenseLayout(graph[port.value]);
  }
  for (const Port& port : graph.inputs) {
    layouts[port.value] = PortLayout(graph, port, options.input_formats);
  }

  const std::map<ValueId, int> word_axes = WordAxes(graph);
  // The writers of a Concat all come before its readers. They must agree on the axis.
  std::map<ValueId, int> written_axes;
  std::set<ValueId> unwritable_ports;
  for (const Task& task : tasks) {
    const ValueId output = task.output();
    const Node& node = graph[output];
    const ScalarType scalar = StoredType(node, widths[output]);
    // Element-wise work then holds its vectors along this axis.
    if (word_axes.contains(output) && !layouts[output])
      layouts[output] = PackedLayout(node.type.shape, scalar, word_axes.at(output), info, options);
    const Position position = WrittenPosition({.graph = graph,
                                               .task = task,
                                               .layouts = layouts,
                                               .widths = widths,
                                               .info = info,
                                               .options = options});
    const int own_axis = PackableAxis(position, node.type.shape);
    int& axis = written_axes.emplace(output, own_axis).first->second;
    if (axis != own_axis) axis = kNoAxis;
    if (const std::optional<TensorLayout> port = OutputLayout(graph, output, options)) {
      if (!StoredTensor(output, *port, {}).CanStore(position)) unwritable_ports.insert(output);
      layouts[output] = unwritable_ports.contains(output) ? DenseLayout(node) : *port;
      continue;
    }
    layouts[output] = axis == kNoAxis ? DenseLayout(node)
                                      : PackedLayout(node.type.shape, scalar, axis, info, options);
  }
  return layouts;
}

bool CopyUnwritableOutputs(const Layouts& layouts, const compiler::Options& options, Graph& graph,
                           std::vector<Task>& tasks) {
  const size_t count = tasks.size();
  for (Port& port : graph.outputs) {
    const Node& node = graph[port.value];
    if (ElementCount(node.type.shape) == 0 ||
        layouts[port.value] == PortLayout(graph, port, options.output_formats)) {
      continue;
    }
    CopyOutput(graph, port);
    tasks.push_back({.root = port.value, .is_element_wise = true});
  }
  return tasks.size() > count;
}

void ChooseInPlace(const Graph& graph, const Layouts& layouts, std::vector<Task>& tasks) {
  std::vector<int> reads_left(graph.size());
  std::vector<int> writers(graph.size());
  std::vector<std::vector<ValueId>> reads;
  for (const Task& task : tasks) {
    reads.push_back(NodesOf(graph, task, [&](ValueId v) { return layouts[v].has_value(); }).read);
    for (const ValueId value : reads.back()) ++reads_left[value];
    ++writers[task.output()];
  }
  // Ports have memories of their own. Constants are never written over either.
  for (const Port& port : graph.inputs) ++reads_left[port.value];
  for (const Port& port : graph.outputs) {
    ++reads_left[port.value];
    ++writers[port.value];
  }
  for (ValueId value = 0; value < graph.size(); ++value)
    reads_left[value] += graph[value].IsConstant() ? 1 : 0;
  for (int i = 0; i < tasks.size(); ++i) {
    const TensorLayout& output = *layouts[tasks[i].output()];
    if (output.packed_axis != kNoAxis && output.storage == StorageKind::kBuffer &&
        writers[tasks[i].output()] == 1) {
      for (const Task::Step& step : FinalMaps(graph, tasks[i])) {
        for (const ValueId input : graph[step.node].inputs) {
          if (reads_left[input] == 1 && layouts[input] == output) tasks[i].overwrites = input;
        }
      }
    }
    for (const ValueId value : reads[i]) --reads_left[value];
  }
}

}  // namespace ingot
