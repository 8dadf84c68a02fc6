#include "gpu/common/ir/interpreter.h"

#include <algorithm>
#include <map>
#include <optional>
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
#include "gpu/common/ir/statement.h"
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

// One run of a graph.
class Run {
 public:
  Run(const Graph& graph, SymbolValues sizes, const Observer& observe)
      : graph_(graph),
        observe_(observe),
        sizes_(std::move(sizes)),
        values_(graph.size()),
        uses_(graph.size()) {
    for (const Node& node : graph.nodes) {
      for (ValueId input : node.inputs) ++uses_[input];
    }
    for (const Port& port : graph.outputs) ++uses_[port.value];
  }

  absl::StatusOr<std::vector<Tensor>> Outputs(absl::Span<const Tensor> inputs) && {
    for (int i = 0; i < inputs.size(); ++i) values_[graph_.inputs[i].value] = inputs[i];
    const std::vector<Statement>& statements = graph_.statements;
    const std::vector<int> targets = JumpTargets(statements);
    for (int next = 0;;) {
      const bool is_last = next == statements.size();
      const ValueId end = is_last ? graph_.size() : statements[next].position;
      for (ValueId value = next == 0 ? 0 : statements[next - 1].position; value < end; ++value)
        RETURN_IF_ERROR(Compute(value));
      if (is_last) break;
      const Statement& statement = statements[next];
      RETURN_IF_ERROR(Execute(statement));
      const bool stays = !statement.sizes.empty() && statement.sizes[0].At(sizes_) > 0;
      next = targets[next] < 0 || stays ? next + 1 : targets[next];
    }
    std::vector<Tensor> outputs;
    for (const Port& port : graph_.outputs) {
      ASSIGN_OR_RETURN(outputs.emplace_back(), Get(port.value));
    }
    return outputs;
  }

 private:
  // A constant may lie in a branch that was not taken.
  absl::StatusOr<Tensor> Get(ValueId value) {
    if (!values_[value]) RETURN_IF_ERROR(Compute(value));
    return *values_[value];
  }

  absl::Status Compute(ValueId value) {
    const Node& node = graph_[value];
    std::vector<Tensor> arguments;
    for (ValueId input : node.inputs) {
      ASSIGN_OR_RETURN(arguments.emplace_back(), Get(input));
      if (graph_.statements.empty() && --uses_[input] == 0) values_[input].reset();
    }
    if (!node.Is<op::Input>()) {
      ASSIGN_OR_RETURN(values_[value], EvaluateInRun(node, sizes_, arguments));
    } else if (std::ranges::count(graph_.inputs, value, &Port::value) == 0) {
      return absl::OkStatus();  // A load follows.
    }
    if (observe_) observe_(value, *values_[value]);
    return absl::OkStatus();
  }

  absl::Status Assign(const std::vector<int>& symbols, const std::vector<int64_t>& numbers) {
    for (int i = 0; i < symbols.size(); ++i) {
      const Symbol& symbol = graph_.symbols[symbols[i]];
      if (numbers[i] < symbol.min || numbers[i] > symbol.max)
        return absl::InvalidArgumentError(symbol.rule);
      sizes_[symbol.id] = numbers[i];
    }
    return absl::OkStatus();
  }

  absl::Status Execute(const Statement& statement) {
    using Kind = Statement::Kind;
    if (statement.kind == Kind::kLoad) {
      const TensorType type = graph_[statement.value].type.At(sizes_);
      values_[statement.value] =
          type.bytes() == 0 ? Tensor(type, {}) : variables_[statement.target].Reshaped(type.shape);
      if (observe_) observe_(statement.value, *values_[statement.value]);
    } else if (statement.kind == Kind::kStore) {
      ASSIGN_OR_RETURN(variables_[statement.target], Get(statement.value));
    } else if (statement.kind == Kind::kRead) {
      ASSIGN_OR_RETURN(const Tensor numbers, Get(statement.value));
      return Assign(statement.symbols, numbers.ToInts());
    } else if (statement.kind == Kind::kAssign) {
      return Assign(statement.symbols,
                    Sizes(statement.sizes.begin(), statement.sizes.end()).At(sizes_));
    }
    for (const Condition& condition : statement.conditions) {
      if (!condition.HoldsAt(sizes_)) return absl::InvalidArgumentError(condition.rule);
    }
    return absl::OkStatus();
  }

  const Graph& graph_;
  const Observer& observe_;
  SymbolValues sizes_;
  std::vector<std::optional<Tensor>> values_;
  std::vector<int> uses_;
  std::map<int, Tensor> variables_;
};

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

Tensor EvaluateLater(const Node& node, std::vector<Tensor> inputs) {
  const auto make = [node](absl::Span<const Tensor> all) { return Evaluate(node, all).bytes(); };
  if (inputs.size() > 1) return Tensor::Derived(std::move(inputs), node.type.value(), make);
  return inputs[0].Derived(node.type.value(), [make](const Tensor& x) { return make({x}); });
}

Tensor ViewLater(const op::View& view, const Tensor& input) {
  Node node = {.op = view, .type = ValueType(input.type().scalar, {})};
  for (const op::View::Axis& axis : view.axes) node.type.shape.push_back(axis.size);
  return EvaluateLater(node, {input});
}

absl::StatusOr<std::vector<Tensor>> Interpret(const Graph& graph, absl::Span<const Tensor> inputs,
                                              const Observer& observe) {
  ASSIGN_OR_RETURN(SymbolValues sizes, CheckInputs(graph, inputs));
  return Run(graph, std::move(sizes), observe).Outputs(inputs);
}

}  // namespace ingot
