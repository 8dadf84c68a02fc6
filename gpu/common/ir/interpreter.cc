#include "gpu/common/ir/interpreter.h"

#include <functional>
#include <type_traits>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/reference.h"
#include "gpu/common/ir/tensor.h"

namespace ingot {
namespace {

absl::Status CheckInputs(const Graph& graph, absl::Span<const Tensor> inputs) {
  if (inputs.size() != graph.inputs.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the model takes ", graph.inputs.size(), " inputs, not ", inputs.size()));
  }
  for (int i = 0; i < inputs.size(); ++i) {
    const TensorType& wanted = graph[graph.inputs[i].value].type;
    const TensorType& given = inputs[i].type();
    if (given != wanted || inputs[i].bytes().size() != wanted.bytes()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "input \"", graph.inputs[i].name, "\" must be ", NameOf(wanted.scalar), " ",
          ShapeText(wanted.shape), " in ", wanted.bytes(), " bytes, not ", NameOf(given.scalar),
          " ", ShapeText(given.shape), " in ", inputs[i].bytes().size()));
    }
  }
  return absl::OkStatus();
}

}  // namespace

Tensor Evaluate(const Node& node, absl::Span<const Tensor> inputs) {
  return std::visit(
      [&]<typename Op>(const Op& op) {
        if constexpr (std::is_same_v<Op, op::Input>) {
          return Tensor();
        } else if constexpr (std::is_same_v<Op, op::Constant>) {
          return op.tensor.Loaded();
        } else if constexpr (std::is_same_v<Op, op::Reshape>) {
          return inputs[0].Reshaped(op.shape);
        } else {
          return reference::Run(op, inputs, node.type);
        }
      },
      node.op);
}

Tensor EvaluateLater(const Node& node, const Tensor& input) {
  return input.Derived(node.type, [node](const Tensor& x) { return Evaluate(node, {x}).bytes(); });
}

Tensor ViewLater(const op::View& view, const Tensor& input) {
  Node node = {.op = view, .type = {input.type().scalar}};
  for (const op::View::Axis& axis : view.axes) node.type.shape.push_back(axis.size);
  return EvaluateLater(node, input);
}

absl::StatusOr<std::vector<Tensor>> Interpret(
    const Graph& graph, absl::Span<const Tensor> inputs,
    const std::function<void(ValueId, const Tensor&)>& observe) {
  RETURN_IF_ERROR(CheckInputs(graph, inputs));
  std::vector<int> uses(graph.size());
  for (const Node& node : graph.nodes) {
    for (ValueId input : node.inputs) ++uses[input];
  }
  for (const Port& port : graph.outputs) ++uses[port.value];

  std::vector<Tensor> values(graph.size());
  for (int i = 0; i < inputs.size(); ++i) values[graph.inputs[i].value] = inputs[i];
  for (ValueId value = 0; value < graph.size(); ++value) {
    const Node& node = graph[value];
    std::vector<Tensor> arguments;
    for (ValueId input : node.inputs) {
      arguments.push_back(values[input]);
      if (--uses[input] == 0) values[input] = {};
    }
    if (!node.Is<op::Input>()) values[value] = Evaluate(node, arguments);
    if (observe) observe(value, values[value]);
  }

  std::vector<Tensor> outputs;
  outputs.reserve(graph.outputs.size());
  for (const Port& port : graph.outputs) outputs.push_back(values[port.value]);
  return outputs;
}

}  // namespace ingot
