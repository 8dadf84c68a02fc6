#include "gpu/common/ir/builder.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <set>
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

bool IsEmpty(const ValueType& type) { return ElementCount(type.shape) == 0; }

// A store is needed only if a load of its variable is.
std::vector<bool> NeededValues(const Graph& graph) {
  std::vector<ValueId> pending;
  for (const Port& port : graph.inputs) pending.push_back(port.value);
  for (const Port& port : graph.outputs) pending.push_back(port.value);
  std::map<ValueId, int> loads;
  std::map<int, std::vector<ValueId>> stores;
  for (const Statement& statement : graph.statements) {
    if (statement.kind == Statement::Kind::kLoad) loads[statement.value] = statement.target;
    if (statement.kind == Statement::Kind::kStore)
      stores[statement.target].push_back(statement.value);
    if (statement.kind == Statement::Kind::kRead) pending.push_back(statement.value);
  }
  std::vector<bool> needed(graph.size());
  while (!pending.empty()) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (needed[value]) continue;
    needed[value] = true;
    const std::vector<ValueId>& sources =
        loads.contains(value) ? stores[loads[value]] : graph[value].inputs;
    pending.insert(pending.end(), sources.begin(), sources.end());
  }
  return needed;
}

void DropUnneeded(std::vector<Statement>& statements, const std::vector<bool>& needed) {
  using Kind = Statement::Kind;
  std::set<int> loaded;
  for (const Statement& statement : statements) {
    if (statement.kind == Kind::kLoad && needed[statement.value]) loaded.insert(statement.target);
  }
  std::erase_if(statements, [&](const Statement& statement) {
    return (statement.kind == Kind::kLoad && !needed[statement.value]) ||
           (statement.kind == Kind::kStore && !loaded.contains(statement.target)) ||
           (statement.kind == Kind::kAssign && statement.symbols.empty());
  });
}

}  // namespace

Builder Builder::Like(const Graph& graph) {
  Builder builder;
  builder.graph_ = {.origins = graph.origins,
                    .states = graph.states,
                    .symbols = graph.symbols,
                    .conditions = graph.conditions,
                    .sample = graph.sample};
  return builder;
}

Size Builder::NewSymbol(std::string name, int64_t min, int64_t max) {
  if (min == max) return min;
  graph_.symbols.push_back({.id = static_cast<int>(graph_.symbols.size()),
                            .name = std::move(name),
                            .min = min,
                            .max = max});
  graph_.sample.push_back(max);
  return Size::Of(graph_.symbols.back());
}

Symbol Builder::NewComputedSymbol(int64_t min, int64_t max, absl::string_view rule) {
  const Origin& origin = graph_.origins[origin_];
  const int id = static_cast<int>(graph_.symbols.size());
  graph_.symbols.push_back({.id = id,
                            .name = absl::StrCat(origin.kind, "#", id),
                            .min = min,
                            .max = std::max(max, min + 1),
                            .rule = absl::StrCat(origin.Text(), ": ", rule)});
  graph_.sample.push_back(graph_.symbols.back().max);
  return graph_.symbols.back();
}

bool Builder::Adopt(const Conditions& conditions, bool can_hold, absl::string_view problem) {
  if (!can_hold) Invalid(problem);
  if (conditions.all().empty()) return status_.ok();
  Conditions named;
  named.Append(conditions, graph_.origins[origin_].Text());
  for (const Condition& condition : named.all()) {
    const auto implies_it = [&](const Conditions& known) { return known.Implies(condition); };
    // What can be checked before a run starts, is.
    if (graph_.statements.empty() ||
        (checks_.size() == 1 && !IsComputed(condition.left) && !IsComputed(condition.right))) {
      graph_.conditions.Add(condition);
    } else if (!implies_it(graph_.conditions) && std::ranges::none_of(checks_, implies_it)) {
      AddStatement({.kind = Statement::Kind::kCheck, .conditions = {condition}});
    }
  }
  return status_.ok();
}

int Builder::AddStatement(Statement statement) {
  using Kind = Statement::Kind;
  if (statement.kind == Kind::kElse || statement.kind == Kind::kEnd) checks_.pop_back();
  if (statement.kind == Kind::kIf || statement.kind == Kind::kElse || statement.kind == Kind::kLoop)
    checks_.emplace_back();
  for (const Condition& condition : statement.conditions) checks_.back().Add(condition);
  statement.position = size();
  graph_.statements.push_back(std::move(statement));
  return static_cast<int>(graph_.statements.size()) - 1;
}

ValueId Builder::Load(int variable, ValueType type) {
  const ValueId value = Add(op::Input{std::move(type)}, {});
  if (status_.ok())
    AddStatement({.kind = Statement::Kind::kLoad, .target = variable, .value = value});
  return value;
}

Builder::Mark Builder::mark() const {
  return {.nodes = size(),
          .statements = static_cast<int>(graph_.statements.size()),
          .symbols = static_cast<int>(graph_.symbols.size()),
          .origin = origin_,
          .conditions = static_cast<int>(graph_.conditions.all().size()),
          .depth = static_cast<int>(checks_.size()),
          .checks = static_cast<int>(checks_.back().all().size())};
}

void Builder::Rewind(const Mark& mark) {
  graph_.statements.resize(mark.statements);
  graph_.symbols.resize(mark.symbols);
  graph_.sample.resize(mark.symbols);
  graph_.conditions.KeepFirst(mark.conditions);
  checks_.resize(mark.depth);
  checks_.back().KeepFirst(mark.checks);
  origin_ = mark.origin;
  ClearError();
}

bool Builder::RequireEqual(const Size& a, const Size& b, absl::string_view problem) {
  Conditions conditions;
  return Adopt(conditions, conditions.RequireEqual(a, b, problem), problem);
}

bool Builder::RequireAtMost(const Size& a, const Size& b, absl::string_view problem) {
  Conditions conditions;
  return Adopt(conditions, conditions.RequireAtMost(a, b, problem), problem);
}

Sizes Builder::BroadcastShapes(const Sizes& a, const Sizes& b) {
  Conditions conditions;
  const absl::StatusOr<Sizes> both = ingot::BroadcastShapes(a, b, conditions);
  Adopt(conditions, both.ok(), both.status().message());
  return both.value_or(a);
}

ValueId Builder::Matched(ValueId value, const Sizes& shape, bool may_broadcast) {
  const Sizes own = node(value).type.shape;
  if (own.size() != shape.size()) return value;
  op::View view = op::IdentityView(own);
  bool differs = false;
  for (int axis = 0; axis < own.size(); ++axis) {
    if (own[axis] == shape[axis] || (may_broadcast && (own[axis] == 1 || shape[axis] == 1)))
      continue;
    // What can never match is left for the type check, whose message shows the shapes.
    Conditions conditions;
    if (!conditions.RequireEqual(shape[axis], own[axis], "the shapes do not match")) continue;
    Adopt(conditions, true, "");
    view.axes[axis].size = shape[axis];
    differs = true;
  }
  return differs ? Add(std::move(view), {value}) : value;
}

void Builder::MatchInputs(const op::Any& op, std::vector<ValueId>& inputs) {
  if (inputs.empty()) return;
  const int rank = node(inputs[0]).type.rank();
  const auto has_rank = [&](ValueId input) { return node(input).type.rank() == rank; };
  // Matches all axes but some. Of each axis's sizes, a fixed one wins.
  const auto match_all_but = [&](int first, int end, bool may_broadcast) {
    Sizes common = shape(inputs[0]);
    for (const ValueId input : inputs) {
      for (int axis = 0; axis < rank; ++axis) {
        const Size& size = node(input).type.shape[axis];
        if (may_broadcast && size == 1) continue;
        if ((may_broadcast && common[axis] == 1) || (size.is_fixed() && !common[axis].is_fixed()))
          common[axis] = size;
      }
    }
    for (ValueId& input : inputs) {
      for (int axis = std::max(first, 0); axis < std::min(end, rank); ++axis)
        common[axis] = node(input).type.shape[axis];
      input = Matched(input, common, may_broadcast);
    }
  };
  const auto match_axis = [&](int input, int axis, const Size& size) {
    Sizes wanted = shape(inputs[input]);
    if (axis < 0 || axis >= wanted.size()) return;
    wanted[axis] = size;
    inputs[input] = Matched(inputs[input], wanted, false);
  };
  const auto match_channels = [&](const auto& conv) {
    if (inputs.size() < 2 || !has_rank(inputs[1]) || conv.channel_axis < 0 ||
        conv.channel_axis >= rank)
      return;
    match_axis(0, conv.channel_axis, shape(inputs[1])[conv.channel_axis] * conv.groups);
  };
  if (const auto* conv = std::get_if<op::Conv>(&op)) return match_channels(*conv);
  if (const auto* conv = std::get_if<op::ConvTranspose>(&op)) return match_channels(*conv);
  if (const auto* layer = std::get_if<op::Recurrent>(&op); layer != nullptr && rank > 1) {
    for (int i = op::Recurrent::kStart; i < layer->terms_input() && i < inputs.size(); ++i)
      match_axis(i, 1, shape(inputs[0])[1]);
  }
  if (!std::all_of(inputs.begin(), inputs.end(), has_rank)) return;
  if (std::holds_alternative<op::Map>(op)) return match_all_but(0, 0, true);
  if (const auto* concat = std::get_if<op::Concat>(&op))
    return match_all_but(concat->axis, concat->axis + 1, false);
  if (const auto* gather = std::get_if<op::Gather>(&op))
    return match_all_but(gather->axis, gather->axis + 1, true);
  if (const auto* scatter = std::get_if<op::Scatter>(&op);
      scatter != nullptr && inputs.size() == 3) {
    match_all_but(scatter->axis, scatter->axis + 1, true);
    inputs[1] = Matched(inputs[1], shape(inputs[2]), true);
  }
  if (std::holds_alternative<op::MatMul>(op) && inputs.size() == 2 && rank >= 2) {
    match_all_but(rank - 2, rank, true);
    const Size right_depth = shape(inputs[1])[rank - 2];
    if (right_depth.is_fixed()) return match_axis(0, rank - 1, right_depth);
    match_axis(1, rank - 2, shape(inputs[0])[rank - 1]);
  }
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

ValueId Builder::Append(op::Any op, std::vector<ValueId> inputs, ValueType type) {
  graph_.nodes.push_back({.op = std::move(op),
                          .inputs = std::move(inputs),
                          .type = std::move(type),
                          .origin = origin_});
  return size() - 1;
}

ValueId Builder::Input(std::string name, ValueType type, Quantization quantization) {
  const ValueId value = Add(op::Input{std::move(type)}, {});
  graph_.inputs.push_back({.name = std::move(name), .value = value, .quantization = quantization});
  return value;
}

void Builder::Output(std::string name, ValueId value, Quantization quantization) {
  if (value < 0 || value >= size()) Invalid("an output is not a value of this graph");
  graph_.outputs.push_back({.name = std::move(name), .value = value, .quantization = quantization});
}

ValueId Builder::Add(op::Any op, std::vector<ValueId> inputs) {
  if (!status_.ok()) return stand_in_;
  for (ValueId input : inputs) {
    if (input < 0 || input >= size()) return Invalid("an input is not a value of this graph");
  }
  if (!graph_.symbols.empty()) MatchInputs(op, inputs);
  std::vector<ValueType> types;
  types.reserve(inputs.size());
  for (ValueId input : inputs) types.push_back(type(input));
  Conditions conditions;
  const absl::StatusOr<ValueType> result = ResultType(op, types, conditions);
  if (!result.ok()) return Fail(result.status());
  if (!Adopt(conditions, true, "")) return stand_in_;
  if (IsEmpty(*result) && !std::holds_alternative<op::Input>(op)) {
    if (result->shape.is_fixed())
      return Append(op::Constant{Tensor(result->value(), {})}, {}, *result);
    // A constant has fixed sizes, so these stand in a Reshape, which computes nothing.
    const ValueId nothing = Constant(Tensor({.scalar = result->scalar, .shape = {0}}, {}));
    return Append(op::Reshape{result->shape}, {nothing}, *result);
  }
  if (std::any_of(types.begin(), types.end(), IsEmpty)) {
    return AddWithEmptyInput(std::move(op), std::move(inputs), *result);
  }
  return Append(std::move(op), std::move(inputs), *result);
}

ValueId Builder::AddWithEmptyInput(op::Any op, std::vector<ValueId> inputs, const ValueType& type) {
  if (std::holds_alternative<op::Concat>(op)) {
    std::erase_if(inputs, [&](ValueId input) { return IsEmpty(node(input).type); });
    return inputs.size() == 1 ? inputs[0] : Append(std::move(op), std::move(inputs), type);
  }
  if (std::holds_alternative<op::Scatter>(op)) return inputs[0];
  if (std::holds_alternative<op::Recurrent>(op)) return inputs[op::Recurrent::kStart];
  if (std::holds_alternative<op::MatMul>(op) || std::holds_alternative<op::RoiAlign>(op))
    return Filled(type, 0);
  if (std::holds_alternative<op::Suppress>(op)) return Filled(type, -1);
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
  return Constant(Tensor::OfDoubles({.scalar = type, .shape = {}}, {value}));
}

ValueId Builder::SizeValue(const Size& size) {
  if (size.is_fixed()) return Scalar(ScalarType::kInt32, static_cast<double>(size.value()));
  return Reshape(Add(op::Range{.start = size}, {}), {});
}

ValueId Builder::Filled(const ValueType& type, double value) {
  return Broadcast(Scalar(type.scalar, value), type.shape);
}

ValueId Builder::WithRank(ValueId value, int rank) {
  Sizes sizes = shape(value);
  if (sizes.size() < rank) sizes.insert(sizes.begin(), rank - sizes.size(), 1);
  return Reshape(value, std::move(sizes));
}

ValueId Builder::Map(MapOp op, std::vector<ValueId> inputs) {
  if (inputs.empty() || op <= MapOp::kCast) return Invalid("Map takes an operation and inputs");
  int rank = 0;
  for (ValueId input : inputs) rank = std::max(rank, node(input).type.rank());
  Expression expression;
  Term result{.op = op,
              .type = GivesBool(op) ? ScalarType::kBool : node(inputs.back()).type.scalar};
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
  return Add(op::Map{{{.op = MapOp::kOperand, .type = from},
                      {.op = MapOp::kCast, .type = type, .arguments = {0}}}},
             {value});
}

ValueId Builder::Reshape(ValueId value, Sizes shape) {
  if (shape == node(value).type.shape) return value;
  const ValueId result = Add(op::Reshape{std::move(shape)}, {value});
  if (const auto* constant = node(value).As<op::Constant>();
      constant && status_.ok() && node(result).type.shape.is_fixed()) {
    Node& reshaped = graph_.nodes[result];
    reshaped.op = op::Constant{constant->tensor.Reshaped(reshaped.type.shape.value())};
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

ValueId Builder::Slice(ValueId value, int axis, const Size& start, const Size& size, int64_t step) {
  const Sizes sizes = shape(value);
  if (axis < 0 || axis >= sizes.size()) return Invalid("a slice's axis is out of range");
  if (start == 0 && size == sizes[axis] && step == 1) return value;
  op::View view = op::IdentityView(sizes);
  view.start[axis] = start;
  view.axes[axis] = {.size = size, .source = axis, .step = step};
  const ValueId result = Add(view, {value});
  if (!status_.ok() || IsEmpty(node(result).type) || op::StaysInside(view, sizes)) return result;
  // An empty slice may start anywhere.
  const Size any = Size::Min(size, 1);
  const auto [lowest, highest] = op::ReadRange(view, axis);
  const std::string problem =
      absl::StrCat("a slice lies outside axis ", axis, " of ", ShapeText(sizes));
  const bool is_inside = RequireAtMost(0, lowest * any, problem) &&
                         RequireAtMost((highest + 1) * any, sizes[axis], problem);
  return is_inside ? result : stand_in_;
}

ValueId Builder::Pad(ValueId value, const Sizes& before, const Sizes& after, op::Border border,
                     double fill) {
  const Sizes sizes = shape(value);
  if (before.size() != sizes.size() || after.size() != sizes.size()) {
    return Invalid(absl::StrCat("the padding does not match the shape ", ShapeText(sizes)));
  }
  if (before == after && before == Sizes(sizes.size(), 0)) return value;
  op::View view = op::IdentityView(sizes);
  view.border = border;
  view.fill = fill;
  for (int axis = 0; axis < sizes.size(); ++axis) {
    const int64_t least = std::min(before[axis].min(), after[axis].min());
    const int64_t most = std::max(before[axis].max(), after[axis].max());
    if (least < -kMaxElements || most > kMaxElements) return Invalid("the padding is out of range");
    view.start[axis] = -before[axis];
    view.axes[axis].size += before[axis] + after[axis];
  }
  return Add(std::move(view), {value});
}

ValueId Builder::Broadcast(ValueId value, const Sizes& shape) {
  const Sizes original = node(value).type.shape;
  if (const absl::Status valid = CheckShape(shape); !valid.ok()) return Fail(valid);
  value = Matched(WithRank(value, static_cast<int>(shape.size())), shape, true);
  const Sizes own = node(value).type.shape;
  if (!status_.ok() || own == shape) return value;
  if (!std::equal(own.begin(), own.end(), shape.begin(), shape.end(),
                  [](const Size& from, const Size& to) { return from == 1 || from == to; })) {
    return Invalid(absl::StrCat(ShapeText(original), " does not broadcast to ", ShapeText(shape)));
  }
  return Add(op::BroadcastingView(own, shape), {value});
}

absl::StatusOr<Graph> Builder::Finish() && {
  RETURN_IF_ERROR(status_);
  const std::vector<bool> needed = NeededValues(graph_);
  DropUnneeded(graph_.statements, needed);

  std::vector<Node> nodes = std::exchange(graph_.nodes, {});
  std::vector<ValueId> renamed;
  for (ValueId value = 0; value < nodes.size(); ++value) {
    renamed.push_back(size());
    if (!needed[value]) continue;
    for (ValueId& input : nodes[value].inputs) input = renamed[input];
    graph_.nodes.push_back(std::move(nodes[value]));
  }
  renamed.push_back(size());
  for (Statement& statement : graph_.statements) {
    statement.position = renamed[statement.position];
    if (statement.value >= 0) statement.value = renamed[statement.value];
  }
  for (Port& port : graph_.inputs) port.value = renamed[port.value];
  for (Port& port : graph_.outputs) port.value = renamed[port.value];
  return std::move(graph_);
}

}  // namespace ingot
