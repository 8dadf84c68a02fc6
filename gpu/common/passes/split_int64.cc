
#include <cstdint>
#include <map>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/scalar.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/passes/int64_needs.h"
#include "gpu/common/passes/passes.h"

namespace ingot {
namespace {

constexpr ScalarType kInt32 = ScalarType::kInt32;
constexpr ScalarType kInt64 = ScalarType::kInt64;

Sizes WithLastAxis(Sizes shape, int64_t size) {
  shape.push_back(size);
  return shape;
}

double LowWordOf(double number) { return static_cast<int32_t>(ConvertScalar<int64_t>(number)); }

// The low word comes first, as in the host's memory.
Tensor Words(const Tensor& tensor) {
  Shape shape = tensor.shape();
  shape.push_back(2);
  return {{.scalar = kInt32, .shape = shape}, tensor.Loaded().bytes()};
}

// Appends terms to an expression.
class Terms {
 public:
  int Add(Term term) {
    terms_.push_back(std::move(term));
    return static_cast<int>(terms_.size()) - 1;
  }
  int Cast(int term, ScalarType type) {
    return terms_[term].type == type ? term
                                     : Add({.op = MapOp::kCast, .type = type, .arguments = {term}});
  }

  int Joined(int low, int high) {
    const int mask =
        Add({.op = MapOp::kLiteral, .type = kInt64, .literal = 0xffffffff, .has_64_bits = true});
    return In64Bits(MapOp::kOr, In64Bits(MapOp::kAnd, Cast(low, kInt64), mask),
                    In64Bits(MapOp::kShiftLeft, Cast(high, kInt64), WordBits()));
  }
  // `which` is an int32 term: 0 for the low word, and 1 for the high one.
  int Word(int term, int which) {
    const int low = Cast(term, kInt32);
    const int high = Cast(In64Bits(MapOp::kShiftRight, term, WordBits()), kInt32);
    return Add({.op = MapOp::kSelect,
                .type = kInt32,
                .arguments = {Cast(which, ScalarType::kBool), high, low}});
  }

  Expression Finish(int result) && {
    if (result + 1 != terms_.size()) Add(Term(terms_[result]));
    return std::move(terms_);
  }

 private:
  int WordBits() { return Add({.op = MapOp::kLiteral, .type = kInt64, .literal = 32}); }
  int In64Bits(MapOp op, int x, int y) {
    return Add({.op = op, .type = kInt64, .arguments = {x, y}, .has_64_bits = true});
  }

  Expression terms_;
};

// In the new graph an int64 is either split, or one word that has the type int64 or int32.
class Splitter {
 public:
  explicit Splitter(const Graph& graph)
      : graph_(graph),
        needs_(graph),
        b_(Builder::Like(graph)),
        renamed_(graph.size()),
        is_split_(graph.size()) {}

  absl::StatusOr<Graph> Run() && {
    for (const Port& port : graph_.inputs) {
      // Only a split input may hold any number: a run checks that the others fit 32 bits.
      ValueType type = graph_[port.value].type;
      is_split_[port.value] = type.scalar == kInt64 && needs_.need(port.value) != Need::kIndex;
      if (is_split_[port.value]) type = {kInt32, WithLastAxis(type.shape, 2)};
      renamed_[port.value] = b_.Input(port.name, type);
    }
    for (ValueId value = 0; value < graph_.size(); ++value) {
      if (graph_[value].Is<op::Input>()) continue;
      b_.ResumeOrigin(graph_[value].origin);
      is_split_[value] = needs_.NeedsTwoWords(value);
      renamed_[value] = graph_[value].Is<op::Map>() ? Map(value)
                        : is_split_[value]          ? Split(value)
                                                    : Whole(value);
      RETURN_IF_ERROR(b_.status());
    }
    for (const Port& port : graph_.outputs) {
      const Node& node = graph_[port.value];
      b_.ResumeOrigin(node.origin);
      b_.Output(port.name, is_split_[port.value] ? renamed_[port.value]
                                                 : b_.Cast(renamed_[port.value], node.type.scalar));
    }
    ASSIGN_OR_RETURN(Graph result, std::move(b_).Finish());
    Describe(result.inputs, graph_.inputs);
    Describe(result.outputs, graph_.outputs);
    return result;
  }

 private:
  void Describe(std::vector<Port>& ports, const std::vector<Port>& originals) const {
    for (int i = 0; i < ports.size(); ++i) {
      const ValueId value = ports[i].value;
      ports[i] = originals[i];
      ports[i].value = value;
      ports[i].is_split = is_split_[originals[i].value];
    }
  }

  // With `keeps_axis`, the result has a last axis of size 1.
  ValueId Word(ValueId old, int which, bool keeps_axis) {
    const Sizes& shape = graph_[old].type.shape;
    if (!is_split_[old])
      return keeps_axis ? b_.Reshape(renamed_[old], WithLastAxis(shape, 1)) : renamed_[old];
    op::View view = op::IdentityView(shape);
    view.start.push_back(which);
    if (keeps_axis) view.axes.emplace_back();
    return b_.Add(std::move(view), {renamed_[old]});
  }

  // An int32 that is 0 and 1 along the last axis of a split value.
  ValueId WordNumbers(int rank) {
    return b_.Reshape(b_.Add(op::Range{.start = 0, .count = 2}, {}),
                      WithLastAxis(Sizes(rank, 1), 2));
  }

  ValueId BothWords(ValueId old) {
    if (is_split_[old]) return renamed_[old];
    const ValueId word = Word(old, 0, true);
    Terms terms;
    const int value = terms.Cast(terms.Add({.type = b_.type(word).scalar, .operand = 0}), kInt64);
    const int result = terms.Word(value, terms.Add({.type = kInt32, .operand = 1}));
    return b_.Add(op::Map{std::move(terms).Finish(result)},
                  {word, WordNumbers(graph_[old].type.rank())});
  }

  // A split result is computed once for each of its words.
  ValueId Map(ValueId old) {
    const Node& node = graph_[old];
    Terms terms;
    std::vector<ValueId> inputs;
    std::map<std::pair<int, int>, int> operands;  // By the old operand and its word.
    const auto add_operand = [&](ValueId input) {
      inputs.push_back(input);
      return terms.Add(
          {.type = b_.type(input).scalar, .operand = static_cast<int>(inputs.size()) - 1});
    };
    const auto word = [&](int operand, int which) {
      const auto [known, is_new] = operands.try_emplace({operand, which});
      if (is_new) known->second = add_operand(Word(node.inputs[operand], which, is_split_[old]));
      return known->second;
    };
    for (int operand = 0; operand < node.inputs.size(); ++operand) word(operand, 0);

    std::vector<int> placed;
    for (Term term : needs_.MarkedExpression(old)) {
      if (term.op == MapOp::kOperand) {
        const int low = word(term.operand, 0);
        placed.push_back(term.has_64_bits ? terms.Joined(low, word(term.operand, 1))
                                          : terms.Cast(low, term.type));
        continue;
      }
      if (term.type == kInt64 && !term.has_64_bits) term.literal = LowWordOf(term.literal);
      for (int& argument : term.arguments) argument = placed[argument];
      placed.push_back(terms.Add(std::move(term)));
    }
    int result = placed.back();
    if (is_split_[old]) result = terms.Word(result, add_operand(WordNumbers(node.type.rank())));
    return b_.Add(op::Map{std::move(terms).Finish(result)}, std::move(inputs));
  }

  ValueId Whole(ValueId old) {
    const Node& node = graph_[old];
    op::Any primitive = node.op;
    std::vector<ValueId> inputs;
    for (const ValueId input : node.inputs) {
      const bool is_cut = needs_.NeedsTwoWords(input) && !node.Is<op::Gather>() &&
                          !node.Is<op::Scatter>() && node.type.scalar != kInt64;
      if (is_cut) return Refuse(node);
      inputs.push_back(Word(input, 0, false));
    }
    if (node.type.scalar != kInt64) return b_.Add(std::move(primitive), std::move(inputs));

    // An index that does not fit stays as it is, and is then refused by name.
    const auto* constant = node.As<op::Constant>();
    if (constant && needs_.need(old) == Need::kLowWord && !needs_.range(old).Fits(kInt32)) {
      return b_.Constant(Tensor::OfInt64s({.scalar = kInt32, .shape = constant->tensor.shape()},
                                          constant->tensor.ToInts()));
    }
    if (auto* view = std::get_if<op::View>(&primitive); view && needs_.need(old) != Need::kIndex) {
      view->fill = LowWordOf(view->fill);
    }
    if (node.Is<op::Concat>() || node.Is<op::Scatter>()) {
      const ScalarType first = b_.type(inputs[0]).scalar;
      for (int i = 1; i < inputs.size(); ++i) {
        if (node.Is<op::Concat>() || i == 2) inputs[i] = b_.Cast(inputs[i], first);
      }
    }
    return b_.Add(std::move(primitive), std::move(inputs));
  }

  // The border is zero in both words, so another is mixed in before the view and out after it.
  ValueId SplitView(op::View view, ValueId words) {
    const bool fills = view.fill != 0 && view.border == op::Border::kFill;
    const Tensor fill = Words(Tensor::OfDoubles({.scalar = kInt64, .shape = {}}, {view.fill}));
    const auto mixed = [&](ValueId x) {
      return fills ? b_.Map(MapOp::kXor, {x, b_.Constant(fill)}) : x;
    };
    view.axes.push_back({.size = 2, .source = static_cast<int>(view.start.size())});
    view.start.push_back(0);
    view.fill = 0;
    return mixed(b_.Add(std::move(view), {mixed(words)}));
  }

  ValueId Split(ValueId old) {
    const Node& node = graph_[old];
    if (const auto* constant = node.As<op::Constant>()) return b_.Constant(Words(constant->tensor));
    if (node.inputs.empty()) return Refuse(node);
    const ValueId first = BothWords(node.inputs[0]);
    if (const auto* view = node.As<op::View>()) return SplitView(*view, first);
    if (node.Is<op::Reshape>()) return b_.Reshape(first, WithLastAxis(node.type.shape, 2));
    if (node.Is<op::Gather>()) return b_.Add(node.op, {first, Word(node.inputs[1], 0, true)});
    if (const auto* scatter = node.As<op::Scatter>(); scatter && scatter->replaces) {
      const ValueId updates = BothWords(node.inputs[2]);
      return b_.Add(node.op, {first, b_.Broadcast(Word(node.inputs[1], 0, true), b_.shape(updates)),
                              updates});
    }
    if (!node.Is<op::Concat>()) return Refuse(node);
    std::vector<ValueId> parts = {first};
    for (int i = 1; i < node.inputs.size(); ++i) parts.push_back(BothWords(node.inputs[i]));
    return b_.Add(node.op, std::move(parts));
  }

  ValueId Refuse(const Node& node) {
    return b_.Fail(absl::UnimplementedError(absl::StrCat(
        "a ", op::NameOf(node.op),
        " of int64 values that may exceed 32 bits is not supported. Cast them to int32 first")));
  }

  const Graph& graph_;
  const Int64Needs needs_;
  Builder b_;
  std::vector<ValueId> renamed_;
  std::vector<bool> is_split_;
};

}  // namespace

absl::StatusOr<Graph> SplitInt64(const Graph& graph) {
  return HasInt64(graph) ? Splitter(graph).Run() : graph;
}

}  // namespace ingot
