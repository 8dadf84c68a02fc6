#include "gpu/common/import/lower/random.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/control_flow.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/ir/value_type.h"

namespace ingot::lower {
namespace {

constexpr char kCounter[] = "random:runs";
constexpr char kNextCounter[] = "random:runs:next";
constexpr ScalarType kInt = ScalarType::kInt32;
constexpr ScalarType kFloat = ScalarType::kFloat32;

// Writes one Map term by term. As Maps of their own, the rounds would be too many to fuse.
class Terms {
 public:
  int Input(int operand) { return Add({.type = kInt, .operand = operand}); }
  int Number(ScalarType type, double value) {
    return Add({.op = MapOp::kLiteral, .type = type, .literal = value});
  }
  int Apply(MapOp op, std::vector<int> arguments) {
    const ScalarType type = op == MapOp::kCast ? kFloat : terms_[arguments[0]].type;
    return Add({.op = op, .type = type, .arguments = std::move(arguments)});
  }
  int With(MapOp op, int x, double number) {
    return Apply(op, {x, Number(terms_[x].type, number)});
  }

  // A shift to the right keeps the sign, which the mask removes.
  int TopBits(int x, int count) {
    return With(MapOp::kAnd, With(MapOp::kShiftRight, x, 32 - count), (1 << count) - 1);
  }
  int Rotated(int x, int by) {
    return Apply(MapOp::kOr, {With(MapOp::kShiftLeft, x, by), TopBits(x, by)});
  }
  int Fraction(int bits) {
    return With(MapOp::kMultiply, Apply(MapOp::kCast, {TopBits(bits, 24)}), 0x1p-24);
  }

  op::Map Finish() && { return {std::move(terms_)}; }

 private:
  int Add(Term term) {
    terms_.push_back(std::move(term));
    return static_cast<int>(terms_.size()) - 1;
  }

  Expression terms_;
};

// Inputs 0 and 1 are the counter, and 2 and 3 the key. The rest are the turns of loops.
std::array<int, 2> Threefry(Lowering& graph, Terms& terms) {
  constexpr int32_t kOddFactor = 0x61c88647;
  constexpr int kRounds = 20;
  constexpr int kRotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  constexpr int32_t kParity = 0x1bd11bda;
  std::array<int, 2> x = {terms.Input(0), terms.Input(1)};
  std::array<int, 3> key = {terms.Input(2), terms.Input(3)};
  for (int loop = 0; loop < OpenTurns(graph).size(); ++loop) {
    key[1] = terms.Apply(MapOp::kAdd,
                         {terms.With(MapOp::kMultiply, key[1], kOddFactor), terms.Input(4 + loop)});
  }
  key[2] = terms.With(MapOp::kXor, terms.Apply(MapOp::kXor, {key[0], key[1]}), kParity);
  for (int round = 0;; ++round) {
    if (const int turn = round / 4; round % 4 == 0) {
      x[0] = terms.Apply(MapOp::kAdd, {x[0], key[turn % 3]});
      x[1] = terms.With(MapOp::kAdd, terms.Apply(MapOp::kAdd, {x[1], key[(turn + 1) % 3]}), turn);
    }
    if (round == kRounds) return x;
    x[0] = terms.Apply(MapOp::kAdd, {x[0], x[1]});
    x[1] = terms.Apply(MapOp::kXor, {terms.Rotated(x[1], kRotations[round % 8]), x[0]});
  }
}

Value Draw(Lowering& graph, const Sizes& shape, uint32_t seed, Terms terms) {
  const std::vector<Port>& inputs = graph.builder().graph().inputs;
  const auto counter = std::find_if(inputs.rbegin(), inputs.rend(),
                                    [](const Port& port) { return port.name == kCounter; });
  if (counter == inputs.rend()) return graph.Refuse("a random start for a variable");
  const Value run = Value(&graph, counter->value).Flatten();
  if (!graph.Require(CheckShape(shape).ok(), "the shape is out of range")) return run;
  // A Range stays a formula, where a table of positions would be stored.
  const Value positions =
      graph.Adopt(graph.builder().Add(op::Range{.count = ElementCount(shape)}, {}));
  std::vector<Value> others = {run, graph.Integers({std::bit_cast<int32_t>(seed)}, kInt),
                               graph.Integers({graph.builder().origin()}, kInt)};
  for (const Size& turn : OpenTurns(graph)) others.push_back(graph.SizeValue(turn).Flatten());
  return positions.Apply(std::move(terms).Finish(), others).Reshape(shape);
}

}  // namespace

Feed RunCounter() { return {.name = kCounter, .type = ValueType(kInt, {})}; }

absl::Status CountRuns(Graph& graph) {
  int namesakes = 0;
  for (const std::vector<Port>* ports : {&graph.inputs, &graph.outputs}) {
    for (const Port& port : *ports) {
      for (const char* name : {kCounter, kNextCounter})
        namesakes += port.name == name || port.alias == name ? 1 : 0;
    }
  }
  if (namesakes > 1) {
    return absl::UnimplementedError(
        absl::StrCat("the names \"", kCounter, "\" and \"", kNextCounter,
                     "\" belong to the state of the random operators. Rename the model's port."));
  }
  Terms next;
  next.With(MapOp::kAdd, next.Input(0), 1);
  graph.outputs.push_back({.name = kNextCounter, .value = graph.size()});
  graph.nodes.push_back({.op = std::move(next).Finish(),
                         .inputs = {graph.inputs.back().value},
                         .type = RunCounter().type});
  graph.states.push_back({.input = kCounter, .output = kNextCounter});
  return absl::OkStatus();
}

Value RandomUniform(Lowering& graph, const Sizes& shape, uint32_t seed) {
  Terms terms;
  terms.Fraction(Threefry(graph, terms)[0]);
  return Draw(graph, shape, seed, std::move(terms));
}

// By Box and Muller's transform. The angle stays within a half turn, where every API is accurate.
Value RandomNormal(Lowering& graph, const Sizes& shape, uint32_t seed) {
  Terms terms;
  const std::array<int, 2> bits = Threefry(graph, terms);
  const int logarithm =
      terms.Apply(MapOp::kLog, {terms.With(MapOp::kAdd, terms.Fraction(bits[0]), 0x1p-24)});
  const int square = terms.With(MapOp::kMax, terms.With(MapOp::kMultiply, logarithm, -2), 0);
  const int radius = terms.Apply(MapOp::kSqrt, {square});
  const int angle = terms.With(MapOp::kMultiply, terms.Fraction(bits[1]), std::numbers::pi);
  terms.Apply(MapOp::kMultiply, {radius, terms.Apply(MapOp::kCos, {angle})});
  return Draw(graph, shape, seed, std::move(terms));
}

// A class is the number of running totals that a uniform share of the whole has passed.
Value Multinomial(Value logits, const Size& count, uint32_t seed) {
  if (!logits.RequireRank(2)) return logits;
  const Size last = logits.size(1) - 1;
  const Value totals =
      Unsqueeze(CumulativeSum(logits.Apply(op::Softmax{.axis = 1}), 1, false, false), {1});
  const Value shares =
      RandomUniform(logits.graph(), {logits.size(0), count, 1}, seed) * totals.Slice(2, last, 1);
  return Min(Sum(LessEqual(totals, shares).Cast(kInt), {2}, false), last);
}

}  // namespace ingot::lower
