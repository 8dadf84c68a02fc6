#include "gpu/common/import/tflite/loop_form.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/tflite/file.h"
#include "gpu/common/import/tflite/node.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/import/tflite/tensors.h"
#include "gpu/common/ir/size.h"

namespace ingot::tflite {
namespace {

using lower::Value;
using Code = schema::Builtin;
using Role = LoopForm::Role;

constexpr int kMostConditionParts = 8;

// The argument that a tensor is one more than, or kAbsent.
int PredecessorOf(Dataflow& body, int64_t tensor) {
  const auto terms = body.OperandsOf(tensor, Code::ADD, 2);
  if (!terms || body.IntegersAt((*terms)[1]) != Shape{1}) return kAbsent;
  return body.ConstantAt((*terms)[1])->rank() == 0 ? body.ArgumentOf((*terms)[0]) : kAbsent;
}

// The number that heads a list of coordinates whose others are all `rest`, or kAbsent.
int64_t HeadOf(Dataflow& body, int64_t coordinates, int rank, int64_t rest) {
  if (rank > 1) {
    const auto parts = body.OperandsOf(coordinates, Code::CONCATENATION, 2);
    if (!parts || body.IntegersAt((*parts)[1]) != Shape(rank - 1, rest)) return kAbsent;
    coordinates = (*parts)[0];
  }
  const auto reshaped = body.OperandsOf(coordinates, Code::RESHAPE, 2);
  return reshaped ? (*reshaped)[0] : kAbsent;
}

// The converter writes `list[i] = element` as the concatenation of list[:i], element, list[i + 1:].
std::optional<int64_t> ElementOf(const Node& loop, LoopForm& form, int argument) {
  Dataflow& body = form.body;
  const int64_t list = body.inputs()[argument];
  const int64_t next = body.outputs()[argument];
  const int rank = loop[argument].rank();
  const auto parts = body.OperandsOf(next, Code::CONCATENATION, 3);
  if (!parts || rank == 0 || body.UsesOf(list) != 2 || body.UsesOf(next) != 1 ||
      OptionsOf<schema::ConcatenationOptions>(*body.MakerOf(next, Code::CONCATENATION)).axis() != 0)
    return std::nullopt;
  const auto before = body.OperandsOf((*parts)[0], Code::SLICE, 3);
  const auto after = body.OperandsOf((*parts)[2], Code::SLICE, 3);
  if (!before || !after || (*before)[0] != list || (*after)[0] != list) return std::nullopt;
  const int64_t place = HeadOf(body, (*before)[2], rank, -1);
  const bool replaces_one =
      form.IsTurn(loop, place) &&
      PredecessorOf(body, HeadOf(body, (*after)[1], rank, 0)) == body.ArgumentOf(place) &&
      body.IntegersAt((*before)[1]) == Shape(rank, 0) &&
      body.IntegersAt((*after)[2]) == Shape(rank, -1);
  if (!replaces_one || body.UsesOf((*parts)[0]) != 1 || body.UsesOf((*parts)[2]) != 1)
    return std::nullopt;
  return (*parts)[1];
}

// The turns for which a part of the condition holds, if it is `counter < limit`.
std::optional<Value> TurnsOf(const Node& loop, const LoopForm& form, Dataflow& condition,
                             int64_t part) {
  const auto sides = condition.OperandsOf(part, Code::LESS, 2);
  if (!sides) return std::nullopt;
  const auto with_role = [&](int64_t tensor, Role role) {
    const int argument = condition.ArgumentOf(tensor);
    return argument != kAbsent && form.arguments[argument].role == role ? loop.Optional(argument)
                                                                        : std::nullopt;
  };
  const std::optional<Value> start = with_role((*sides)[0], Role::kCounter);
  std::optional<Value> limit = with_role((*sides)[1], Role::kInvariant);
  if (!limit) limit = condition.ConstantAt((*sides)[1]);
  if (!start || !limit || limit->count() != 1 || limit->scalar() != start->scalar())
    return std::nullopt;
  return (Max(*limit, *start) - *start).Reshape({});
}

void CountTurns(const Node& loop, Dataflow& condition, LoopForm& form) {
  form.is_counted = true;
  std::vector<int64_t> parts = condition.outputs();
  for (int i = 0; i < parts.size(); ++i) {
    const auto both = condition.OperandsOf(parts[i], Code::LOGICAL_AND, 2);
    if (both && parts.size() < kMostConditionParts) {
      parts.insert(parts.end(), both->begin(), both->end());
    } else if (const std::optional<Value> turns = TurnsOf(loop, form, condition, parts[i])) {
      if (form.most_turns && form.most_turns->scalar() != turns->scalar()) {
        form.is_counted = false;
      } else {
        form.most_turns = form.most_turns ? Min(*form.most_turns, *turns) : *turns;
      }
    } else {
      form.is_counted = false;
    }
  }
}

}  // namespace

Dataflow::Dataflow(Node* caller, const schema::Subgraph* subgraph)
    : caller_(*caller),
      subgraph_(*subgraph),
      inputs_(ToVector(subgraph->inputs())),
      outputs_(ToVector(subgraph->outputs())) {
  for (int i = 0; i < inputs_.size(); ++i) arguments_[inputs_[i]] = i;
  for (const int64_t output : outputs_) ++uses_[output];
  for (const schema::Operator* op : ToVector(subgraph->operators())) {
    caller->graph().CountStep(BytesOfLists(*op));
    for (const int64_t input : ToVector(op->inputs())) ++uses_[input];
    for (const int64_t output : ToVector(op->outputs())) makers_[output] = op;
  }
}

int Dataflow::ArgumentOf(int64_t tensor) const {
  const auto found = arguments_.find(tensor);
  return found == arguments_.end() || makers_.contains(tensor) ? kAbsent : found->second;
}

int Dataflow::UsesOf(int64_t tensor) const {
  const auto found = uses_.find(tensor);
  return found == uses_.end() ? 0 : found->second;
}

const schema::Operator* Dataflow::MakerOf(int64_t tensor, Code code) const {
  const auto found = makers_.find(tensor);
  const bool matches =
      found != makers_.end() && caller_.context().file.CodeOf(*found->second) == code;
  return matches ? found->second : nullptr;
}

schema::Activation Dataflow::ActivationOf(int64_t tensor) const {
  const auto found = makers_.find(tensor);
  if (found == makers_.end()) return schema::Activation::NONE;
  // All but one of these are the default.
  const schema::Operator& op = *found->second;
  return std::max({OptionsOf<schema::AddOptions>(op).activation(),
                   OptionsOf<schema::SubOptions>(op).activation(),
                   OptionsOf<schema::MulOptions>(op).activation(),
                   OptionsOf<schema::ConcatenationOptions>(op).activation(),
                   OptionsOf<schema::FullyConnectedOptions>(op).activation()});
}

std::optional<Dataflow::Tensors> Dataflow::OperandsOf(int64_t tensor, Code code, int count) const {
  const schema::Operator* op = MakerOf(tensor, code);
  if (op == nullptr || ActivationOf(tensor) != schema::Activation::NONE) return std::nullopt;
  Tensors operands = ToVector(op->inputs());
  if (operands.size() != count || std::ranges::count(operands, kAbsent) > 0) return std::nullopt;
  return operands;
}

std::optional<Value> Dataflow::ConstantAt(int64_t tensor) {
  if (const auto stored = OperandsOf(tensor, Code::DEQUANTIZE, 1)) tensor = (*stored)[0];
  if (tensor == kAbsent || makers_.contains(tensor) || arguments_.contains(tensor))
    return std::nullopt;
  if (!constants_.contains(tensor)) constants_.emplace(tensor, caller_.Load(subgraph_, tensor));
  return constants_.at(tensor);
}

std::vector<int64_t> Dataflow::IntegersAt(int64_t tensor) {
  const std::optional<Value> constant = ConstantAt(tensor);
  if (!constant || IsFloat(constant->scalar()) || constant->count().max() > kMaxRank) return {};
  return constant->Ints();
}

bool LoopForm::IsTurn(const Node& loop, int64_t tensor) const {
  const int argument = body.ArgumentOf(tensor);
  return argument != kAbsent && arguments[argument].role == Role::kCounter &&
         loop[argument].IsConstant() && loop[argument].Int() == 0;
}

std::optional<Value> LoopForm::InvariantAt(const Node& loop, int64_t tensor) {
  const int argument = body.ArgumentOf(tensor);
  if (argument == kAbsent) return body.ConstantAt(tensor);
  return arguments[argument].role == Role::kInvariant ? loop.Optional(argument) : std::nullopt;
}

std::optional<LoopForm> ReadLoopForm(Node& loop) {
  const auto& options = loop.Options<schema::WhileOptions>();
  const auto* subgraphs = loop.context().file.model().subgraphs();
  const schema::Subgraph* test = Find(subgraphs, options.condition_subgraph());
  const schema::Subgraph* step = Find(subgraphs, options.body_subgraph());
  if (!loop.Require(test && step, "a subgraph is missing")) return std::nullopt;
  Dataflow condition(&loop, test);
  LoopForm form = {.body = Dataflow(&loop, step)};
  Dataflow& body = form.body;
  const std::vector<Value> starts = loop.Inputs();
  if (!loop.Require(condition.inputs().size() == starts.size() && condition.outputs().size() == 1 &&
                        body.inputs().size() == starts.size() &&
                        body.outputs().size() == starts.size(),
                    "the subgraphs take or give other values than the loop has")) {
    return std::nullopt;
  }
  for (int i = 0; i < starts.size(); ++i) {
    const bool is_number = starts[i].count() == 1 && !IsFloat(starts[i].scalar()) &&
                           SizeOf(starts[i].scalar()) >= sizeof(int32_t);
    Role& role = form.arguments.emplace_back().role;
    if (body.ArgumentOf(body.outputs()[i]) == i) role = Role::kInvariant;
    if (is_number && PredecessorOf(body, body.outputs()[i]) == i) role = Role::kCounter;
  }
  CountTurns(loop, condition, form);
  for (int i = 0; i < starts.size(); ++i) {
    if (!form.most_turns || condition.UsesOf(condition.inputs()[i]) > 0) continue;
    if (const std::optional<int64_t> element = ElementOf(loop, form, i))
      form.arguments[i] = {.role = Role::kList, .element = *element};
  }
  return form;
}

Value Overwritten(Value list, Value elements) {
  if (!list.graph().RequireAtMost(elements.size(0), list.size(0), "a loop writes beyond its list"))
    return list;
  const Size left = list.size(0) - elements.size(0);
  return left == 0 ? elements : lower::Concat({elements, list.Slice(0, elements.size(0), left)}, 0);
}

}  // namespace ingot::tflite
