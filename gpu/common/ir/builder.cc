#include "gpu/common/ir/builder.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/type_check.h"

namespace ingot {
namespace {

bool IsEmpty(const TensorType& type) { return ElementCount(type.shape) == 0; }

}  // namespace

Builder::Builder(std::vector<Origin> origins) {
  if (!origins.empty()) graph_.origins = std::move(origins);
}

void Builder::BeginOrigin(Origin origin) {
  origin_ = static_cast<int>(graph_.origins.size());
  graph_.origins.push_back(std::move(origin));
}

void Builder::ResumeOrigin(int origin) { origin_ = origin; }

ValueId Builder::Fail(const absl::Status& error) {
  if (!status_.ok()) return stand_in_;
  const std::string origin = graph_.origins[origin_].Text();
  status_ = {error.code(), absl::StrCat(origin, origin.empty() ? "" : ": ", error.message())};
  const Tensor zero = Tensor::OfFloats({}, {0});
  stand_in_ = Append(op::Constant{zero}, {}, zero.type());
  return stand_in_;
}

ValueId Builder::Append(op::Any op, std::vector<ValueId> inputs, TensorType type) {
  graph_.nodes.push_back({std::move(op), std::move(inputs), std::move(type), origin_});
  return size() - 1;
}

ValueId Builder::Input(std::string name, TensorType type, Quantization quantization) {
  const ValueId value = Add(op::Input{std::move(type)}, {});
  graph_.inputs.push_back({std::move(name), value, quantization});
  return value;
}

void Builder::Output(std::string name, ValueId value, Quantization quantization) {
  if (value < 0 || value >= size()) Invalid("an output is not a value of this graph");
  graph_.outputs.push_back({std::move(name), value, quantization});
}

ValueId Builder::Add(op::Any op, std::vector<ValueId> inputs) {
  if (!status_.ok()) return stand_in_;
  std::vector<TensorType> types;
  for (ValueId input : inputs) {
    if (input < 0 || input >= size()) return Invalid("an input is not a value of this graph");
    types.push_back(type(input));
  }
  const absl::StatusOr<TensorType> result = ResultType(op, types);
  if (!result.ok()) return Fail(result.status());
  if (IsEmpty(*result) && !std::holds_alternative<op::Input>(op)) {
    return Append(op::Constant{Tensor(*result, {})}, {}, *result);
  }
  if (std::any_of(types.begin(), types.end(), IsEmpty)) {
    return AddWithEmptyInput(std::move(op), std::move(inputs), *result);
  }
  return Append(std::move(op), std::move(inputs), *result);
}

ValueId Builder::AddWithEmptyInput(op::Any op, std::vector<ValueId> inputs,
                                   const TensorType& type) {
  if (std::holds_alternative<op::Concat>(op)) {
    std::erase_if(inputs, [&](ValueId input) { return IsEmpty(node(input).type); });
    return inputs.size() == 1 ? inputs[0] : Append(std::move(op), std::move(inputs), type);
  }
  if (std::holds_alternative<op::Scatter>(op)) return inputs[0];
  if (std::holds_alternative<op::MatMul>(op)) return Filled(type, 0);
  if (const auto* reduce = std::get_if<op::Reduce>(&op)) {
    return Filled(type, op::IdentityOf(reduce->combine, type.scalar));
  }
  if (const auto* view = std::get_if<op::View>(&op); view && view->border == op::Border::kFill) {
    return Filled(type, view->fill);
  }
  return Invalid(absl::StrCat("a ", op::NameOf(op), " reads from a tensor with no elements"));
}

ValueId Builder::Constant(Tensor tensor) { return Add(op::Constant{std::move(tensor)}, {}); }

ValueId Builder::Scalar(ScalarType type, double value) {
  return Constant(Tensor::OfDoubles({type, {}}, {value}));
}

ValueId Builder::Filled(const TensorType& type, double value) {
  return Broadcast(Scalar(type.scalar, value), type.shape);
}

ValueId Builder::WithRank(ValueId value, int rank) {
  Shape sizes = shape(value);
  if (sizes.size() < rank) sizes.insert(sizes.begin(), rank - sizes.size(), 1);
  return Reshape(value, std::move(sizes));
}

ValueId Builder::Map(MapOp op, std::vector<ValueId> inputs) {
  if (inputs.empty() || op <= MapOp::kCast) return Invalid("Map takes an operation and inputs");
  int rank = 0;
  for (ValueId input : inputs) rank = std::max(rank, node(input).type.rank());
  Expression expression;
  Term result{op, GivesBool(op) ? ScalarType::kBool : node(inputs.back()).type.scalar};
  for (int i = 0; i < inputs.size(); ++i) {
    expression.push_back({.type = node(inputs[i]).type.scalar, .operand = i});
    result.arguments.push_back(i);
    inputs[i] = WithRank(inputs[i], rank);
  }
  expression.push_back(std::move(result));
  return Add(op::Map{std::move(expression)}, std::move(inputs));
}

ValueId Builder::Cast(ValueId value, ScalarType type) {
  const ScalarType from = node(value).type.scalar;
  if (from == type) return value;
  return Add(op::Map{{{MapOp::kOperand, from}, {MapOp::kCast, type, {0}}}}, {value});
}

ValueId Builder::Reshape(ValueId value, Shape shape) {
  if (shape == node(value).type.shape) return value;
  const ValueId result = Add(op::Reshape{std::move(shape)}, {value});
  if (const auto* constant = node(value).As<op::Constant>(); constant && status_.ok()) {
    Node& reshaped = graph_.nodes[result];
    reshaped.op = op::Constant{constant->tensor.Reshaped(reshaped.type.shape)};
    reshaped.inputs.clear();
  }
  return result;
}

ValueId Builder::Transpose(ValueId value, const std::vector<int>& order) {
  std::vector<int> identity(node(value).type.rank());
  std::iota(identity.begin(), identity.end(), 0);
  if (order == identity) return value;
  if (!std::is_permutation(order.begin(), order.end(), identity.begin(), identity.end())) {
    return Invalid(absl::StrCat("[", absl::StrJoin(order, ", "), "] is no order of the axes of ",
                                ShapeText(shape(value))));
  }
  return Add(op::TransposingView(shape(value), order), {value});
}

ValueId Builder::Slice(ValueId value, int axis, int64_t start, int64_t size, int64_t step) {
  const Shape sizes = shape(value);
  if (axis < 0 || axis >= sizes.size()) return Invalid("a slice's axis is out of range");
  if (start == 0 && size == sizes[axis] && step == 1) return value;
  op::View view = op::IdentityView(sizes);
  view.start[axis] = start;
  view.axes[axis] = {size, axis, step};
  const ValueId result = Add(view, {value});
  if (status_.ok() && !IsEmpty(node(result).type) && !op::StaysInside(view, sizes)) {
    return Invalid(absl::StrCat("a slice lies outside axis ", axis, " of ", ShapeText(sizes)));
  }
  return result;
}

ValueId Builder::Pad(ValueId value, const Shape& before, const Shape& after, op::Border border,
                     double fill) {
  const Shape sizes = shape(value);
  if (before.size() != sizes.size() || after.size() != sizes.size()) {
    return Invalid(absl::StrCat("the padding does not match the shape ", ShapeText(sizes)));
  }
  if (before == after && before == Shape(sizes.size(), 0)) return value;
  op::View view = op::IdentityView(sizes);
  view.border = border;
  view.fill = fill;
  for (int axis = 0; axis < sizes.size(); ++axis) {
    const auto [least, most] = std::minmax(before[axis], after[axis]);
    if (least < -kMaxElements || most > kMaxElements) return Invalid("the padding is out of range");
    view.start[axis] = -before[axis];
    view.axes[axis].size += before[axis] + after[axis];
  }
  return Add(std::move(view), {value});
}

ValueId Builder::Broadcast(ValueId value, const Shape& shape) {
  const Shape original = node(value).type.shape;
  if (const absl::StatusOr<Shape> both = BroadcastShapes(original, shape);
      !both.ok() || *both != shape) {
    return Invalid(absl::StrCat(ShapeText(original), " does not broadcast to ", ShapeText(shape)));
  }
  value = WithRank(value, static_cast<int>(shape.size()));
  if (!status_.ok() || node(value).type.shape == shape) return value;
  return Add(op::BroadcastingView(node(value).type.shape, shape), {value});
}

absl::StatusOr<Graph> Builder::Finish() && {
  RETURN_IF_ERROR(status_);
  std::vector<bool> needed(size());
  for (const Port& port : graph_.inputs) needed[port.value] = true;
  for (const Port& port : graph_.outputs) needed[port.value] = true;
  for (ValueId value = size() - 1; value >= 0; --value) {
    if (!needed[value]) continue;
    for (ValueId input : node(value).inputs) needed[input] = true;
  }

  std::vector<Node> nodes = std::exchange(graph_.nodes, {});
  std::vector<ValueId> renamed(nodes.size());
  for (ValueId value = 0; value < nodes.size(); ++value) {
    if (!needed[value]) continue;
    for (ValueId& input : nodes[value].inputs) input = renamed[input];
    renamed[value] = size();
    graph_.nodes.push_back(std::move(nodes[value]));
  }
  for (Port& port : graph_.inputs) port.value = renamed[port.value];
  for (Port& port : graph_.outputs) port.value = renamed[port.value];
  return std::move(graph_);
}

}  // namespace ingot
