#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/recurrent.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/onnx/node.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/value_type.h"

// Recurrent layers.
namespace ingot::onnx {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.

namespace {

// Hands out an attribute's numbers to the activations that take one.
class Parameters {
 public:
  explicit Parameters(std::vector<float> values) : values_(std::move(values)) {}
  double Next(double absent) { return next_ < values_.size() ? values_[next_++] : absent; }

 private:
  std::vector<float> values_;
  size_t next_ = 0;
};

// Empty for a name that is unknown.
Activation MakeActivation(const std::string& name, Parameters& alphas, Parameters& betas) {
  if (name == "relu") return Relu;
  if (name == "tanh") return Tanh;
  if (name == "sigmoid") return Sigmoid;
  if (name == "softplus") return Softplus;
  if (name == "softsign") return [](Value x) { return x / (Abs(x) + 1); };
  if (name == "elu") return [a = alphas.Next(1)](Value x) { return Elu(x, a); };
  if (name == "leakyrelu") return [a = alphas.Next(0.01)](Value x) { return LeakyRelu(x, a); };
  if (name == "thresholdedrelu")
    return [a = alphas.Next(1)](Value x) { return Select(Greater(x, a), x, 0); };
  if (name == "affine")
    return [a = alphas.Next(1), b = betas.Next(0)](Value x) { return x * a + b; };
  if (name == "scaledtanh")
    return [a = alphas.Next(1), b = betas.Next(1)](Value x) { return Tanh(x * b) * a; };
  if (name == "hardsigmoid") {
    return [a = alphas.Next(0.2), b = betas.Next(0.5)](Value x) { return HardSigmoid(x, a, b); };
  }
  return nullptr;
}

// Those of each direction in turn. None if they are malformed.
std::vector<Activation> ReadActivations(Node& node, absl::Span<const absl::string_view> defaults,
                                        int directions) {
  std::vector<absl::string_view> names = node.Strings("activations");
  Parameters alphas(node.Floats("activation_alpha"));
  Parameters betas(node.Floats("activation_beta"));
  const float limit = node.Float("clip", 0);
  if (!node.Require(names.empty() || names.size() >= defaults.size() * directions,
                    "an activation is missing"))
    return {};
  std::vector<Activation> activations;
  for (size_t i = 0; i < defaults.size() * directions; ++i) {
    const size_t role = i % defaults.size();
    const absl::string_view name = names.empty() ? defaults[role] : names[i];
    const Activation activate = MakeActivation(absl::AsciiStrToLower(name), alphas, betas);
    if (!activate) node.Refuse(absl::StrCat("the activation \"", name, "\""));
    // An LSTM's third activation takes the memory, which is not clipped.
    const bool clips = limit > 0 && role < 2;
    activations.push_back(clips ? [=](Value x) { return activate(Clamp(x, -limit, limit)); }
                                : activate);
  }
  return activations;
}

// One direction of a layer.
struct Direction {
  int index = 0;
  absl::Span<const Activation> activations;
  Value recurrent_weights;
  // A cell that leaves this in place has it added to its inputs.
  std::optional<Value> recurrent_bias;
};

Cell MakeRnn(Node& /*node*/, Direction& direction) {
  return SimpleCell(direction.recurrent_weights, direction.activations[0]);
}

Cell MakeGru(Node& node, Direction& direction) {
  const bool reset_last = node.Flag("linear_before_reset");
  const int64_t width = direction.recurrent_weights.FixedSize(1);
  const Value all = direction.recurrent_weights.Transpose({1, 0});
  const Value early = reset_last ? all : all.Slice(1, 0, 2 * width);
  const Value late = all.Slice(1, 2 * width, width);
  const std::optional<Value> bias = direction.recurrent_bias;
  if (reset_last) direction.recurrent_bias.reset();
  return [=, activate = direction.activations](Value inputs, const State& state) {
    const auto part = [&](Value x, int gate) { return x.Slice(1, gate * width, width); };
    const Value product = MatMul(state[0], early);
    const Value sums = reset_last ? Plus(product, bias) : product;
    const Value update = activate[0](part(inputs, 0) + part(sums, 0));
    const Value reset = activate[0](part(inputs, 1) + part(sums, 1));
    const Value recalled = reset_last ? reset * part(sums, 2) : MatMul(reset * state[0], late);
    const Value candidate = activate[1](part(inputs, 2) + recalled);
    return State{candidate + update * (state[0] - candidate)};
  };
}

Cell MakeLstm(Node& node, Direction& direction) {
  const absl::Span<const Activation> activate = direction.activations;
  Lstm lstm{.recurrent_weights = direction.recurrent_weights,
            .gate_activation = activate[0],
            .candidate_activation = activate[1],
            .output_activation = activate[2]};
  if (node.Flag("input_forget")) lstm.coupled_gate = Lstm::kForget;
  for (int gate = 0; gate < Lstm::kCandidate && node.Has(7); ++gate) {
    lstm.peepholes[gate] = ReshapeInferring(node[7].At(0, direction.index), {3, -1}).At(0, gate);
  }
  return LstmCell(std::move(lstm));
}

std::optional<Value> ReadLengths(Node& node, int64_t steps) {
  if (!node.Has(4) || !node[4].IsConstant()) return node.Optional(4);
  const std::vector<int64_t> lengths = node[4].Ints();
  return std::count(lengths.begin(), lengths.end(), steps) == lengths.size() ? std::nullopt
                                                                             : node.Optional(4);
}

Results Recurrent(Node& node, Cell (*make_cell)(Node&, Direction&),
                  absl::Span<const absl::string_view> default_activations, int state_size) {
  enum { kForward, kReverse, kBoth };
  const int way = node.Choice("direction", {"forward", "reverse", "bidirectional"});
  const int directions = way == kBoth ? 2 : 1;
  // Also the axis of time, and of a state's direction.
  const int batch_first = node.Flag("layout") ? 1 : 0;
  const std::vector<Activation> activations =
      ReadActivations(node, default_activations, directions);
  const int64_t width = node[2].FixedSize(2);
  const int64_t steps =
      node.graph().Fixed(node[0].size(batch_first), "the number of steps, which are unrolled,");
  if (!node.Require(node.Int("hidden_size", width) == width,
                    "hidden_size does not match the weights")) {
    return node.Failed();
  }
  std::vector<std::vector<Value>> results(1 + state_size);
  for (int i = 0; i < directions; ++i) {
    Direction direction{
        .index = i,
        .activations = absl::MakeSpan(activations).subspan(i * default_activations.size()),
        .recurrent_weights = node[2].At(0, i)};
    std::optional<Value> bias;
    if (node.Has(3)) {
      const Value both = ReshapeInferring(node[3].At(0, i), {2, -1});
      bias = both.At(0, 0);
      direction.recurrent_bias = both.At(0, 1);
    }
    const Cell cell = make_cell(node, direction);
    if (bias) bias = Plus(*bias, direction.recurrent_bias);
    const Value inputs = Plus(Dense(node[0], node[1].At(0, i)), bias).MoveAxis(batch_first, 0);
    State state;
    for (int k = 0; k < state_size; ++k) {
      state.push_back(node.Has(5 + k) ? node[5 + k].At(batch_first, i)
                                      : node.graph().Filled(
                                            {ScalarType::kFloat32, {inputs.size(1), width}}, 0));
    }
    results[0].push_back(
        Unroll(cell, inputs, state, way == kReverse || i == 1, ReadLengths(node, steps)));
    for (int k = 0; k < state_size; ++k) results[1 + k].push_back(state[k]);
  }
  std::vector<Value> outputs = {Stack(results[0], 1).MoveAxis(2, batch_first == 1 ? 0 : 2)};
  for (int k = 0; k < state_size; ++k) outputs.push_back(Stack(results[1 + k], batch_first));
  return outputs;
}

Results ImportRnn(Node& node) { return Recurrent(node, MakeRnn, {"Tanh"}, 1); }
Results ImportGru(Node& node) { return Recurrent(node, MakeGru, {"Sigmoid", "Tanh"}, 1); }
Results ImportLstm(Node& node) { return Recurrent(node, MakeLstm, {"Sigmoid", "Tanh", "Tanh"}, 2); }

constexpr Operator kOperators[] = {
    {"GRU", ImportGru},
    {"LSTM", ImportLstm},
    {"RNN", ImportRnn},
};

}  // namespace

absl::Span<const Operator> RecurrentOperators() { return kOperators; }

}  // namespace ingot::onnx
