#include "gpu/common/import/tflite/recurrent_loop.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/recurrent.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/tflite/file.h"
#include "gpu/common/import/tflite/loop_form.h"
#include "gpu/common/import/tflite/node.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/import/tflite/tensors.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/value_type.h"

namespace ingot::tflite {
namespace {

using lower::Value;
using Code = schema::Builtin;
using Role = LoopForm::Role;
using Cell = op::Recurrent::Cell;
using Pair = std::array<int64_t, 2>;

// Far more than any cell takes. It ends the search in a body that has cycles, or is vast.
constexpr int kMostVisits = 1000;

// A tensor of the body, [batch, width], as a sum. Keras computes all gates at once and then cuts
// them apart, or each by itself, and adds the biases at any stage: all that gives the same terms.
struct Terms {
  struct Product {
    int64_t operand = 0;
    Value weights;  // [width, the operand's width]
  };

  int64_t width = 0;  // 0 while there are only `others`.
  std::vector<Product> products;
  std::vector<Value> biases;
  std::vector<int64_t> others;
};

// An operator, or a fused activation.
struct Nonlinearity {
  Code code = Code::ADD;
  schema::Activation fused = schema::Activation::NONE;

  bool operator==(const Nonlinearity&) const = default;
  Value operator()(Value x) const {
    return code == Code::LOGISTIC ? Sigmoid(x) : Activate(x, fused);
  }
};

struct Gate {
  Nonlinearity activation;
  Value input_weights;
  Value weights;
  Value bias;
};

// Tries one argument of the loop as the cell's output.
class Matcher {
 public:
  Matcher(Node* loop, LoopForm* form, int output)
      : loop_(*loop),
        form_(*form),
        body_(form->body),
        output_(body_.inputs()[output]),
        next_(body_.outputs()[output]),
        start_((*loop)[output]) {}

  // With the sequence that it reads, and the argument that is an LSTM's memory.
  struct Match {
    lower::RecurrentLayer layer;
    Value sequence;
    int memory = kAbsent;
  };
  std::optional<Match> Run() {
    if (start_.rank() != 2 || !start_.size(1).is_fixed() || !IsReal(output_)) return std::nullopt;
    units_ = start_.size(1).value();
    if (auto match = Lstm()) return match;
    if (auto match = Gru()) return match;
    const std::optional<Gate> gate = GateOf(next_);
    return gate ? Layer(Cell::kSimple, {*gate}) : std::nullopt;
  }

 private:
  bool IsReal(int64_t tensor) const {
    return body_.tensor(tensor).type() == schema::ElementType::FLOAT32;
  }

  // The operands in both orders.
  std::vector<Pair> Either(int64_t tensor, Code code) const {
    const auto operands = body_.OperandsOf(tensor, code, 2);
    if (!operands || !IsReal(tensor)) return {};
    return {{(*operands)[0], (*operands)[1]}, {(*operands)[1], (*operands)[0]}};
  }

  // What `factor` is multiplied by, or kAbsent.
  int64_t CofactorOf(int64_t product, int64_t factor) const {
    for (const auto& [first, second] : Either(product, Code::MUL)) {
      if (first == factor) return second;
    }
    return kAbsent;
  }

  std::optional<Value> Parameter(int64_t tensor, int rank) {
    std::optional<Value> value = form_.InvariantAt(loop_, tensor);
    const bool fits = value && IsFloat(value->scalar()) && value->rank() == rank &&
                      value->shape().is_fixed() && value->count() != 0 &&
                      body_.tensor(tensor).type() != schema::ElementType::UINT8;
    return fits ? value : std::nullopt;
  }

  static std::optional<Terms> Columns(std::optional<Terms> terms, int64_t first, int64_t end) {
    if (!terms || !terms->others.empty() || first < 0 || first >= end || end > terms->width)
      return std::nullopt;
    terms->width = end - first;
    for (Terms::Product& product : terms->products)
      product.weights = product.weights.Slice(0, first, terms->width);
    for (Value& bias : terms->biases) bias = bias.Slice(0, first, terms->width);
    return terms;
  }

  std::optional<Terms> TermsOfProduct(const schema::Operator& op) {
    std::vector<int64_t> inputs = ToVector(op.inputs());
    inputs.resize(3, kAbsent);
    const std::optional<Value> weights = Parameter(inputs[1], 2);
    if (!weights || OptionsOf<schema::FullyConnectedOptions>(op).weights_format() != 0)
      return std::nullopt;
    Terms terms = {.width = weights->size(0).value(),
                   .products = {{.operand = inputs[0], .weights = *weights}}};
    if (inputs[2] == kAbsent) return terms;
    const std::optional<Value> bias = Parameter(inputs[2], 1);
    if (!bias || bias->count() != terms.width) return std::nullopt;
    terms.biases = {*bias};
    return terms;
  }

  std::optional<Terms> TermsOfSum(const schema::Operator& op) {
    const std::vector<int64_t> inputs = ToVector(op.inputs());
    if (inputs.size() != 2) return std::nullopt;
    std::optional<Terms> sum = TermsOf(inputs[0]);
    const std::optional<Terms> more = TermsOf(inputs[1]);
    if (!sum || !more || (sum->width != more->width && sum->width != 0 && more->width != 0))
      return std::nullopt;
    sum->width = std::max(sum->width, more->width);
    sum->products.insert(sum->products.end(), more->products.begin(), more->products.end());
    sum->biases.insert(sum->biases.end(), more->biases.begin(), more->biases.end());
    sum->others.insert(sum->others.end(), more->others.begin(), more->others.end());
    return sum;
  }

  // Of SPLIT, which takes an axis and a tensor, or of SPLIT_V: a tensor, widths and an axis.
  std::optional<Terms> TermsOfPart(const schema::Operator& split, int64_t tensor, bool is_even) {
    const std::vector<int64_t> inputs = ToVector(split.inputs());
    const std::vector<int64_t> parts = ToVector(split.outputs());
    if (inputs.size() != (is_even ? 2 : 3)) return std::nullopt;
    const Shape axis = body_.IntegersAt(inputs[is_even ? 0 : 2]);
    const std::optional<Terms> whole = TermsOf(inputs[is_even ? 1 : 0]);
    if (!whole || (axis != Shape{1} && axis != Shape{-1})) return std::nullopt;
    Shape widths = is_even ? Shape(parts.size(), whole->width / std::ssize(parts))
                           : body_.IntegersAt(inputs[1]);
    const auto total = [&](size_t count) {
      return std::accumulate(widths.begin(), widths.begin() + static_cast<int>(count), int64_t{0});
    };
    if (const auto open = std::ranges::find(widths, -1); open != widths.end())
      *open += whole->width - total(widths.size());
    if (widths.size() != parts.size() || total(widths.size()) != whole->width) return std::nullopt;
    const size_t part = std::ranges::find(parts, tensor) - parts.begin();
    return Columns(whole, total(part), total(part + 1));
  }

  // x[:, first:end].
  std::optional<Terms> TermsOfSlice(const schema::Operator& slice) {
    const auto& options = OptionsOf<schema::StridedSliceOptions>(slice);
    const std::vector<int64_t> inputs = ToVector(slice.inputs());
    if (inputs.size() != 4) return std::nullopt;
    const Shape begins = body_.IntegersAt(inputs[1]);
    const Shape ends = body_.IntegersAt(inputs[2]);
    const std::optional<Terms> whole = TermsOf(inputs[0]);
    if (!whole || begins.size() != 2 || ends.size() != 2 ||
        body_.IntegersAt(inputs[3]) != Shape{1, 1} || options.end_is_offset() ||
        (options.ellipsis_mask() | options.new_axis_mask() | options.shrink_mask()) != 0 ||
        (options.begin_mask() & options.end_mask() & 1) == 0) {
      return std::nullopt;
    }
    return Columns(whole, (options.begin_mask() & 2) != 0 ? 0 : begins[1],
                   (options.end_mask() & 2) != 0 ? whole->width : ends[1]);
  }

  // With `before_activation`, of what its operator has before the activation that it fuses.
  std::optional<Terms> TermsOf(int64_t tensor, bool before_activation = false) {
    if (tensor == kAbsent || ++visits_ > kMostVisits || !loop_.graph().ok()) return std::nullopt;
    if (const std::optional<Value> bias = Parameter(tensor, 1))
      return Terms{.width = bias->count().value(), .biases = {*bias}};
    if (!IsReal(tensor)) return std::nullopt;
    if (before_activation || body_.ActivationOf(tensor) == schema::Activation::NONE) {
      if (const auto* op = body_.MakerOf(tensor, Code::FULLY_CONNECTED)) return TermsOfProduct(*op);
      if (const auto* op = body_.MakerOf(tensor, Code::ADD)) return TermsOfSum(*op);
      if (const auto* op = body_.MakerOf(tensor, Code::SPLIT))
        return TermsOfPart(*op, tensor, true);
      if (const auto* op = body_.MakerOf(tensor, Code::SPLIT_V))
        return TermsOfPart(*op, tensor, false);
      if (const auto* op = body_.MakerOf(tensor, Code::STRIDED_SLICE)) return TermsOfSlice(*op);
    }
    return Terms{.others = {tensor}};
  }

  // An activation that is an operator of its own, and its operand. Or none, and the tensor.
  std::pair<Nonlinearity, int64_t> Unwrap(int64_t tensor) const {
    using Fused = schema::Activation;
    for (const Nonlinearity& activation : {Nonlinearity{.code = Code::LOGISTIC},
                                           {.code = Code::TANH, .fused = Fused::TANH},
                                           {.code = Code::RELU, .fused = Fused::RELU},
                                           {.code = Code::RELU6, .fused = Fused::RELU6}}) {
      const auto operand = body_.OperandsOf(tensor, activation.code, 1);
      if (operand && IsReal(tensor)) return {activation, (*operand)[0]};
    }
    return {Nonlinearity(), tensor};
  }

  std::pair<Nonlinearity, std::optional<Terms>> Activated(int64_t tensor) {
    const auto [activation, operand] = Unwrap(tensor);
    if (operand != tensor) return {activation, TermsOf(operand)};
    return {{.fused = body_.ActivationOf(tensor)}, TermsOf(tensor, true)};
  }

  // The argument of which a tensor is this turn's element, or kAbsent.
  int SequenceOf(int64_t tensor) const {
    const auto operands = body_.OperandsOf(tensor, Code::GATHER, 2);
    if (!operands || !IsReal(tensor) || !form_.IsTurn(loop_, (*operands)[1])) return kAbsent;
    const auto& options = OptionsOf<schema::GatherOptions>(*body_.MakerOf(tensor, Code::GATHER));
    const int argument = body_.ArgumentOf((*operands)[0]);
    const bool is_element = argument != kAbsent && options.axis() == 0 &&
                            options.batch_rank() == 0 && loop_[argument].rank() == 3 &&
                            loop_[body_.ArgumentOf((*operands)[1])].rank() == 0 &&
                            form_.arguments[argument].role == Role::kInvariant;
    return is_element ? argument : kAbsent;
  }

  Value BiasOf(const Terms& terms) const {
    Value bias = loop_.graph().Filled({ScalarType::kFloat32, {units_}}, 0);
    for (const Value part : terms.biases) bias = bias + part;
    return bias;
  }

  // For terms that are one product of the turn's element, one of `state`, and biases.
  std::optional<Gate> GateOf(Nonlinearity activation, std::optional<Terms> terms, int64_t state) {
    if (!terms || terms->width != units_ || terms->products.size() != 2 || !terms->others.empty())
      return std::nullopt;
    if (terms->products[0].operand == state) std::swap(terms->products[0], terms->products[1]);
    const Terms::Product& given = terms->products[0];
    const Terms::Product& recalled = terms->products[1];
    const int sequence = SequenceOf(given.operand);
    if (recalled.operand != state || recalled.weights.size(1) != units_ || sequence == kAbsent ||
        loop_[sequence].sizes(1) != Sizes{start_.size(0), given.weights.size(1)} ||
        (sequence_ != kAbsent && sequence != sequence_)) {
      return std::nullopt;
    }
    sequence_ = sequence;
    return Gate{.activation = activation,
                .input_weights = given.weights,
                .weights = recalled.weights,
                .bias = BiasOf(*terms)};
  }

  std::optional<Gate> GateOf(int64_t tensor) {
    if (tensor == kAbsent) return std::nullopt;
    const auto [activation, terms] = Activated(tensor);
    return GateOf(activation, terms, output_);
  }

  // The gates are in the primitive's order, with the candidate last.
  std::optional<Match> Layer(Cell cell, const std::vector<Gate>& gates,
                             Nonlinearity shows_memory = {}) const {
    const auto differs = [&](const Gate& gate) { return gate.activation != gates[0].activation; };
    if (std::any_of(gates.begin(), gates.end() - 1, differs)) return std::nullopt;
    const auto joined = [&](Value Gate::*part) {
      std::vector<Value> parts;
      for (const Gate& gate : gates) parts.push_back(gate.*part);
      return Unsqueeze(Concat(parts, 0), {0});
    };
    lower::Activations activations = {.candidate = gates.back().activation};
    if (cell != Cell::kSimple) activations.gate = gates[0].activation;
    if (cell == Cell::kLstm) activations.output = shows_memory;
    return Match{.layer = {.settings = {.cell = cell},
                           .activations = {activations},
                           .input_weights = joined(&Gate::input_weights),
                           .weights = joined(&Gate::weights),
                           .bias = joined(&Gate::bias),
                           .output = Unsqueeze(start_, {1})},
                 .sequence = loop_[sequence_]};
  }

  // memory = forget * memory + input * candidate; output = gate * activation(memory).
  std::optional<Match> Lstm() {
    for (const auto& [shows, shown] : Either(next_, Code::MUL)) {
      const auto [activation, next_memory] = Unwrap(shown);
      const auto place = std::ranges::find(body_.outputs(), next_memory);
      for (const auto& [kept, admitted] : Either(next_memory, Code::ADD)) {
        const int memory = static_cast<int>(place - body_.outputs().begin());
        if (place == body_.outputs().end() || loop_[memory].type() != start_.type()) break;
        for (const auto& [admits, news] : Either(admitted, Code::MUL)) {
          const auto forget = GateOf(CofactorOf(kept, body_.inputs()[memory]));
          if (!forget) break;
          const auto input = GateOf(admits);
          const auto output = GateOf(shows);
          const auto candidate = GateOf(news);
          if (!input || !output || !candidate) break;
          auto match = Layer(Cell::kLstm, {*input, *output, *forget, *candidate}, activation);
          if (!match) continue;
          match->layer.memory = Unsqueeze(loop_[memory], {1});
          match->memory = memory;
          return match;
        }
      }
    }
    return std::nullopt;
  }

  bool IsOneMinus(int64_t difference, int64_t tensor) {
    const auto operands = body_.OperandsOf(difference, Code::SUB, 2);
    if (!operands || (*operands)[1] != tensor || !IsReal(difference)) return false;
    const std::optional<Value> one = body_.ConstantAt((*operands)[0]);
    return one && one->count() == 1 && one->rank() <= 2 && one->Double() == 1;
  }

  // The reset gate scales the last output, or its product.
  std::optional<Match> GruWith(const Gate& update, int64_t news) {
    auto [activation, terms] = Activated(news);
    if (!terms) return std::nullopt;
    for (const Terms::Product& product : terms->products) {
      const auto reset = GateOf(CofactorOf(product.operand, output_));
      const auto candidate = reset ? GateOf(activation, terms, product.operand) : std::nullopt;
      if (candidate) return Layer(Cell::kGru, {update, *reset, *candidate});
    }
    if (terms->others.size() != 1) return std::nullopt;
    for (const auto& [resets, scaled] : Either(terms->others[0], Code::MUL)) {
      const std::optional<Terms> recalled = TermsOf(scaled);
      if (!recalled || recalled->width != units_ || recalled->products.size() != 1 ||
          recalled->products[0].operand != output_ || !recalled->others.empty()) {
        continue;
      }
      terms->products.push_back(recalled->products[0]);
      terms->others.clear();
      const auto reset = GateOf(resets);
      const auto candidate = GateOf(activation, terms, output_);
      auto match =
          reset && candidate ? Layer(Cell::kGru, {update, *reset, *candidate}) : std::nullopt;
      if (!match) break;
      match->layer.settings.resets_product = true;
      match->layer.terms = BiasOf(*recalled).WithRank(3);
      return match;
    }
    return std::nullopt;
  }

  // output = update * output + (1 - update) * candidate.
  std::optional<Match> Gru() {
    for (const auto& [kept, admitted] : Either(next_, Code::ADD)) {
      const int64_t keeps = CofactorOf(kept, output_);
      for (const auto& [admits, news] : Either(admitted, Code::MUL)) {
        if (!IsOneMinus(admits, keeps)) continue;
        const std::optional<Gate> update = GateOf(keeps);
        return update ? GruWith(*update, news) : std::nullopt;
      }
    }
    return std::nullopt;
  }

  Node& loop_;
  LoopForm& form_;
  Dataflow& body_;
  const int64_t output_;  // The body's tensors for the last output, and for the next.
  const int64_t next_;
  const Value start_;
  int64_t units_ = 0;
  int sequence_ = kAbsent;
  int visits_ = 0;
};

// Whether a tensor of the body is the cell's next output, under a new first axis.
bool WrapsOutput(Node& loop, LoopForm& form, int output, int64_t tensor) {
  Dataflow& body = form.body;
  if (const auto expanded = body.OperandsOf(tensor, Code::EXPAND_DIMS, 2))
    return (*expanded)[0] == body.outputs()[output] && body.IntegersAt((*expanded)[1]) == Shape{0};
  const auto reshaped = body.OperandsOf(tensor, Code::RESHAPE, 2);
  return reshaped && (*reshaped)[0] == body.outputs()[output] &&
         lower::Join({{1}, loop[output].shape()}) == body.IntegersAt((*reshaped)[1]);
}

std::optional<std::vector<Value>> WithOutput(Node& loop, LoopForm& form, int output) {
  std::optional<Matcher::Match> match = Matcher(&loop, &form, output).Run();
  if (!match) return std::nullopt;
  // Keras keeps all outputs in a list, or the last in a list of one.
  const ValueType wrapped(ScalarType::kFloat32, lower::Join({{1}, loop[output].shape()}));
  for (int i = 0; i < loop.input_count(); ++i) {
    const auto& [role, element] = form.arguments[i];
    const bool is_other = role == Role::kCarried && i != output && i != match->memory;
    if ((role == Role::kList && !WrapsOutput(loop, form, output, element)) ||
        (is_other &&
         (loop[i].type() != wrapped || !WrapsOutput(loop, form, output, form.body.outputs()[i])))) {
      return std::nullopt;
    }
  }
  const Size steps = form.most_turns->AsCount(match->sequence.size(0));
  const std::vector<Value> given = RunRecurrent(match->layer, match->sequence.Slice(0, 0, steps));
  std::vector<Value> results = loop.Inputs();
  for (int i = 0; i < results.size(); ++i) {
    const Role role = form.arguments[i].role;
    if (role == Role::kCounter) {
      results[i] = results[i] + steps;
    } else if (role == Role::kList) {
      results[i] = Overwritten(results[i], given[0].At(2, 0));
    } else if (i == output || i == match->memory) {
      results[i] = given[i == output ? 1 : 2].At(1, 0);
    } else if (role == Role::kCarried) {
      const Value last = given[1].At(1, 0).WithRank(3);
      results[i] = steps.min() > 0
                       ? last
                       : Select(Greater(loop.graph().SizeValue(steps), 0), last, results[i]);
    }
  }
  return results;
}

}  // namespace

std::optional<std::vector<Value>> AsRecurrentLayer(Node& loop, LoopForm& form) {
  // An LSTM's output and memory, and a list of one.
  constexpr int kMostCarried = 3;
  if (!form.is_counted || std::ranges::count(form.arguments, Role::kCarried,
                                             &LoopForm::Argument::role) > kMostCarried) {
    return std::nullopt;
  }
  for (int i = 0; i < loop.input_count(); ++i) {
    if (form.arguments[i].role != Role::kCarried) continue;
    if (auto results = WithOutput(loop, form, i)) return results;
  }
  return std::nullopt;
}

}  // namespace ingot::tflite
