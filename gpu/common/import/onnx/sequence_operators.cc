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
#include "gpu/common/import/onnx/proto.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/value_type.h"

// Recurrent layers, control flow and sequences. All are unrolled while importing.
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

Results ImportIf(Node& node) {
  const GraphProto& if_true = node.Body("then_branch");
  const GraphProto& if_false = node.Body("else_branch");
  return node.scope().Call(node[0].Int() != 0 ? if_true : if_false, {});
}

// Runs a body once. Its first results replace `state`, and the rest are added to `collected`.
bool Turn(Node& node, const GraphProto& body, const std::vector<Value>& arguments,
          std::vector<Value>& state, std::vector<std::vector<Value>>& collected) {
  const std::vector<Value> results = node.scope().Call(body, arguments);
  if (!node.Require(results.size() >= state.size(), "the body has too few outputs")) return false;
  std::copy_n(results.begin(), state.size(), state.begin());
  collected.resize(results.size() - state.size());
  for (size_t i = 0; i < collected.size(); ++i) collected[i].push_back(results[state.size() + i]);
  return true;
}

Results ImportLoop(Node& node) {
  Lowering& graph = node.graph();
  const GraphProto& body = node.Body("body");
  const int64_t limit = node.Has(0) ? node[0].Int() : INT64_MAX;
  std::vector<Value> state = node.Inputs(2);
  state.insert(state.begin(), node.Has(1) ? node[1] : graph.Filled({ScalarType::kBool, {}}, 1));
  std::vector<std::vector<Value>> collected;
  for (int64_t turn = 0; turn < limit && (!node.Has(1) || state[0].Int() != 0); ++turn) {
    std::vector<Value> arguments = state;
    arguments.insert(arguments.begin(), graph.Integers({turn}).Reshape({}));
    if (!Turn(node, body, arguments, state, collected)) break;
  }
  state.erase(state.begin());
  for (const std::vector<Value>& slices : collected) state.push_back(Stack(slices, 0));
  return state;
}

Results ImportScan(Node& node) {
  if (node.opset() < 9) return node.Refuse("the form of set 8");
  const GraphProto& body = node.Body("body");
  const int64_t count = node.Int("num_scan_inputs");
  if (count < 1 || count > node.input_count())
    return node.Invalid("num_scan_inputs is out of range");
  const auto entry = [](const Shape& list, size_t i) { return i < list.size() ? list[i] : 0; };
  const Shape input_axes = node.Ints("scan_input_axes");
  const Shape input_directions = node.Ints("scan_input_directions");
  const Shape output_axes = node.Ints("scan_output_axes");
  const Shape output_directions = node.Ints("scan_output_directions");
  std::vector<Value> state = node.Inputs();
  const std::vector<Value> scanned(state.end() - count, state.end());
  state.erase(state.end() - count, state.end());
  std::vector<std::vector<Value>> collected;
  const int64_t turns = node.graph().Fixed(scanned[0].size(entry(input_axes, 0)),
                                           "the number of turns, which are unrolled,");
  for (int64_t turn = 0; turn < turns; ++turn) {
    std::vector<Value> arguments = state;
    for (size_t i = 0; i < scanned.size(); ++i) {
      arguments.push_back(scanned[i].At(entry(input_axes, i),
                                        entry(input_directions, i) != 0 ? turns - 1 - turn : turn));
    }
    if (!Turn(node, body, arguments, state, collected)) break;
  }
  for (size_t i = 0; i < collected.size(); ++i) {
    if (entry(output_directions, i) != 0) std::reverse(collected[i].begin(), collected[i].end());
    state.push_back(Stack(collected[i], entry(output_axes, i)));
  }
  return state;
}

std::vector<Value> Elements(Node& node) { return node.scope().ElementsOf(node[0]); }

// The position in input `index`, among `size` elements; it must come out below `end`.
std::optional<int64_t> Position(Node& node, int index, size_t size, size_t end) {
  int64_t position = node[index].Int();
  if (position < 0) position += static_cast<int64_t>(size);
  if (!node.Require(position >= 0 && position < end, "the position is outside the sequence"))
    return std::nullopt;
  return position;
}

Results ImportSequenceConstruct(Node& node) {
  node.Ignore("dtype");
  return node.scope().MakeSequence(node.Inputs());
}

Results ImportSequenceLength(Node& node) {
  return node.graph().Filled({ScalarType::kInt64, {}}, static_cast<double>(Elements(node).size()));
}

Results ImportSequenceAt(Node& node) {
  const std::vector<Value> elements = Elements(node);
  const std::optional<int64_t> at = Position(node, 1, elements.size(), elements.size());
  return at ? elements[*at] : node.Failed();
}

Results ImportSequenceInsert(Node& node) {
  std::vector<Value> elements = Elements(node);
  const std::optional<int64_t> at =
      node.Has(2) ? Position(node, 2, elements.size(), elements.size() + 1) : elements.size();
  if (at) elements.insert(elements.begin() + *at, node[1]);
  return node.scope().MakeSequence(std::move(elements));
}

Results ImportSplitToSequence(Node& node) {
  constexpr int64_t kMaxParts = 1 << 16;
  const int64_t axis = node.Int("axis", 0);
  const bool squeezes = !node.Flag("keepdims", true) && !node.Has(1);
  Sizes sizes = node.Has(1) ? node[1].AsSizes() : Sizes{1};
  if (!node.Has(1) || node[1].rank() == 0) {
    const int64_t whole = node[0].FixedSize(axis);
    const int64_t chunk = sizes.empty() ? 0 : node.graph().Fixed(sizes[0], "the size of the parts");
    if (chunk <= 0 || whole / chunk > kMaxParts)
      return node.Invalid("the size of the parts is out of range");
    sizes.assign(whole / chunk, chunk);
    if (whole % chunk != 0) sizes.push_back(whole % chunk);
  }
  std::vector<Value> parts = Split(node[0], axis, sizes);
  for (Value& part : parts) part = squeezes ? Squeeze(part, {axis}) : part;
  return node.scope().MakeSequence(std::move(parts));
}

Results ImportConcatFromSequence(Node& node) {
  const std::vector<Value> elements = Elements(node);
  if (elements.empty()) return node.Invalid("the sequence is empty");
  return node.Flag("new_axis") ? Stack(elements, node.Int("axis"))
                               : Concat(elements, node.Int("axis"));
}

constexpr Operator kOperators[] = {
    {"ConcatFromSequence", ImportConcatFromSequence},
    {"GRU", ImportGru},
    {"If", ImportIf, "The condition is constant."},
    {"Loop", ImportLoop, "The number of turns does not depend on the inputs' values."},
    {"LSTM", ImportLstm},
    {"RNN", ImportRnn},
    {"Scan", ImportScan, "From set 9 on."},
    {"SequenceAt", ImportSequenceAt},
    {"SequenceConstruct", ImportSequenceConstruct},
    {"SequenceEmpty", ImportSequenceConstruct},
    {"SequenceInsert", ImportSequenceInsert},
    {"SequenceLength", ImportSequenceLength},
    {"SplitToSequence", ImportSplitToSequence},
};

}  // namespace

absl::Span<const Operator> SequenceOperators() { return kOperators; }

}  // namespace ingot::onnx
