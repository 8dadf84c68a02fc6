#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_RECURRENT_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_RECURRENT_H_

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "gpu/common/import/lower/value.h"

// Recurrent layers, unrolled over time.
namespace ingot::lower {

using Activation = std::function<Value(Value)>;

// The first value is the cell's output. Each is [batch, width].
using State = std::vector<Value>;

// Gives the next state from the last one and one step's inputs, already times their weights.
using Cell = std::function<State(Value inputs, const State& state)>;

// Runs a cell over `inputs`, which is [time, batch, width]. Gives the outputs of all steps, and
// leaves the final state. Row b stops after `lengths[b]` steps, and gives zeros from there on.
Value Unroll(const Cell& cell, Value inputs, State& state, bool backward,
             const std::optional<Value>& lengths = std::nullopt);

Cell SimpleCell(Value recurrent_weights, Activation activation);

struct Lstm {
  // The order of the gates in the inputs and in the rows of the weights.
  enum Gate { kInput, kOutput, kForget, kCandidate, kGateCount };

  Value recurrent_weights;
  Activation gate_activation;
  Activation candidate_activation;
  Activation output_activation;
  std::array<std::optional<Value>, kGateCount> peepholes;
  // With a scale, a gate is normalized before it is scaled and its bias is added.
  std::array<std::optional<Value>, kGateCount> norm_scales;
  std::array<std::optional<Value>, kGateCount> norm_biases;
  // kInput or kForget: this gate is one minus the other.
  std::optional<Gate> coupled_gate;
  double cell_limit = 0;  // Zero for none.
  Activation projection;  // May be empty.
};

// Its state is the output and the memory.
Cell LstmCell(Lstm lstm);

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_RECURRENT_H_
