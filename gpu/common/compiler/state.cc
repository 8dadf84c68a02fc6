#include "gpu/common/compiler/state.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/fusion/find_wide_values.h"
#include "gpu/common/fusion/task_limits.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/matching.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot::compiler {
namespace {

void CopyDeclarations(const std::vector<Port>& from, std::vector<plan::Port>& to) {
  for (size_t index = 0; index < from.size(); ++index) {
    to[index].alias = from[index].alias;
    to[index].is_float64 = from[index].is_float64 && to[index].type.scalar == ScalarType::kFloat32;
  }
}

plan::Port Take(const std::string& name, std::vector<plan::Port>& ports) {
  const auto found = std::ranges::find(ports.rbegin(), ports.rend(), name, &plan::Port::name);
  plan::Port port = std::move(*found);
  ports.erase(found.base() - 1);
  return port;
}

// The order of axes that puts this one first.
std::vector<int> Outermost(int axis, int rank) {
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
  return order;
}

template <typename Items>
void PutBack(int axis, Items& items) {
  std::rotate(items.begin(), items.begin() + 1, items.begin() + axis + 1);
}

ValueId AsInModel(Builder& builder, ValueId stored, int axis) {
  std::vector<int> order = Outermost(0, builder.type(stored).rank());
  PutBack(axis, order);
  return builder.Transpose(stored, order);
}

// Importers cast float16 ports to float32 and back. This gives the value that was cast to `type`.
ValueId BeforeCast(const Graph& graph, ValueId value, ScalarType type) {
  const std::vector<ValueId> cast = ArgumentsOf(graph[value], MapOp::kCast);
  return !cast.empty() && graph[value].type.scalar == type && IsFloat(graph[cast[0]].type.scalar)
             ? cast[0]
             : value;
}

ValueId PresentOf(const Graph& graph, int output) {
  return BeforeCast(graph, graph.outputs[output].value, ScalarType::kFloat16);
}

// The value that `node` extends, if it is a Concat or a padded Scatter, and along which axis.
std::optional<std::pair<ValueId, int>> Extended(const Graph& graph, const Node& node) {
  if (const auto* concat = node.As<op::Concat>()) return std::pair(node.inputs[0], concat->axis);
  const auto* scatter = node.As<op::Scatter>();
  if (scatter == nullptr || !scatter->replaces || scatter->axis + 1 == node.type.rank() ||
      graph[node.inputs[1]].type.shape.back() != 1) {
    return std::nullopt;
  }
  const Node& padded = graph[node.inputs[0]];
  const auto* view = padded.As<op::View>();
  if (view == nullptr || padded.origin != node.origin) return std::nullopt;
  const Sizes& shape = graph[padded.inputs[0]].type.shape;
  if (view->start != Sizes(node.type.rank(), 0) || view->border != op::Border::kFill ||
      view->fill != 0)
    return std::nullopt;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const auto& [size, source, step] = view->axes[axis];
    if (source != axis || step != 1 || (axis != scatter->axis && size != shape[axis]))
      return std::nullopt;
  }
  return std::pair(padded.inputs[0], scatter->axis);
}

// Makes a Concat or a Scatter that extends `stored` do so along the outermost axis.
ValueId ExtendOutermost(Builder& builder, const Node& node, std::vector<ValueId> inputs,
                        ValueId stored, int axis) {
  const int rank = node.type.rank();
  for (ValueId& input : inputs) input = builder.Transpose(input, Outermost(axis, rank));
  inputs[0] = stored;
  if (node.Is<op::Concat>()) return builder.Add(op::Concat{.axis = 0}, std::move(inputs));
  Sizes more(rank, 0);
  more[0] = node.type.shape[axis] - builder.shape(stored)[0];
  inputs[0] = builder.Pad(stored, Sizes(rank, 0), more);
  return builder.Add(op::Scatter{.axis = 0}, std::move(inputs));
}

// Whether the task only copies `past` to the start of a Concat.
bool CopiesToStart(const Graph& graph, const Task& task, ValueId past) {
  const auto* concat = graph[task.output()].As<op::Concat>();
  return task.root == past && task.epilogue.size() == 1 && task.epilogue[0].input == 0 &&
         concat != nullptr && concat->axis == 0;
}

// Until the Scatter runs, the rows after the past are free. So a Concat that starts with the past
// can lie in the state's memory too. Gives that Concat, or kNoValue.
ValueId LendMemory(ValueId past, ValueId present, TaskGraph& fused) {
  const Graph& graph = fused.graph;
  const auto copy = std::ranges::find_if(
      fused.tasks, [&](const Task& task) { return CopiesToStart(graph, task, past); });
  if (copy == fused.tasks.end()) return kNoValue;
  const ValueId concat = copy->output();
  // Its readers have chosen their lanes already.
  if (graph[concat].type != graph[present].type ||
      fused.layouts[concat]->contiguous_axis() != fused.layouts[present]->contiguous_axis() ||
      std::ranges::count(graph.outputs, concat, &Port::value) > 0) {
    return kNoValue;
  }
  fused.tasks.erase(copy);
  fused.layouts[concat] = fused.layouts[present];
  for (Task& task : fused.tasks) {
    if (task.overwrites == concat) task.overwrites = kNoValue;
    if (task.output() == concat) task.overwrites = past;
  }
  return concat;
}

// The Scatter may change rows of the past, so it must follow all that uses the memory.
void ScatterInPlace(ValueId past, ValueId present, TaskGraph& fused) {
  const ValueId concat = LendMemory(past, present, fused);
  std::vector<Task>& tasks = fused.tasks;
  const auto is_stored = [&](ValueId value) { return fused.layouts[value].has_value(); };
  const auto scatter = std::ranges::find(tasks, present, &Task::root);
  if (!is_stored(fused.graph[present].inputs[0])) scatter->overwrites = past;
  const std::vector<ValueId> needed = NodesOf(fused.graph, *scatter, is_stored).read;
  auto end = scatter + 1;
  for (auto task = end; task != tasks.end(); ++task) {
    for (const ValueId read : NodesOf(fused.graph, *task, is_stored).read) {
      if (read == past || read == concat) end = task + 1;
    }
  }
  for (auto task = scatter + 1; task != end; ++task) {
    if (task->overwrites != past && std::ranges::count(needed, task->overwrites) > 0)
      task->overwrites = kNoValue;
  }
  std::rotate(scatter, scatter + 1, end);
}

}  // namespace

absl::Status CheckState(const Graph& graph, const Options& options) {
  for (const StatePair& pair : graph.states) {
    if (options.input_formats.contains(pair.input) ||
        options.output_formats.contains(pair.output)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "\"", pair.input, "\" is state, which stays in the session and so takes no format"));
    }
  }
  return absl::OkStatus();
}

std::vector<Appended> FindAppended(const Graph& graph, const Options& options) {
  std::vector<Appended> found;
  if (!options.in_place || !graph.statements.empty() || graph.states.empty()) return found;
  const std::vector<std::vector<ValueId>> users = Users(graph);
  Widths widths;
  for (const StatePair& pair : graph.states) {
    const auto input = std::ranges::find(graph.inputs, pair.input, &Port::name);
    const auto output = std::ranges::find(graph.outputs, pair.output, &Port::name);
    Appended state = {.input = static_cast<int>(input - graph.inputs.begin()),
                      .output = static_cast<int>(output - graph.outputs.begin())};
    const ValueId present = PresentOf(graph, state.output);
    const Node& node = graph[present];
    const auto extended = Extended(graph, node);
    if (!extended || BeforeCast(graph, extended->first, ScalarType::kFloat32) != input->value ||
        pair.start || node.type.scalar != ScalarType::kFloat32 ||
        (node.Is<op::Scatter>() && users[present].size() + users[output->value].size() > 2)) {
      continue;
    }
    state.axis = extended->second;
    const ValueType& before = graph[input->value].type;
    if (before.shape[state.axis].is_fixed() || before.shape == node.type.shape) continue;
    state.is_half = before.scalar == ScalarType::kFloat16;
    if (!state.is_half && options.allow_precision_loss) {
      if (widths.empty()) widths = FindWideValues(graph);
      state.is_half = !widths[input->value].is_wide && widths[present].fits_half &&
                      widths[node.inputs.back()].fits_half;
    }
    found.push_back(state);
  }
  return found;
}

absl::StatusOr<Graph> WithGrowingAxesOutermost(const Graph& graph,
                                               absl::Span<const Appended> states) {
  std::map<ValueId, int> axes;  // Of the states' inputs.
  for (const Appended& state : states) axes[graph.inputs[state.input].value] = state.axis;
  const std::vector<std::vector<ValueId>> users = Users(graph);
  Builder builder = Builder::Like(graph);
  std::vector<ValueId> renamed(graph.size());
  std::map<ValueId, ValueId> stored;
  for (const Port& port : graph.inputs) {
    ValueType type = graph[port.value].type;
    if (axes.contains(port.value)) {
      const auto axis = type.shape.begin() + axes[port.value];
      std::rotate(type.shape.begin(), axis, axis + 1);
      type.scalar = ScalarType::kFloat32;
    }
    renamed[port.value] = builder.Input(port.name, type, port.quantization);
  }
  for (const auto& [value, axis] : axes) {
    stored[value] = renamed[value];
    renamed[value] =
        builder.Cast(AsInModel(builder, stored[value], axis), graph[value].type.scalar);
  }
  for (ValueId value = 0; value < graph.size(); ++value) {
    const Node& node = graph[value];
    if (node.Is<op::Input>()) continue;
    builder.ResumeOrigin(node.origin);
    std::vector<ValueId> inputs;
    for (const ValueId input : node.inputs) inputs.push_back(renamed[input]);
    const auto [source, axis] = Extended(graph, node).value_or(std::pair(value, -1));
    const ValueId past = BeforeCast(graph, source, ScalarType::kFloat32);
    if (!axes.contains(past) || axes[past] != axis || node.type.scalar != ScalarType::kFloat32) {
      renamed[value] = builder.Add(node.op, std::move(inputs));
      continue;
    }
    // The views of one operator would join the Concat's writes, and so copy the past.
    if (node.Is<op::Concat>() && users[value].size() == 1)
      builder.BeginOrigin(graph.origins[node.origin]);
    stored[value] = ExtendOutermost(builder, node, std::move(inputs), stored[past], axis);
    builder.ResumeOrigin(node.origin);
    renamed[value] = AsInModel(builder, stored[value], axis);
  }
  for (int index = 0; index < graph.outputs.size(); ++index) {
    const Port& port = graph.outputs[index];
    const bool is_state = std::ranges::count(states, index, &Appended::output) > 0;
    builder.Output(port.name, is_state ? stored[PresentOf(graph, index)] : renamed[port.value],
                   port.quantization);
  }
  return std::move(builder).Finish();
}

void DropCopiesOfState(absl::Span<const Appended> states, TaskGraph& fused) {
  for (const Appended& state : states) {
    const ValueId past = fused.graph.inputs[state.input].value;
    const ValueId present = fused.graph.outputs[state.output].value;
    if (state.is_half)
      fused.layouts[past]->scalar = fused.layouts[present]->scalar = ScalarType::kFloat16;
    std::erase_if(fused.tasks, [&](const Task& task) {
      return task.output() == present && CopiesToStart(fused.graph, task, past);
    });
    if (fused.graph[present].Is<op::Scatter>()) ScatterInPlace(past, present, fused);
  }
}

void JoinMemoriesOfState(absl::Span<const Appended> states, plan::Variant& variant) {
  std::map<int32_t, int32_t> moves;
  for (const Appended& state : states) {
    if (state.is_half) {
      variant.inputs[state.input].type.scalar = ScalarType::kFloat16;
      variant.outputs[state.output].type.scalar = ScalarType::kFloat16;
    }
    const int32_t to = variant.outputs[state.output].memory;
    const int32_t from = std::exchange(variant.inputs[state.input].memory, to);
    if (from == to) continue;
    moves[from] = to;
    variant.memories[from].bytes = 0;
  }
  for (plan::Dispatch& dispatch : variant.dispatches) {
    for (plan::Binding& binding : dispatch.bindings) {
      if (moves.contains(binding.memory)) binding.memory = moves[binding.memory];
    }
  }
}

void SeparateState(const Graph& graph, absl::Span<const Appended> appended,
                   plan::Variant& variant) {
  JoinMemoriesOfState(appended, variant);  // Linking gives each port a memory again.
  for (const Appended& state : appended) {
    for (plan::Port* port : {&variant.inputs[state.input], &variant.outputs[state.output]}) {
      PutBack(state.axis, port->type.shape);
      PutBack(state.axis, port->sizes);
    }
  }
  CopyDeclarations(graph.inputs, variant.inputs);
  CopyDeclarations(graph.outputs, variant.outputs);
  for (const StatePair& pair : graph.states) {
    const ValueId declared = std::ranges::find(graph.inputs, pair.input, &Port::name)->value;
    variant.states.push_back({.name = pair.input,
                              .input = Take(pair.input, variant.inputs),
                              .output = Take(pair.output, variant.outputs),
                              .start = pair.start ? pair.start->bytes() : SharedBytes()});
    plan::State& state = variant.states.back();
    state.is_float32 = graph[declared].type.scalar == ScalarType::kFloat32 &&
                       state.input.type.scalar == ScalarType::kFloat16;
  }
}

}  // namespace ingot::compiler
