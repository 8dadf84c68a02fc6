#include "gpu/common/import/lower/recurrent.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"

namespace ingot::lower {
namespace {

using Settings = op::Recurrent;
using Values = std::vector<Value>;

// Applies the activation to a stand-in, and joins the nodes that this makes.
Expression Traced(Lowering& graph, const Activation& activation) {
  if (!activation) return {};
  Lowering own({});
  activation(own.Input({.name = "x", .type = {ScalarType::kFloat32, {}}}));
  if (!own.ok()) graph.Fail(own.builder().status());
  // One term for each node, as each Map is one operation on its inputs.
  Expression terms;
  for (const Node& node : own.builder().graph().nodes) {
    Term& term = terms.emplace_back(Term{.type = node.type.scalar, .arguments = node.inputs});
    if (const auto* map = node.As<op::Map>()) term.op = map->expression.back().op;
    if (const auto* constant = node.As<op::Constant>()) {
      term.op = MapOp::kLiteral;
      term.literal = constant->tensor.DoubleAt(0);
    }
  }
  return terms;
}

Settings SettingsOf(const RecurrentLayer& layer, int direction) {
  Lowering& graph = layer.weights.graph();
  Settings settings = layer.settings;
  settings.gate = Traced(graph, layer.activations[direction].gate);
  settings.candidate = Traced(graph, layer.activations[direction].candidate);
  settings.output = Traced(graph, layer.activations[direction].output);
  settings.has_lengths = layer.lengths.has_value();
  settings.projects = layer.projection.has_value();
  return settings;
}

bool HaveSameActivations(const Settings& a, const Settings& b) {
  const auto is_same = [](const Term& x, const Term& y) {
    return x.op == y.op && x.arguments == y.arguments && x.literal == y.literal;
  };
  return std::ranges::equal(a.gate, b.gate, is_same) &&
         std::ranges::equal(a.candidate, b.candidate, is_same) &&
         std::ranges::equal(a.output, b.output, is_same);
}

Values RunEachDirection(const RecurrentLayer& both, Value x) {
  std::vector<Values> results;
  for (const int direction : {0, 1}) {
    RecurrentLayer layer = both;
    layer.settings.direction =
        direction == 0 ? Settings::Direction::kForward : Settings::Direction::kBackward;
    layer.activations = {both.activations[direction]};
    for (Value* value : {&layer.input_weights, &layer.weights})
      *value = value->Slice(0, direction, 1);
    for (std::optional<Value>* value : {&layer.bias, &layer.terms, &layer.projection}) {
      if (*value) *value = (*value)->Slice(0, direction, 1);
    }
    for (std::optional<Value>* value : {&layer.output, &layer.memory}) {
      if (*value) *value = (*value)->Slice(1, direction, 1);
    }
    results.push_back(RunRecurrent(layer, x));
  }
  for (size_t i = 0; i < results[0].size(); ++i)
    results[0][i] = Concat({results[0][i], results[1][i]}, -2);
  return results[0];
}

// One step in one direction is plain primitives, which fuse and chain with the rest of a streaming
// model, and spread over the whole device. All values here are [B, width].
class Step {
 public:
  Step(const RecurrentLayer& layer, Value sums, Value output)
      : layer_(layer),
        activate_(layer.activations[0]),
        weights_(layer.weights.At(0, 0)),
        units_(weights_.size(0) / layer.settings.gates()),
        sums_(sums),
        output_(output) {}

  Values Simple() const { return {activate_.candidate(sums_ + Dense(output_, weights_))}; }

  Values Gru() const {
    const bool resets_product = layer_.settings.resets_product;
    const Value products =
        Dense(output_, resets_product ? weights_ : weights_.Slice(0, 0, 2 * units_));
    const Value update = activate_.gate(Gate(sums_, 0) + Gate(products, 0));
    const Value reset = activate_.gate(Gate(sums_, 1) + Gate(products, 1));
    const Value recalled = resets_product
                               ? reset * (Gate(products, 2) + Term(Settings::kResetBias))
                               : Dense(reset * output_, weights_.Slice(0, 2 * units_, units_));
    const Value candidate = activate_.candidate(Gate(sums_, 2) + recalled);
    return {candidate + update * (output_ - candidate)};
  }

  Values Lstm(Value memory) const {
    enum { kInput, kOutput, kForget, kCandidate };
    const Settings& settings = layer_.settings;
    const Value sums = sums_ + Dense(output_, weights_);
    const auto gate = [&](int which) {
      Value x = Gate(sums, which);
      if (settings.has_peepholes && which != kCandidate)
        x = x + memory * Term(Settings::kPeepholes + which);
      if (settings.normalizes) {
        x = x.Apply(op::Norm{.axes = {1}, .epsilon = settings.epsilon}) *
                Term(Settings::kNormScales + which) +
            Term(Settings::kNormBiases + which);
      }
      return which == kCandidate ? activate_.candidate(x) : activate_.gate(x);
    };
    Value input = gate(kInput);
    Value forget = gate(kForget);
    if (settings.coupled == Settings::Coupled::kInput) input = 1 - forget;
    if (settings.coupled == Settings::Coupled::kForget) forget = 1 - input;
    const Value admitted = input * gate(kCandidate);
    memory = Limited(forget * memory + admitted, settings.memory_limit);
    const Value shown = activate_.output(memory);
    const Value output = gate(kOutput) * shown;
    if (!layer_.projection) return {output, memory};
    const Value projection = layer_.projection->At(0, 0);
    const Value product = MatMul(output, projection.Slice(0, 0, units_));
    return {Limited(product + projection.At(0, units_), settings.projection_limit), memory};
  }

 private:
  static Value Limited(Value x, double limit) { return limit > 0 ? Clamp(x, -limit, limit) : x; }
  Value Gate(Value all, int which) const { return all.Slice(1, units_ * which, units_); }
  Value Term(int row) const { return layer_.terms->At(0, 0).At(0, row); }

  const RecurrentLayer& layer_;
  const Activations& activate_;
  Value weights_;
  Size units_;
  Value sums_;
  Value output_;
};

Values RunOneStep(const RecurrentLayer& layer, Value sums, const Values& start) {
  const Step step(layer, sums.At(0, 0), start[0].At(1, 0));
  Values state = layer.settings.cell == Settings::Cell::kLstm  ? step.Lstm(start[1].At(1, 0))
                 : layer.settings.cell == Settings::Cell::kGru ? step.Gru()
                                                               : step.Simple();
  for (Value& value : state) value = Unsqueeze(value, {1});
  state.insert(state.begin(), state[0].WithRank(4));
  return state;
}

// A choice, unlike a Concat, joins the kernel's read.
Value JoinedState(Values parts, int64_t width) {
  for (Value& part : parts) part = part.Pad({0, 0, 0}, {0, 0, width - part.size(2)}).WithRank(4);
  if (parts.size() == 1) return parts[0];
  const Value is_output = parts[0].graph().Integers({1, 0}, ScalarType::kBool).Along(0, 4);
  return Select(is_output, parts[0], parts[1]);
}

}  // namespace

std::vector<Value> RunRecurrent(const RecurrentLayer& layer, Value x) {
  Lowering& graph = x.graph();
  const int64_t directions = layer.settings.directions();
  const int64_t gates = layer.settings.gates();
  const int64_t units = layer.weights.FixedSize(1) / gates;
  const int64_t outputs = layer.weights.FixedSize(2);
  const auto failed = [&] {
    return Values(1 + layer.settings.states(), graph.Invalid("the weights do not match"));
  };
  if (!x.RequireRank(3) || layer.weights.shape() != Sizes{directions, gates * units, outputs} ||
      layer.input_weights.sizes(0, 2) != layer.weights.sizes(0, 2) ||
      (!layer.projection && outputs != units)) {
    return failed();
  }
  const Size steps = x.size(0);
  const Size rows = x.size(1);
  const bool is_one_step = steps == 1 && !layer.lengths;
  const Settings settings = SettingsOf(layer, 0);
  if (directions == 2 && (is_one_step || !HaveSameActivations(settings, SettingsOf(layer, 1))))
    return RunEachDirection(layer, x);

  const int64_t columns = directions * gates * units;
  Value sums = Dense(x, layer.input_weights.Reshape({columns, layer.input_weights.size(2)}));
  if (layer.bias) sums = sums + layer.bias->Reshape({columns});
  Values start;
  for (int i = 0; i < settings.states(); ++i) {
    const Sizes shape = {rows, directions, i == 0 ? outputs : units};
    const std::optional<Value>& given = i == 0 ? layer.output : layer.memory;
    if (given && !given->RequireRank(3)) return failed();
    start.push_back(given ? given->Broadcast(shape)
                          : graph.Filled({ScalarType::kFloat32, shape}, 0));
  }
  if (is_one_step) return RunOneStep(layer, sums, start);

  const int64_t width = std::max(units, outputs);
  Values inputs = {
      layer.weights.MoveAxis(2, 1).Reshape({directions, outputs, gates, units}),
      layer.output || layer.memory
          ? JoinedState(start, width)
          : graph.Filled({ScalarType::kFloat32, {settings.states(), rows, directions, width}}, 0)};
  if (layer.lengths) inputs.push_back(layer.lengths->Cast(ScalarType::kInt32).Along(1, 2));
  if (layer.terms) inputs.push_back(*layer.terms);
  if (layer.projection) inputs.push_back(*layer.projection);
  const Value all = sums.Reshape({steps, rows, directions, gates, units}).Apply(settings, inputs);
  Values results = {all.Slice(0, 0, steps).Slice(3, 0, outputs)};
  for (int i = 0; i < settings.states(); ++i)
    results.push_back(all.At(0, steps + i).Slice(2, 0, i == 0 ? outputs : units));
  return results;
}

}  // namespace ingot::lower
