#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "gpu/common/ir/matching.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/patterns.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

constexpr int64_t kWidestHead = 1024;

// A reduction of `of`, or something made from one.
struct Statistic {
  ValueId of = 0;
  std::vector<int> axes;
  float epsilon = 0;
};

class Recognizer {
 public:
  explicit Recognizer(Builder& builder) : builder_(builder), match_(builder) {}

  // Gives the composite that computes `value`, or `value`.
  ValueId Replace(ValueId value) {
    if (builder_.node(value).type.scalar != ScalarType::kFloat32) return value;
    for (const auto form : {&Recognizer::Softmax, &Recognizer::SafeSoftmax, &Recognizer::Norm,
                            &Recognizer::FoldedNorm, &Recognizer::QuarterTurn, &Recognizer::Roll,
                            &Recognizer::Lattice, &Recognizer::Tail}) {
      if (const std::optional<ValueId> composite = (this->*form)(value)) return *composite;
    }
    return value;
  }

 private:
  std::optional<Statistic> Reduction(ValueId value, op::Combine how) const {
    const Node& node = builder_.node(value);
    const auto* reduce = node.As<op::Reduce>();
    if (reduce == nullptr || reduce->combine != how) return std::nullopt;
    return Statistic{.of = node.inputs[0], .axes = reduce->axes};
  }

  Size CountOf(const Statistic& statistic) const {
    Size count = 1;
    for (const int axis : statistic.axes) count *= builder_.node(statistic.of).type.shape[axis];
    return count;
  }

  std::optional<Statistic> Mean(ValueId value) const {
    if (const auto divided = match_.OverSize(value)) {
      auto sum = Reduction(divided->first, op::Combine::kSum);
      return sum && CountOf(*sum) == divided->second ? sum : std::nullopt;
    }
    const auto scaled = match_.Scaled(value);
    if (!scaled) return std::nullopt;
    auto sum = Reduction(scaled->first, op::Combine::kSum);
    if (!sum) return std::nullopt;
    const Size count = CountOf(*sum);
    if (!count.is_fixed() ||
        std::abs(scaled->second * static_cast<double>(count.value()) - 1) > 2e-7)
      return std::nullopt;
    return sum;
  }

  // mean(of * of) + epsilon
  std::optional<Statistic> MeanSquare(ValueId value) const {
    for (const auto& [a, b] : match_.Operands(value, MapOp::kAdd)) {
      const auto mean = Mean(a);
      const auto root = mean ? RootOfSquare(builder_.graph(), mean->of) : std::nullopt;
      const auto epsilon = match_.Scalar(b);
      if (root && epsilon)
        return Statistic{.of = *root, .axes = mean->axes, .epsilon = static_cast<float>(*epsilon)};
    }
    return std::nullopt;
  }

  std::optional<Statistic> Deviation(ValueId value) const {
    const auto square = match_.Operand(value, MapOp::kSqrt);
    return square ? MeanSquare(*square) : std::nullopt;
  }

  std::optional<Statistic> InverseDeviation(ValueId value) const {
    if (const auto square = match_.Operand(value, MapOp::kRsqrt)) return MeanSquare(*square);
    for (const auto& [a, b] : match_.Operands(value, MapOp::kDivide)) {
      if (match_.Scalar(a) == 1.0) return Deviation(b);
    }
    return std::nullopt;
  }

  // Gives x where `value` is x - mean(x).
  std::optional<ValueId> Centered(ValueId value, const std::vector<int>& axes) const {
    for (const auto& [x, b] : match_.Operands(value, MapOp::kSubtract)) {
      const auto mean = Mean(b);
      if (mean && mean->of == x && mean->axes == axes) return x;
    }
    return std::nullopt;
  }

  std::optional<ValueId> NormOf(ValueId value, const std::optional<Statistic>& spread) {
    if (!spread) return std::nullopt;
    // Exporters often subtract the mean twice, once for the variance and once for the result.
    const auto x = Centered(value, spread->axes);
    if (x && x == Centered(spread->of, spread->axes)) {
      return builder_.Add(op::Norm{.axes = spread->axes, .epsilon = spread->epsilon}, {*x});
    }
    if (value != spread->of) return std::nullopt;
    return builder_.Add(
        op::Norm{.axes = spread->axes, .epsilon = spread->epsilon, .centered = false}, {value});
  }

  std::optional<ValueId> Norm(ValueId value) {
    for (const auto& [a, b] : match_.Operands(value, MapOp::kDivide))
      return NormOf(a, Deviation(b));
    for (const auto& [a, b] : match_.Operands(value, MapOp::kMultiply)) {
      if (const auto norm = NormOf(a, InverseDeviation(b))) return norm;
    }
    return std::nullopt;
  }

  // Keras writes x * s + (beta - mean(x) * s), where s is gamma over the deviation.
  std::optional<ValueId> FoldedNorm(ValueId value) {
    for (const auto& [product, offset] : match_.Operands(value, MapOp::kAdd)) {
      for (const auto& [x, s] : match_.Operands(product, MapOp::kMultiply)) {
        for (const auto& [beta, shift] : match_.Operands(offset, MapOp::kSubtract)) {
          if (const auto scaled = ScaledNorm(x, s, shift))
            return builder_.Map(MapOp::kAdd, {*scaled, beta});
        }
      }
    }
    return std::nullopt;
  }

  std::optional<ValueId> ScaledNorm(ValueId x, ValueId s, ValueId shift) {
    for (const auto& [m, same_s] : match_.Operands(shift, MapOp::kMultiply)) {
      const auto mean = Mean(m);
      if (same_s != s || !mean || mean->of != x) continue;
      for (const auto& [inverse, gamma] : match_.Operands(s, MapOp::kMultiply)) {
        const auto spread = InverseDeviation(inverse);
        if (!spread || spread->axes != mean->axes || Centered(spread->of, mean->axes) != x)
          continue;
        const ValueId norm =
            builder_.Add(op::Norm{.axes = spread->axes, .epsilon = spread->epsilon}, {x});
        return builder_.Map(MapOp::kMultiply, {norm, gamma});
      }
    }
    return std::nullopt;
  }

  // e / sum(e), where e is exp(x - max(x)).
  std::optional<ValueId> Softmax(ValueId value) {
    for (const auto& [e, total] : match_.Operands(value, MapOp::kDivide)) {
      const auto sum = Reduction(total, op::Combine::kSum);
      const auto shifted = match_.Operand(e, MapOp::kExp);
      if (!sum || sum->of != e || sum->axes.size() != 1 || !shifted) break;
      for (const auto& [x, greatest] : match_.Operands(*shifted, MapOp::kSubtract)) {
        const auto max = Reduction(greatest, op::Combine::kMax);
        if (max && max->of == x && max->axes == sum->axes)
          return builder_.Add(op::Softmax{.axis = sum->axes[0]}, {x});
      }
    }
    return std::nullopt;
  }

  // GELU's 1 + erf(x) is erfc(-x), which is shorter and keeps its small values.
  std::optional<ValueId> Tail(ValueId value) {
    for (const auto& [erf, one] : match_.Operands(value, MapOp::kAdd)) {
      const auto x = match_.Operand(erf, MapOp::kErf);
      if (x && match_.Scalar(one) == 1.0 && builder_.type(*x) == builder_.type(value))
        return builder_.Map(MapOp::kErfc, {builder_.Map(MapOp::kNegate, {*x})});
    }
    return std::nullopt;
  }

  // PyTorch's attention replaces the NaNs of a wholly masked row by zeros.
  std::optional<ValueId> SafeSoftmax(ValueId value) {
    const std::vector<ValueId> choice = ArgumentsOf(builder_.node(value), MapOp::kSelect);
    if (choice.empty() || match_.Operand(choice[0], MapOp::kIsNan) != choice[2])
      return std::nullopt;
    const Node& weights = builder_.node(choice[2]);
    const auto* softmax = weights.As<op::Softmax>();
    if (softmax == nullptr || softmax->logarithm || match_.Scalar(choice[1]) != 0)
      return std::nullopt;
    return builder_.Add(op::Softmax{.axis = softmax->axis, .zeroes_masked_rows = true},
                        weights.inputs);
  }

  // Rotary embeddings write concat(-b, a) for two halves of one tensor. As a view times signs, that
  // is stored nowhere.
  std::optional<ValueId> QuarterTurn(ValueId value) {
    const Node node = builder_.node(value);
    const auto* concat = node.As<op::Concat>();
    if (concat == nullptr || node.inputs.size() != 2) return std::nullopt;
    const auto negated = match_.Operand(node.inputs[0], MapOp::kNegate);
    const Size& length = node.type.shape[concat->axis];
    if (!negated || !length.is_fixed() || length.value() > kWidestHead) return std::nullopt;
    const std::optional<ValueId> swapped = BothViews(*negated, node.inputs[1], concat->axis);
    if (!swapped) return std::nullopt;
    Shape shape(node.type.rank(), 1);
    shape[concat->axis] = length.value();
    std::vector<float> signs(length.value(), 1);
    std::fill_n(signs.begin(), signs.size() / 2, -1);
    return builder_.Map(MapOp::kMultiply, {builder_.Reshape(*swapped, node.type.shape),
                                           builder_.Constant(Tensor::OfFloats(shape, signs))});
  }

  // A roll is exported as two slices that trade places. As a view that wraps, it is stored nowhere.
  std::optional<ValueId> Roll(ValueId value) {
    const Node node = builder_.node(value);
    const auto* concat = node.As<op::Concat>();
    if (concat == nullptr || node.inputs.size() != 2) return std::nullopt;
    const Node tail = builder_.node(node.inputs[0]);
    const Node head = builder_.node(node.inputs[1]);
    const Sizes& shape = node.type.shape;
    if (!tail.Is<op::View>() || head.inputs != tail.inputs ||
        builder_.shape(tail.inputs[0]) != shape)
      return std::nullopt;
    const auto is_slice = [&](const Node& slice, const Size& first) {
      const auto* view = slice.As<op::View>();
      for (int axis = 0; view != nullptr && axis < shape.size(); ++axis) {
        const auto& [size, source, step] = view->axes[axis];
        if (view->start[axis] != (axis == concat->axis ? first : 0) ||
            (size != 1 && (source != axis || step != 1))) {
          return false;
        }
      }
      return view != nullptr;
    };
    const Size shift = head.type.shape[concat->axis];
    if (!is_slice(head, 0) || !is_slice(tail, shift) || !shape[concat->axis].is_fixed())
      return std::nullopt;
    op::View rolled = op::IdentityView(shape);
    rolled.start[concat->axis] = shift;
    rolled.border = op::Border::kWrap;
    return builder_.Add(rolled, tail.inputs);
  }

  // Space-to-depth is often written as a Concat of strided slices.
  std::optional<ValueId> Lattice(ValueId value) {
    const Node node = builder_.node(value);
    const auto* concat = node.As<op::Concat>();
    if (concat == nullptr || node.inputs.size() != 4) return std::nullopt;
    const auto first = BothViews(node.inputs[0], node.inputs[1], concat->axis);
    const auto second = BothViews(node.inputs[2], node.inputs[3], concat->axis);
    const auto all = first && second ? BothViews(*first, *second, concat->axis) : std::nullopt;
    return all ? std::optional(builder_.Reshape(*all, node.type.shape)) : std::nullopt;
  }

  // One view with the two side by side along a new axis, if they differ only in where they start
  // along one.
  std::optional<ValueId> BothViews(ValueId first, ValueId second, int axis) {
    const auto* a = builder_.node(first).As<op::View>();
    const auto* b = builder_.node(second).As<op::View>();
    const std::vector<ValueId> inputs = builder_.node(first).inputs;
    if (a == nullptr || b == nullptr || inputs != builder_.node(second).inputs) return std::nullopt;
    const auto is_same = [](const op::View::Axis& x, const op::View::Axis& y) {
      return x.size == y.size && x.source == y.source && x.step == y.step;
    };
    const Sizes input = builder_.shape(inputs[0]);
    const auto source =
        static_cast<int>(std::ranges::mismatch(a->start, b->start).in1 - a->start.begin());
    if (source == input.size() || a->axes.size() == kMaxRank ||
        !std::ranges::equal(a->axes, b->axes, is_same) || !op::StaysInside(*a, input) ||
        !op::StaysInside(*b, input)) {
      return std::nullopt;
    }
    Sizes start = a->start;
    const Size step = b->start[source] - std::exchange(start[source], b->start[source]);
    if (start != b->start || !step.is_fixed()) return std::nullopt;
    op::View both = *a;
    both.axes.insert(both.axes.begin() + axis, {.size = 2, .source = source, .step = step.value()});
    return builder_.Add(both, inputs);
  }

  Builder& builder_;
  Patterns match_;
};

}  // namespace

absl::StatusOr<Graph> RecognizeComposites(const Graph& graph) {
  return Rewrite(graph, [](Builder& builder, const Node& node, ValueId /*old*/) {
    return Recognizer(builder).Replace(Keep(builder, node));
  });
}

}  // namespace ingot
