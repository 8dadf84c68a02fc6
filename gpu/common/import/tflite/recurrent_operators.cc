#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/recurrent.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/tflite/node.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/value_type.h"

// Fused recurrent layers.
namespace ingot::tflite {
namespace {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.
using Code = schema::Builtin;
using Settings = op::Recurrent;

bool IsAllZeros(Value constant) {
  const std::vector<double> values = constant.Doubles();
  return std::count(values.begin(), values.end(), 0) == values.size();
}

// Where one direction's inputs start.
struct Direction {
  int weights = 0;
  int state = 0;
  bool is_backward = false;
  std::optional<int> norms;
};

// The same tensor of each direction, along a new first axis.
Value OfEach(absl::Span<const Direction> directions,
             absl::FunctionRef<Value(const Direction&)> read) {
  std::vector<Value> parts;
  for (const Direction& direction : directions) parts.push_back(read(direction));
  return Stack(std::move(parts), 0);
}

// One part of each direction's state, as [batch, direction, width]. Nothing where it is not kept
// between runs: its variable must then hold zeros.
std::optional<Value> KeptState(Node& node, absl::Span<const Direction> directions, int part,
                               const Size& rows) {
  std::vector<Value> kept;
  for (const Direction& direction : directions) {
    const int index = direction.state + part;
    if (const std::optional<Value> state = node.KeptState(index)) {
      kept.push_back(ReshapeInferring(*state, {rows, 1, -1}));
    } else if (!IsAllZeros(node[index])) {
      node.Refuse("an initial state");
    }
  }
  return kept.empty() ? std::nullopt : std::optional(Concat(kept, 1));
}

// Runs the layer over input 0. Gives [time, batch, direction, width], or the batch first.
Value RunLayer(Node& node, RecurrentLayer layer, absl::Span<const Direction> directions,
               bool time_major) {
  if (!node[0].RequireRank(3)) return node.Failed();
  const int time_axis = time_major ? 0 : 1;
  const Value x = node[0].MoveAxis(time_axis, 0);
  if (directions[0].is_backward) layer.settings.direction = Settings::Direction::kBackward;
  if (directions.size() == 2) {
    layer.settings.direction = Settings::Direction::kBoth;
    layer.activations.push_back(layer.activations[0]);
  }
  layer.output = KeptState(node, directions, 0, x.size(1));
  if (layer.settings.states() == 2) layer.memory = KeptState(node, directions, 1, x.size(1));
  const std::vector<Value> results = RunRecurrent(layer, x);
  for (int i = 0; i < directions.size(); ++i) {
    for (int part = 0; part < layer.settings.states(); ++part) {
      const int index = directions[i].state + part;
      if (const std::optional<Value> last = node.KeptState(index))
        node.KeepState(index, results[1 + part].At(1, i).Reshape(last->shape()));
    }
  }
  return results[0].MoveAxis(0, time_axis);
}

// The weights, recurrent weights and bias follow each other.
template <typename Options>
Value RunRnn(Node& node, absl::Span<const Direction> directions) {
  const auto& options = node.Options<Options>();
  const auto each = [&](int offset) {
    return OfEach(directions,
                  [&](const Direction& d) { return Weights(node, d.weights + offset); });
  };
  const auto activate = [&](Value x) { return Activate(x, options.activation()); };
  return RunLayer(node,
                  {.activations = {{.candidate = activate}},
                   .input_weights = each(0),
                   .weights = each(1),
                   .bias = each(2)},
                  directions, options.time_major());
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
// Of the primitive's gates, in such a group.
constexpr int kGateOffsets[] = {0, 3, 1, 2};
constexpr float kGateNormEpsilon = 1e-8f;

Value InputOrZeros(Node& node, int index, const Size& count) {
  return node.Has(index) ? node[index].Reshape({count})
                         : node.graph().Filled({ScalarType::kFloat32, {count}}, 0);
}

// With norms, the biases come after them.
Value LstmTerms(Node& node, const Direction& direction) {
  const Size units = node[direction.weights + 1].size(0);
  std::vector<Value> rows;
  for (const int offset : {0, 2, 1})
    rows.push_back(InputOrZeros(node, direction.weights + kPeepholes + offset, units));
  if (direction.norms) {
    for (const int group : {*direction.norms, direction.weights + kBiases}) {
      for (const int offset : kGateOffsets)
        rows.push_back(InputOrZeros(node, group + offset, units));
    }
  }
  return Stack(std::move(rows), 0);
}

Value LstmProjection(Node& node, const Direction& direction) {
  const Value weights = Weights(node, direction.weights + kProjection);
  const Value bias = InputOrZeros(node, direction.weights + kProjection + 1, weights.size(0));
  return Concat({weights.Transpose({1, 0}), bias.WithRank(2)}, 0);
}

template <typename Options>
Value RunLstm(Node& node, absl::Span<const Direction> directions) {
  const auto& options = node.Options<Options>();
  const int first = directions[0].weights;
  const bool is_coupled = !node.Has(first);
  const auto all_gates = [&](int group) {
    return OfEach(directions, [&](const Direction& direction) {
      std::vector<Value> parts;
      for (const int offset : kGateOffsets)
        parts.push_back(
            Weights(node, direction.weights + group + (is_coupled && offset == 0 ? 1 : offset)));
      return Concat(parts, 0);
    });
  };
  const bool normalizes = directions[0].norms.has_value();
  const auto activate = [&](Value x) { return Activate(x, options.activation()); };
  RecurrentLayer layer = {
      .settings = {.cell = Settings::Cell::kLstm,
                   .has_peepholes = normalizes || node.Has(first + kPeepholes + 1),
                   .normalizes = normalizes,
                   .coupled = is_coupled ? Settings::Coupled::kInput : Settings::Coupled::kNone,
                   .epsilon = normalizes ? kGateNormEpsilon : 0,
                   .memory_limit = options.cell_limit(),
                   .projection_limit = options.projection_limit()},
      .activations = {{.gate = Sigmoid, .candidate = activate, .output = activate}},
      .input_weights = all_gates(0),
      .weights = all_gates(kRecurrent)};
  if (!normalizes) layer.bias = all_gates(kBiases);
  if (layer.settings.has_peepholes)
    layer.terms = OfEach(directions, [&](const Direction& d) { return LstmTerms(node, d); });
  if (node.Has(first + kProjection))
    layer.projection =
        OfEach(directions, [&](const Direction& d) { return LstmProjection(node, d); });
  return RunLayer(node, std::move(layer), directions, options.time_major());
}

Results ImportRnn(Node& node) {
  return RunRnn<schema::SequenceRNNOptions>(node, {{.weights = 1, .state = 4}}).At(2, 0);
}

Results ImportLstm(Node& node) {
  using Options = schema::UnidirectionalSequenceLSTMOptions;
  constexpr int kState = 1 + kLstmInputCount;
  constexpr int kNorms = kState + 2;
  if (node.Options<Options>().diagonal_recurrence()) return node.Refuse("diagonal recurrence");
  Direction direction = {.weights = 1, .state = kState};
  if (node.Has(kNorms + 1)) direction.norms = kNorms;
  if (direction.norms && !IsFloat(node.Raw(0).scalar()))
    return node.Refuse("integer layer normalization");
  return RunLstm<Options>(node, {direction}).At(2, 0);
}

// Directions that have the same inputs, of the same shapes, run side by side.
template <typename Options>
Results BothDirections(Node& node, Value (*run)(Node&, absl::Span<const Direction>),
                       const Direction& forward, const Direction& backward, int auxiliary_input) {
  if (node.Has(auxiliary_input) && node[auxiliary_input].count() != 0) {
    return node.Refuse("an auxiliary input");
  }
  bool are_alike = true;
  for (int a = forward.weights, b = backward.weights; a < backward.weights; ++a, ++b)
    are_alike &= node.Has(a) == node.Has(b) && (!node.Has(a) || node[a].shape() == node[b].shape());
  const bool merges = node.Options<Options>().merge_outputs();
  if (!are_alike) {
    const std::vector<Value> each = {run(node, {forward}).At(2, 0), run(node, {backward}).At(2, 0)};
    return merges ? Results(Concat(each, -1)) : each;
  }
  const Value both = run(node, {forward, backward});
  if (merges) return both.Reshape(Join({both.sizes(0, 2), {both.size(3) * 2}}));
  return {both.At(2, 0), both.At(2, 1)};
}

Results ImportBidirectionalRnn(Node& node) {
  using Options = schema::BidirectionalSequenceRNNOptions;
  return BothDirections<Options>(node, RunRnn<Options>, {.weights = 1, .state = 4},
                                 {.weights = 5, .state = 8, .is_backward = true}, 9);
}

Results ImportBidirectionalLstm(Node& node) {
  using Options = schema::BidirectionalSequenceLSTMOptions;
  constexpr int kStates = 1 + 2 * kLstmInputCount;
  return BothDirections<Options>(
      node, RunLstm<Options>, {.weights = 1, .state = kStates},
      {.weights = 1 + kLstmInputCount, .state = kStates + 2, .is_backward = true}, kStates + 4);
}

constexpr char kStateless[] = "Without `--state variables`, each run starts from zeros.";
constexpr char kBidirectional[] =
    "Without `--state variables`, each run starts from zeros. No auxiliary input.";

constexpr Operator kOperators[] = {
    {Code::BIDIRECTIONAL_SEQUENCE_LSTM, ImportBidirectionalLstm, kBidirectional},
    {Code::BIDIRECTIONAL_SEQUENCE_RNN, ImportBidirectionalRnn, kBidirectional},
    {Code::UNIDIRECTIONAL_SEQUENCE_LSTM, ImportLstm, kStateless},
    {Code::UNIDIRECTIONAL_SEQUENCE_RNN, ImportRnn, kStateless},
};

}  // namespace

absl::Span<const Operator> RecurrentOperators() { return kOperators; }

}  // namespace ingot::tflite
