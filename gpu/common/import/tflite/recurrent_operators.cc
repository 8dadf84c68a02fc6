#include <algorithm>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/recurrent.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/tflite/node.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/value_type.h"

// Fused recurrent layers.
namespace ingot::tflite {
namespace {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.
using Code = schema::Builtin;

bool IsAllZeros(Value constant) {
  const std::vector<double> values = constant.Doubles();
  return std::count(values.begin(), values.end(), 0) == values.size();
}

// Runs a cell over input 0 times `weights`. The state is zeros of the given widths.
Value RunLayer(Node& node, const Cell& cell, Value weights, Value bias, const Sizes& state_widths,
               bool time_major, bool backward) {
  if (!node[0].RequireRank(3)) return node.Failed();
  const int time_axis = time_major ? 0 : 1;
  const Value inputs = (Dense(node[0], weights) + bias).MoveAxis(time_axis, 0);
  State state;
  for (const Size& width : state_widths) {
    state.push_back(node.graph().Filled({ScalarType::kFloat32, {inputs.size(1), width}}, 0));
  }
  return Unroll(cell, inputs, state, backward).MoveAxis(0, time_axis);
}

// A recurrent layer's state must be a variable, which starts each run as zeros.
void RequireZeroState(Node& node, int first, int count) {
  for (int i = first; i < first + count; ++i) {
    if (!IsAllZeros(node[i])) node.Refuse("an initial state");
  }
}

// The weights, recurrent weights, bias and state are the inputs from `first` on.
template <typename Options>
Value RunRnn(Node& node, int first, bool backward) {
  const auto& options = node.Options<Options>();
  RequireZeroState(node, first + 3, 1);
  const Cell cell = SimpleCell(Weights(node, first + 1),
                               [&](Value x) { return Activate(x, options.activation()); });
  return RunLayer(node, cell, Weights(node, first), node[first + 2], {node[first].size(0)},
                  options.time_major(), backward);
}

// Where the groups of an LSTM's inputs start, counted from its first weights. The gates in a group
// are input, forget, candidate and output; the candidate has no peephole.
enum LstmInput {
  kRecurrent = 4,
  kPeepholes = 8,
  kBiases = 11,
  kProjection = 15,
  kLstmInputCount = 17
};
constexpr int kGateOffsets[Lstm::kGateCount] = {0, 3, 1, 2};

template <typename Options>
Value RunLstm(Node& node, int first, std::optional<int> first_norm, bool backward) {
  const auto& options = node.Options<Options>();
  const bool coupled = !node.Has(first);
  const auto all_gates = [&](int group) {
    std::vector<Value> parts;
    for (int offset : kGateOffsets)
      parts.push_back(Weights(node, group + (coupled && offset == 0 ? 1 : offset)));
    return Concat(parts, 0);
  };
  const auto activate = [&](Value x) { return Activate(x, options.activation()); };
  Lstm lstm{all_gates(first + kRecurrent), Sigmoid, activate, activate};
  for (int gate = 0; gate < Lstm::kGateCount; ++gate) {
    const int offset = kGateOffsets[gate];
    if (gate != Lstm::kCandidate)
      lstm.peepholes[gate] = node.Optional(first + kPeepholes + std::min(offset, 2));
    if (first_norm) lstm.norm_scales[gate] = node.Optional(*first_norm + offset);
    lstm.norm_biases[gate] = node.Optional(first + kBiases + offset);
  }
  if (coupled) lstm.coupled_gate = Lstm::kInput;
  lstm.cell_limit = options.cell_limit();
  if (node.Has(first + kProjection)) {
    lstm.projection = [&, limit = options.projection_limit()](Value x) {
      x = Plus(Dense(x, Weights(node, first + kProjection)),
               node.Optional(first + kProjection + 1));
      return limit > 0 ? Clamp(x, -limit, limit) : x;
    };
  }
  const Sizes widths = {lstm.recurrent_weights.size(1), node[first + 1].size(0)};
  const Value bias = first_norm ? node.graph().Filled(ValueType(), 0) : all_gates(first + kBiases);
  return RunLayer(node, LstmCell(lstm), all_gates(first), bias, widths, options.time_major(),
                  backward);
}

Results ImportRnn(Node& node) { return RunRnn<schema::SequenceRNNOptions>(node, 1, false); }

Results ImportLstm(Node& node) {
  using Options = schema::UnidirectionalSequenceLSTMOptions;
  constexpr int kState = 1 + kLstmInputCount;
  constexpr int kNorms = kState + 2;
  if (node.Options<Options>().diagonal_recurrence()) return node.Refuse("diagonal recurrence");
  const bool normalizes = node.Has(kNorms + 1);
  if (normalizes && !IsFloat(node.Raw(0).scalar()))
    return node.Refuse("integer layer normalization");
  RequireZeroState(node, kState, 2);
  return RunLstm<Options>(node, 1, normalizes ? std::optional(kNorms) : std::nullopt, false);
}

Results BothDirections(Node& node, Value forward, Value backward, int auxiliary_input, bool merge) {
  if (node.Has(auxiliary_input) && node[auxiliary_input].count() != 0) {
    return node.Refuse("an auxiliary input");
  }
  if (merge) return Concat({forward, backward}, -1);
  return {forward, backward};
}

Results ImportBidirectionalRnn(Node& node) {
  using Options = schema::BidirectionalSequenceRNNOptions;
  const Value forward = RunRnn<Options>(node, 1, false);
  return BothDirections(node, forward, RunRnn<Options>(node, 5, true), 9,
                        node.Options<Options>().merge_outputs());
}

Results ImportBidirectionalLstm(Node& node) {
  using Options = schema::BidirectionalSequenceLSTMOptions;
  constexpr int kStates = 1 + 2 * kLstmInputCount;
  RequireZeroState(node, kStates, 4);
  const Value forward = RunLstm<Options>(node, 1, std::nullopt, false);
  return BothDirections(node, forward,
                        RunLstm<Options>(node, 1 + kLstmInputCount, std::nullopt, true),
                        kStates + 4, node.Options<Options>().merge_outputs());
}

constexpr char kStateless[] = "The state starts at zero in every run.";
constexpr char kBidirectional[] = "The state starts at zero in every run. No auxiliary input.";

constexpr Operator kOperators[] = {
    {Code::BIDIRECTIONAL_SEQUENCE_LSTM, ImportBidirectionalLstm, kBidirectional},
    {Code::BIDIRECTIONAL_SEQUENCE_RNN, ImportBidirectionalRnn, kBidirectional},
    {Code::UNIDIRECTIONAL_SEQUENCE_LSTM, ImportLstm, kStateless},
    {Code::UNIDIRECTIONAL_SEQUENCE_RNN, ImportRnn, kStateless},
};

}  // namespace

absl::Span<const Operator> RecurrentOperators() { return kOperators; }

}  // namespace ingot::tflite
