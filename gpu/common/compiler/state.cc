#include "gpu/common/compiler/state.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/builder.h"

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
  if (!options.in_place || !graph.statements.empty()) return found;
  for (const StatePair& pair : graph.states) {
    const auto input = std::ranges::find(graph.inputs, pair.input, &Port::name);
    const auto output = std::ranges::find(graph.outputs, pair.output, &Port::name);
    const Node& node = graph[output->value];
    const auto* concat = node.As<op::Concat>();
    if (concat == nullptr || node.inputs[0] != input->value || pair.start ||
        !IsFloat(node.type.scalar))
      continue;
    const Size& before = graph[input->value].type.shape[concat->axis];
    if (before.is_fixed() || before == node.type.shape[concat->axis]) continue;
    found.push_back({.input = static_cast<int>(input - graph.inputs.begin()),
                     .output = static_cast<int>(output - graph.outputs.begin()),
                     .axis = concat->axis});
  }
  return found;
}

absl::StatusOr<Graph> WithGrowingAxesOutermost(const Graph& graph,
                                               absl::Span<const Appended> states) {
  std::map<ValueId, int> axes;  // Of the states' inputs and outputs.
  for (const Appended& state : states) {
    axes[graph.inputs[state.input].value] = axes[graph.outputs[state.output].value] = state.axis;
  }
  Builder builder = Builder::Like(graph);
  std::vector<ValueId> renamed(graph.size());
  std::map<ValueId, ValueId> stored;
  const auto store = [&](ValueId value, ValueId turned) {
    stored[value] = turned;
    renamed[value] = AsInModel(builder, turned, axes[value]);
  };
  for (const Port& port : graph.inputs) {
    ValueType type = graph[port.value].type;
    if (axes.contains(port.value)) {
      const auto axis = type.shape.begin() + axes[port.value];
      std::rotate(type.shape.begin(), axis, axis + 1);
    }
    renamed[port.value] = builder.Input(port.name, type, port.quantization);
  }
  for (const Appended& state : states) {
    const ValueId value = graph.inputs[state.input].value;
    store(value, renamed[value]);
  }
  for (ValueId value = 0; value < graph.size(); ++value) {
    const Node& node = graph[value];
    if (node.Is<op::Input>()) continue;
    builder.ResumeOrigin(node.origin);
    std::vector<ValueId> inputs;
    for (const ValueId input : node.inputs) inputs.push_back(renamed[input]);
    if (!axes.contains(value)) {
      renamed[value] = builder.Add(node.op, std::move(inputs));
      continue;
    }
    for (ValueId& input : inputs)
      input = builder.Transpose(input, Outermost(axes[value], node.type.rank()));
    inputs[0] = stored[node.inputs[0]];
    store(value, builder.Add(op::Concat{.axis = 0}, std::move(inputs)));
  }
  for (int index = 0; const Port& port : graph.outputs) {
    const bool is_state = std::ranges::count(states, index++, &Appended::output) > 0;
    builder.Output(port.name, is_state ? stored[port.value] : renamed[port.value],
                   port.quantization);
  }
  return std::move(builder).Finish();
}

void DropCopiesOfState(absl::Span<const Appended> states, TaskGraph& fused) {
  for (const Appended& state : states) {
    std::erase_if(fused.tasks, [&](const Task& task) {
      return task.root == fused.graph.inputs[state.input].value && task.epilogue.size() == 1 &&
             task.output() == fused.graph.outputs[state.output].value &&
             fused.graph[task.output()].Is<op::Concat>() && task.epilogue[0].input == 0;
    });
  }
}

void JoinMemoriesOfState(absl::Span<const Appended> states, plan::Variant& variant) {
  std::map<int32_t, int32_t> moves;
  for (const Appended& state : states) {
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
    variant.states.push_back({.name = pair.input,
                              .input = Take(pair.input, variant.inputs),
                              .output = Take(pair.output, variant.outputs),
                              .start = pair.start ? pair.start->bytes() : SharedBytes()});
  }
}

}  // namespace ingot::compiler
