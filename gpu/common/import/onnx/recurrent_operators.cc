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
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/value_type.h"

// Recurrent layers.
namespace ingot::onnx {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.

namespace {

using Cell = op::Recurrent::Cell;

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

// Those of each direction. None if they are malformed.
std::vector<Activations> ReadActivations(Node& node, const op::Recurrent& settings) {
  using Role = std::pair<Activation Activations::*, absl::string_view>;
  std::vector<Role> roles = {{&Activations::candidate, "Tanh"}};
  if (settings.cell != Cell::kSimple) roles.insert(roles.begin(), {&Activations::gate, "Sigmoid"});
  if (settings.cell == Cell::kLstm) roles.emplace_back(&Activations::output, "Tanh");

  const std::vector<absl::string_view> names = node.Strings("activations");
  Parameters alphas(node.Floats("activation_alpha"));
  Parameters betas(node.Floats("activation_beta"));
  const float limit = node.Float("clip", 0);
  const size_t count = roles.size() * settings.directions();
  if (!node.Require(names.empty() || names.size() >= count, "an activation is missing")) return {};
  std::vector<Activations> activations(settings.directions());
  for (size_t i = 0; i < count; ++i) {
    const auto [role, usual] = roles[i % roles.size()];
    const absl::string_view name = names.empty() ? usual : names[i];
    const Activation activate = MakeActivation(absl::AsciiStrToLower(name), alphas, betas);
    if (!activate) {
      node.Refuse(absl::StrCat("the activation \"", name, "\""));
      return {};
    }
    // An LSTM's third activation takes the memory, which is not clipped.
    const bool clips = limit > 0 && role != &Activations::output;
    activations[i / roles.size()].*role =
        clips ? [=](Value x) { return activate(Clamp(x, -limit, limit)); } : activate;
  }
  return activations;
}

// Nothing where every row is known to take all steps.
std::optional<Value> ReadLengths(Node& node, const Size& steps) {
  if (!node.Has(4) || !node[4].IsSizes()) return node.Optional(4);
  const Sizes lengths = node[4].AsSizes();
  return std::count(lengths.begin(), lengths.end(), steps) == lengths.size() ? std::nullopt
                                                                             : node.Optional(4);
}

// The input's and the state's biases add up, but for the one that a GRU's reset gate scales.
void ReadBiases(Node& node, int64_t units, RecurrentLayer& layer) {
  const op::Recurrent& settings = layer.settings;
  const Sizes shape = {settings.directions(), 2, settings.gates() * units};
  if (!node.Has(3) && !settings.resets_product) return;
  const Value both =
      node.Has(3) ? node[3].Reshape(shape) : node.graph().Filled({ScalarType::kFloat32, shape}, 0);
  Value recurrent = both.At(1, 1);
  if (settings.resets_product) {
    layer.terms = both.Slice(1, 1, 1).Slice(2, 2 * units, units);
    recurrent = recurrent.Slice(1, 0, 2 * units).Pad({0, 0}, {0, units});
  }
  layer.bias = both.At(1, 0) + recurrent;
}

Results Recurrent(Node& node, op::Recurrent settings, Value input_weights, Value weights) {
  settings.direction = static_cast<op::Recurrent::Direction>(
      node.Choice("direction", {"forward", "reverse", "bidirectional"}));
  const bool batch_first = node.Flag("layout");
  RecurrentLayer layer = {.settings = settings,
                          .activations = ReadActivations(node, settings),
                          .input_weights = input_weights,
                          .weights = weights};
  const int64_t units = weights.FixedSize(2);
  if (!node.Require(node.Int("hidden_size", units) == units,
                    "hidden_size does not match the weights")) {
    return node.Failed();
  }
  // Between ONNX's states and the layer's, either way.
  const auto turned = [&](Value state) { return batch_first ? state : state.MoveAxis(0, 1); };
  const Value x = batch_first ? node[0].MoveAxis(1, 0) : node[0];
  ReadBiases(node, units, layer);
  layer.lengths = ReadLengths(node, x.size(0));
  if (node.Has(5)) layer.output = turned(node[5]);
  if (node.Has(6) && settings.cell == Cell::kLstm) layer.memory = turned(node[6]);
  if (settings.has_peepholes) layer.terms = node[7].Reshape({settings.directions(), 3, units});

  std::vector<Value> results = RunRecurrent(layer, x);
  results[0] = results[0].MoveAxis(1, batch_first ? 0 : 2);
  for (size_t i = 1; i < results.size(); ++i) {
    // The specification does not say; ONNX Runtime ends a row of length 0 with zeros.
    if (layer.lengths) results[i] = Select(Greater(layer.lengths->Along(0, 3), 0), results[i], 0);
    results[i] = turned(results[i]);
  }
  return results;
}

op::Recurrent LstmSettings(Node& node) {
  return {.cell = Cell::kLstm,
          .has_peepholes = node.Has(7),
          .coupled = node.Flag("input_forget") ? op::Recurrent::Coupled::kForget
                                               : op::Recurrent::Coupled::kNone};
}

Results ImportRnn(Node& node) { return Recurrent(node, {}, node[1], node[2]); }

Results ImportGru(Node& node) {
  return Recurrent(node, {.cell = Cell::kGru, .resets_product = node.Flag("linear_before_reset")},
                   node[1], node[2]);
}

Results ImportLstm(Node& node) { return Recurrent(node, LstmSettings(node), node[1], node[2]); }

// Its weights are transposed, with a scale and a zero point for each direction or each column.
Results ImportDynamicQuantizeLstm(Node& node) {
  const auto weights = [&](int codes, int scale) {
    const auto spread = [&](int input) {
      return ReshapeInferring(node[input].Float(), {node[codes].size(0), 1, -1});
    };
    return ((node[codes].Float() - spread(scale + 1)) * spread(scale)).MoveAxis(1, 2);
  };
  const Value input_weights = weights(1, 8);
  return Recurrent(node, LstmSettings(node), input_weights, weights(2, 10));
}

constexpr Operator kOperators[] = {
    {"GRU", ImportGru},
    {"LSTM", ImportLstm},
    {"RNN", ImportRnn},
    {"com.microsoft.DynamicQuantizeLSTM", ImportDynamicQuantizeLstm,
     "The input and the state stay floats."},
};

}  // namespace

absl::Span<const Operator> RecurrentOperators() { return kOperators; }

}  // namespace ingot::onnx
