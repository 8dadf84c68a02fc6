#include "gpu/common/import/lower/recurrent.h"

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"

namespace ingot::lower {
namespace {

constexpr int64_t kMaxSteps = 4096;
constexpr float kGateNormEpsilon = 1e-8f;

State StepLstm(const Lstm& lstm, Value sums, Value last_memory) {
  const Size width = last_memory.size(-1);
  const auto gate = [&](Lstm::Gate which, Value memory) {
    Value x = sums.Slice(-1, width * which, width);
    if (lstm.peepholes[which]) x = x + memory * *lstm.peepholes[which];
    if (lstm.norm_scales[which]) {
      x = Plus(
          x.Apply(op::Norm{.axes = {1}, .epsilon = kGateNormEpsilon}) * *lstm.norm_scales[which],
          lstm.norm_biases[which]);
    }
    return which == Lstm::kCandidate ? lstm.candidate_activation(x) : lstm.gate_activation(x);
  };
  Value input = gate(Lstm::kInput, last_memory);
  Value forget = gate(Lstm::kForget, last_memory);
  if (lstm.coupled_gate == Lstm::kInput) input = 1 - forget;
  if (lstm.coupled_gate == Lstm::kForget) forget = 1 - input;
  Value memory = input * gate(Lstm::kCandidate, last_memory);
  memory = forget * last_memory + memory;
  if (lstm.cell_limit > 0) memory = Clamp(memory, -lstm.cell_limit, lstm.cell_limit);
  const Value shown = lstm.output_activation(memory);
  const Value output = gate(Lstm::kOutput, memory) * shown;
  return {lstm.projection ? lstm.projection(output) : output, memory};
}

}  // namespace

Value Unroll(const Cell& cell, Value inputs, State& state, bool backward,
             const std::optional<Value>& lengths) {
  const int64_t steps =
      inputs.graph().Fixed(inputs.size(0), "the number of steps of a recurrent layer");
  if (steps == 0 || steps > kMaxSteps) {
    return inputs.graph().Refuse(
        absl::StrCat("a sequence of ", steps, " steps, outside 1 to ", kMaxSteps, ","));
  }
  std::vector<Value> outputs(steps, inputs);
  for (int64_t i = 0; i < steps && inputs.graph().ok(); ++i) {
    const int64_t step = backward ? steps - 1 - i : i;
    State next = cell(inputs.At(0, step), state);
    outputs[step] = next[0];
    if (lengths) {
      const Value running = Less(static_cast<double>(step), lengths->Along(0, 2));
      outputs[step] = Select(running, next[0], 0);
      for (int k = 0; k < next.size(); ++k) next[k] = Select(running, next[k], state[k]);
    }
    state = std::move(next);
  }
  return Stack(std::move(outputs), 0);
}

Cell SimpleCell(Value recurrent_weights, Activation activation) {
  const Value weights = recurrent_weights.Transpose({1, 0});
  return [weights, activation = std::move(activation)](Value inputs, const State& state) {
    return State{activation(inputs + MatMul(state[0], weights))};
  };
}

Cell LstmCell(Lstm lstm) {
  const Value weights = lstm.recurrent_weights.Transpose({1, 0});
  return [weights, lstm = std::move(lstm)](Value inputs, const State& state) {
    return StepLstm(lstm, inputs + MatMul(state[0], weights), state[1]);
  };
}

}  // namespace ingot::lower
