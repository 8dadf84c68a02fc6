#include "gpu/common/ir/interpreter.h"

#include <algorithm>
#include <functional>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/reference.h"
#include "gpu/common/ir/symbols.h"
#include "gpu/common/ir/tensor.h"

namespace ingot {
namespace {

absl::StatusOr<SymbolValues> CheckInputs(const Graph& graph, absl::Span<const Tensor> inputs) {
  std::vector<Shape> shapes;
  for (int i = 0; i < inputs.size(); ++i) {
    const TensorType& given = inputs[i].type();
    shapes.push_back(given.shape);
    if (i >= graph.inputs.size()) continue;
    const ValueType& wanted = graph[graph.inputs[i].value].type;
    if (given.scalar != wanted.scalar || inputs[i].bytes().size() != given.bytes() ||
        (wanted.shape.is_fixed() && wanted != given)) {
      return absl::InvalidArgumentError(
          absl::StrCat("input \"", graph.inputs[i].name, "\" must be ", NameOf(wanted.scalar), " ",
                       ShapeText(wanted.shape), ", not ", NameOf(given.scalar), " ",
                       ShapeText(given.shape), " in ", inputs[i].bytes().size(), " bytes"));
    }
  }
  return BindSymbols(graph, shapes);
}

Tensor Counted(const op::Range& range) {
  std::vector<int32_t> values(range.count.value());
  for (int64_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<int32_t>(range.start.value() + i * range.step);
  return Tensor::OfInts({range.count.value()}, std::move(values));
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
          return inputs[0].Reshaped(op.shape.value());
        } else if constexpr (std::is_same_v<Op, op::Range>) {
          return Counted(op);
        } else {
          return reference::Run(op, inputs, node.type.value());
        }
      },
      node.op);
}

absl::StatusOr<Tensor> EvaluateInRun(const Node& symbolic, const SymbolValues& sizes,
                                     absl::Span<const Tensor> inputs) {
  const Node node = WithFixedSizes(symbolic, sizes);
  const auto is_empty = [](const Tensor& tensor) { return tensor.size() == 0; };
  if (ElementCount(node.type.shape) == 0) return Tensor(node.type.value(), {});
  if (std::none_of(inputs.begin(), inputs.end(), is_empty)) return Evaluate(node, inputs);
  // A Builder knows what each primitive makes of an empty input.
  Builder builder;
  std::vector<ValueId> constants;
  for (const Tensor& input : inputs) constants.push_back(builder.Constant(input));
  builder.Output("", builder.Add(node.op, constants));
  ASSIGN_OR_RETURN(const Graph graph, std::move(builder).Finish());
  ASSIGN_OR_RETURN(const std::vector<Tensor> outputs, Interpret(graph, {}));
  return outputs[0];
}

Tensor EvaluateLater(const Node& node, const Tensor& input) {
  return input.Derived(node.type.value(),
                       [node](const Tensor& x) { return Evaluate(node, {x}).bytes(); });
}

Tensor ViewLater(const op::View& view, const Tensor& input) {
  Node node = {.op = view, .type = ValueType(input.type().scalar, {})};
  for (const op::View::Axis& axis : view.axes) node.type.shape.push_back(axis.size);
  return EvaluateLater(node, input);
}

absl::StatusOr<std::vector<Tensor>> Interpret(
    const Graph& graph, absl::Span<const Tensor> inputs,
    const std::function<void(ValueId, const Tensor&)>& observe) {
  ASSIGN_OR_RETURN(const SymbolValues sizes, CheckInputs(graph, inputs));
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
    if (!node.Is<op::Input>()) {
      ASSIGN_OR_RETURN(values[value], EvaluateInRun(node, sizes, arguments));
    }
    if (observe) observe(value, values[value]);
  }

  std::vector<Tensor> outputs;
  outputs.reserve(graph.outputs.size());
  for (const Port& port : graph.outputs) outputs.push_back(values[port.value]);
  return outputs;
}

}  // namespace ingot
