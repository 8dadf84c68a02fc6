#include "gpu/tests/random_graph.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/testing/recurrent_layers.h"
#include "gpu/tests/conditioning.h"
#include "gpu/tests/random_layers.h"

namespace ingot {
namespace {

constexpr ScalarType kFloat = ScalarType::kFloat32;

// Each step adds a few nodes without much care, and is taken back if they are not valid, small and
// well conditioned.
class Generator : public Builder {
 public:
  Generator(Dice& dice, const SampleKind& kind)
      : dice_(&dice),
        varies_(kind.varies),
        most_elements_(kind.most_elements),
        rows_(kind.rows, Conditioning(kind.allows_precision_loss)) {}

  Sample Run() && {
    if (varies_) {
      AddSymbols();
    } else {
      values_.push_back(NewInput({kFloat, AnyShape(dice_->Between(0, kMaxModelRank))}));
    }
    for (int steps = dice_->Between(2, 16); steps > 0;) {
      Generator longer = *this;
      if (!longer.Step()) continue;
      *this = std::move(longer);
      --steps;
    }
    std::vector<bool> is_used(size());
    for (const Node& node : graph().nodes) {
      for (const ValueId input : node.inputs) is_used[input] = true;
    }
    for (const ValueId value : values_) {
      if (is_used[value] && value != values_.back() && !dice_->OneIn(12)) continue;
      Output(absl::StrCat("output ", graph().outputs.size()), value);
    }
    Sample sample;
    for (const Conditioning& row : rows_) sample.rows.push_back(row.inputs);
    sample.graph = std::move(*this).Finish().value();
    if (varies_) sample.graph.sample = dice_->Among(rows_).sizes;
    return sample;
  }

 private:
  // Some ranges reach beyond the runs, so that conditions can cut them short.
  Size AnySymbol() {
    const int multiple = dice_->Among<int>({1, 1, 1, 1, 2, 4});
    const int least = dice_->Among<int>({0, 0, 1, 1, 1, 2, 3, 5});
    const int most =
        least + std::max(dice_->Among<int>({1, 2, 4, 7, 8, 15, 17, 33, 70, 130}) / multiple, 1);
    for (int row = 0; row < rows_.size(); ++row) {
      const int between =
          dice_->OneIn(4) ? dice_->Among<int>({least, most}) : dice_->Between(least, most);
      rows_[row].sizes.push_back(int64_t{multiple} * (row == 0   ? least
                                                      : row == 1 ? most
                                                                 : between));
    }
    return NewSymbol(absl::StrCat("s", symbols_.size()), dice_->OneIn(5) ? 0 : multiple * least,
                     multiple * most + dice_->Below(multiple));
  }

  // The last input has as many of them as it can hold.
  void AddSymbols() {
    Sizes sizes;
    for (int left = dice_->Between(1, 3); left > 0; --left) {
      const Size symbol = symbols_.emplace_back(AnySymbol());
      if ((ElementCount(sizes) * symbol).max() <= most_elements_ / 4) {
        sizes.push_back(symbol);
      } else {
        values_.push_back(NewInput({kFloat, {symbol}}));
      }
    }
    for (int left = dice_->Below(kMaxModelRank + 1 - std::ssize(sizes)); left > 0; --left) {
      const int64_t size = AnyFixedSize();
      if (ElementCount(sizes).max() * size <= most_elements_) sizes.push_back(size);
    }
    values_.push_back(NewInput({kFloat, Permuted(sizes)}));
  }

  bool Step() {
    using G = Generator;
    const auto step = dice_->Among<ValueId (G::*)(ValueId)>(
        {&G::AnyMap,    &G::AnyMap,     &G::AnyMap,     &G::Arithmetic, &G::Arithmetic,
         &G::AnyCast,   &G::AnyView,    &G::Cut,        &G::Cut,        &G::Shuffled,
         &G::Shuffled,  &G::AnyReshape, &G::AnyReshape, &G::AnyConcat,  &G::AnyConcat,
         &G::AnyConcat, &G::Indexed,    &G::Along,      &G::Along,      &G::AnyConv,
         &G::AnyConv,   &G::AnyMatMul,  &G::AnyPool,    &G::Resampled,  &G::Composite,
         &G::Layers,    &G::Counted,    &G::Recurrence, &G::Detection});
    const int first = size();
    if (!dice_->OneIn(4)) BeginOrigin({"step"});
    const ValueId x = dice_->OneIn(4) ? dice_->Among(values_) : values_.back();
    values_.push_back((this->*step)(x));
    if (!status().ok() || size() == first) return false;
    const int64_t most = step == &G::Layers ? 32 * most_elements_ : most_elements_;
    for (ValueId value = first; value < size(); ++value) {
      const Size count = ElementCount(shape(value));
      if (count.At(rows_[varies_ ? 1 : 0].sizes) <= 0 || ElementCount(shape(value).max()) > most ||
          Rank(value) > kMaxModelRank)
        return false;
    }
    return std::all_of(rows_.begin(), rows_.end(), [&](Conditioning& row) {
      return row.Follow(graph(), values_.back(), *dice_);
    });
  }

  int Rank(ValueId x) const { return node(x).type.rank(); }
  int AnyAxis(ValueId x) { return dice_->Below(std::max(Rank(x), 1)); }
  int64_t AnyFixedSize() {
    return dice_->Among<int>({1, 1, 2, 3, 4, 4, 5, 7, 8, 8, 12, 16, 17, 64});
  }
  op::Combine AnyCombine() { return static_cast<op::Combine>(dice_->Below(4)); }
  ValueId Number(double value) { return Scalar(kFloat, value); }

  Size AnySize() {
    if (!varies_ || !dice_->OneIn(3)) return AnyFixedSize();
    const Size a = dice_->Among(symbols_);
    if (!dice_->OneIn(4)) return a;
    const Size b = dice_->Among(symbols_);
    return dice_->Among<Size>({a + 1, 4 * a, (a + 1) / 2, a + b, Size::Min(a, 4), Size::Max(a, b)});
  }

  Sizes AnyShape(int rank) {
    Sizes sizes(rank);
    do {
      for (Size& size : sizes) size = AnySize();
    } while (ElementCount(sizes.max()) > most_elements_ / 4);
    return sizes;
  }

  std::vector<int> SomeAxes(ValueId x) {
    std::vector<int> axes;
    for (int axis = 0; axis < Rank(x); ++axis) {
      if (dice_->OneIn(3)) axes.push_back(axis);
    }
    return axes.empty() ? std::vector{AnyAxis(x)} : axes;
  }

  ValueId Cropped(ValueId x, const Sizes& sizes) {
    for (int axis = 0; axis < sizes.size(); ++axis) x = Slice(x, axis, 0, sizes[axis]);
    return x;
  }

  // A port's size is a number or a symbol. A new symbol needs a condition to fit.
  Size PortSize(const Size& wanted) {
    if (wanted.is_fixed() || (wanted.AsSymbol() != nullptr && !dice_->OneIn(8))) return wanted;
    const int64_t least = std::max<int64_t>(wanted.min(), 0);
    if (least == wanted.max() || !dice_->OneIn(2)) return wanted.max();
    for (Conditioning& row : rows_)
      row.sizes.push_back(std::clamp(wanted.At(row.sizes), least, wanted.max()));
    return NewSymbol(absl::StrCat("t", graph().symbols.size()), least, wanted.max());
  }

  ValueId NewInput(const ValueType& type) {
    for (Conditioning& row : rows_) row.inputs.push_back(RandomTensor(*dice_, type.At(row.sizes)));
    return Input(absl::StrCat("input ", graph().inputs.size()), type);
  }

  ValueId FromInput(const ValueType& wanted) {
    ValueType port = wanted;
    Sizes cropped = wanted.shape;
    for (int axis = 0; axis < wanted.rank(); ++axis) {
      port.shape[axis] = PortSize(wanted.shape[axis]);
      if (!port.shape[axis].is_fixed()) cropped[axis] = port.shape[axis];
    }
    return Broadcast(Cropped(NewInput(port), cropped), wanted.shape);
  }

  // An earlier value, a constant, an input, or something just computed.
  ValueId Operand(const ValueType& wanted) {
    if (!CheckShape(wanted.shape).ok() || ElementCount(wanted.shape.max()) > most_elements_) {
      return Fail(absl::OutOfRangeError("too large"));
    }
    std::vector<ValueId> earlier = values_;
    std::erase_if(earlier, [&](ValueId value) { return type(value) != wanted; });
    if (!earlier.empty() && dice_->OneIn(2)) return dice_->Among(earlier);
    if (dice_->OneIn(5)) return Cast(Fitted(dice_->Among(values_), wanted.shape), wanted.scalar);
    if (dice_->OneIn(2)) return Cropped(Constant(RandomTensor(*dice_, wanted.max())), wanted.shape);
    return dice_->OneIn(2) ? FromInput(wanted) : Map(MapOp::kNegate, {FromInput(wanted)});
  }

  ValueId Fitted(ValueId x, const Sizes& sizes) {
    const Size count = ElementCount(shape(x));
    return Reshape(Pad(Reshape(x, {count}), {0}, {ElementCount(sizes) - count}, op::Border::kWrap),
                   sizes);
  }

  // With this shape, or one that broadcasts with it.
  Sizes Related(Sizes sizes) {
    if (dice_->OneIn(2)) return sizes;
    for (Size& size : sizes) {
      if (dice_->OneIn(size == 1 ? 4 : 2)) size = size == 1 ? AnySize() : Size(1);
    }
    return sizes;
  }

  ValueId Apply(MapOp op, ValueId x) {
    std::vector<ValueId> inputs = {x};
    if (ArityOf(op) > 1) {
      const ValueId other =
          Operand({type(x).scalar, dice_->OneIn(5) ? Sizes{} : Related(shape(x))});
      inputs.insert(inputs.begin() + dice_->Below(2), other);
    }
    if (op == MapOp::kSelect) {
      inputs.insert(inputs.begin(), Operand({ScalarType::kBool, Related(shape(x))}));
    }
    return Map(op, inputs);
  }

  ValueId AnyMap(ValueId x) {
    const int op =
        dice_->Between(static_cast<int>(MapOp::kNegate), static_cast<int>(MapOp::kSelect));
    return Apply(static_cast<MapOp>(op), x);
  }

  ValueId Arithmetic(ValueId x) {
    return Apply(dice_->Among<MapOp>({MapOp::kAdd, MapOp::kSubtract, MapOp::kMultiply, MapOp::kMax,
                                      MapOp::kSelect}),
                 x);
  }

  ValueId AnyCast(ValueId x) {
    if (type(x).scalar != kFloat) return Cast(x, kFloat);
    const auto scalar =
        static_cast<ScalarType>(dice_->Below(static_cast<int>(ScalarType::kBool) + 1));
    return dice_->OneIn(2) ? Cast(x, scalar) : Operand({scalar, shape(x)});
  }

  ValueId WithAnyBorder(op::View view, ValueId x) {
    if (dice_->OneIn(2)) view.border = static_cast<op::Border>(dice_->Below(5));
    view.fill = dice_->Below(2);
    return Add(std::move(view), {x});
  }

  ValueId AnyView(ValueId x) {
    op::View view;
    for (const Size& size : AnyShape(dice_->Between(0, 4))) {
      view.axes.push_back({size, dice_->Between(-1, Rank(x) - 1),
                           dice_->Among<int>({1, 1, 1, 1, -1, 0, 2, -2, 3, 4})});
    }
    for (const Size& size : shape(x)) {
      const Size inside = size.is_fixed() ? dice_->Between(-1, size.value() - 1)
                                          : dice_->Among<Size>({-1, 1, size - 1, size / 2});
      view.start.push_back(dice_->OneIn(2) ? 0 : inside);
    }
    return WithAnyBorder(view, x);
  }

  // Slices, pads or reverses, often by whole vectors.
  ValueId Cut(ValueId x) {
    if (Rank(x) == 0) return x;
    op::View view = op::IdentityView(shape(x));
    const int sign = dice_->OneIn(2) ? 1 : -1;
    for (const int axis : SomeAxes(x)) {
      const Size before =
          sign *
          (varies_ && dice_->OneIn(6) ? AnySize() : dice_->Among<int>({0, 0, 1, 2, 4, 4, 8, -1}));
      const int after = sign * dice_->Among<int>({0, 0, 1, 2, 3, 4, 9, -1});
      view.start[axis] = -before;
      view.axes[axis].size += before + after;
      if (!dice_->OneIn(6)) continue;
      view.start[axis] += view.axes[axis].size - 1;
      view.axes[axis].step = -1;
    }
    return WithAnyBorder(view, x);
  }

  template <typename Items>
  Items Permuted(Items items) {
    for (int i = 1; i < items.size(); ++i) std::swap(items[i], items[dice_->Below(i + 1)]);
    return items;
  }

  ValueId Shuffled(ValueId x) {
    for (int rounds = dice_->OneIn(8) ? dice_->Between(2, 12) : 1; rounds > 0; --rounds) {
      std::vector<int> order(Rank(x));
      std::iota(order.begin(), order.end(), 0);
      x = Transpose(x, Permuted(order));
      if (rounds > 1) x = AnyReshape(x);
      if (dice_->OneIn(2)) BeginOrigin({"round"});
    }
    return x;
  }

  ValueId AnyReshape(ValueId x) {
    Sizes primes;
    for (const Size& whole : shape(x)) {
      int64_t size = whole.KnownFactor();
      // This holds only for some sizes, and so needs a condition.
      if (!whole.is_fixed() && dice_->OneIn(6)) size *= 2;
      if (!whole.is_fixed()) primes.push_back(whole / size);
      for (int64_t prime = 2; size > 1; ++prime) {
        for (; size % prime == 0; size /= prime) primes.push_back(prime);
      }
    }
    if (dice_->OneIn(3)) primes = Permuted(primes);
    Sizes sizes = {1};
    for (const Size& prime : primes) {
      while (dice_->OneIn(3)) sizes.push_back(1);
      sizes.back() *= prime;
    }
    return Reshape(x, primes.empty() ? Sizes(dice_->Below(3), 1) : sizes);
  }

  ValueType Resized(ValueId x, int axis) {
    ValueType resized = type(x);
    if (!dice_->OneIn(3)) resized.shape[axis] = AnySize();
    return resized;
  }

  ValueId AnyConcat(ValueId x) {
    if (Rank(x) == 0) return x;
    const int axis = dice_->OneIn(2) ? Rank(x) - 1 : AnyAxis(x);
    std::vector<ValueId> parts = {x};
    for (int more = dice_->Between(1, 2); more > 0; --more) {
      parts.push_back(Operand(Resized(x, axis)));
    }
    return Add(op::Concat{axis}, Permuted(parts));
  }

  ValueId Indexed(ValueId x) {
    if (Rank(x) == 0) return x;
    const int axis = AnyAxis(x);
    const ValueType part = Resized(x, axis);
    const ValueId indices = Operand({ScalarType::kInt32, Related(part.shape)});
    if (!dice_->OneIn(3)) return Add(op::Gather{axis}, {x, indices});
    const op::Scatter scatter = {axis, dice_->OneIn(2), AnyCombine()};
    return Add(scatter, {x, indices, Operand(part)});
  }

  ValueId Along(ValueId x) {
    switch (dice_->Below(6)) {
      case 0:
        return Add(op::Scan{AnyCombine(), AnyAxis(x)}, {x});
      case 1:
        return Add(op::TopK{AnyAxis(x), dice_->Between(1, 5), dice_->OneIn(2)}, {x});
      case 2:
        return Add(op::Softmax{AnyAxis(x), dice_->OneIn(3)}, {x});
      case 3:
        return Add(op::Norm{SomeAxes(x), 0.1f, dice_->OneIn(2)}, {x});
      default:
        return Add(op::Reduce{AnyCombine(), SomeAxes(x)}, {x});
    }
  }

  ValueId Recurrence(ValueId x) {
    using Layer = op::Recurrent;
    const Layer layer =
        WithUsualActivations({.cell = static_cast<Layer::Cell>(dice_->Below(3)),
                              .direction = static_cast<Layer::Direction>(dice_->Below(3)),
                              .gives_state = dice_->OneIn(2)});
    const Size rows = AnySize();
    const int64_t units = dice_->Between(1, 5);
    const int directions = layer.directions();
    const ValueId sums =
        Fitted(Cast(x, kFloat), {AnySize(), rows, directions, layer.gates(), units});
    // Larger weights would amplify rounding from step to step.
    const ValueId weights =
        Map(MapOp::kMultiply,
            {Operand({kFloat, {directions, units, layer.gates(), units}}), Number(0.1)});
    return Add(layer,
               {sums, weights, Operand({kFloat, {layer.states(), rows, directions, units}})});
  }

  // Boxes and scores are inputs, so that no rounding moves them across a threshold.
  ValueId Detection(ValueId x) {
    const Size count = AnySize();
    if (Rank(x) == 4 && type(x).scalar == kFloat) {
      const op::RoiAlign align = {dice_->Between(1, 3), 2, dice_->Between(1, 2), dice_->OneIn(3)};
      return Add(align,
                 {x, FromInput({kFloat, {count, 4}}), Operand({ScalarType::kInt32, {count}})});
    }
    return Add(
        op::Suppress{.count = dice_->Between(1, 5)},
        {FromInput({kFloat, {2, count, 4}}), FromInput({kFloat, {2, AnySize(), count}}),
         Operand({ScalarType::kInt32, {1}}), Constant(Tensor::OfFloats({3}, {0.31f, -0.7f, 0}))});
  }

  op::Window AnyWindow(int least_padding = 0) {
    if (dice_->OneIn(3)) return {};
    return {dice_->Between(1, 4), dice_->Among<int>({1, 1, 2, 3}), dice_->Among<int>({1, 1, 1, 2}),
            dice_->Between(least_padding, 2), dice_->Between(least_padding, 2)};
  }

  ValueId AnyConv(ValueId x) {
    if (Rank(x) < 2) return x;
    const bool is_transposed = dice_->OneIn(3);
    const int channels = dice_->OneIn(2) ? 1 : Rank(x) - 1;
    ValueType weights = type(x);
    if (!weights.shape[channels].is_fixed()) return x;
    const int64_t groups = dice_->Among<int64_t>({1, 1, 2, weights.shape[channels].value()});
    weights.shape[0] = groups * (groups > 2 ? dice_->Between(1, 2) : AnyFixedSize());
    weights.shape[channels] /= groups;
    std::vector<op::Window> windows;
    for (const int axis : op::WindowedAxes(Rank(x), channels)) {
      weights.shape[axis] = windows.emplace_back(AnyWindow(is_transposed ? -2 : 0)).size;
    }
    std::vector<ValueId> inputs = {x, Operand(weights)};
    if (dice_->OneIn(2)) inputs.push_back(Operand({weights.scalar, {weights.shape[0]}}));
    return is_transposed ? Add(op::ConvTranspose{channels, windows, groups}, inputs)
                         : Add(op::Conv{channels, windows, groups}, inputs);
  }

  ValueId AnyMatMul(ValueId x) {
    if (Rank(x) < 2) return x;
    const Sizes sizes = shape(x);
    const bool is_left = !dice_->OneIn(3);
    Sizes other = Related({sizes.begin(), sizes.end() - 2});
    other.insert(other.end(), 2, AnySize());
    other.end()[is_left ? -2 : -1] = sizes.end()[is_left ? -1 : -2];
    const ValueId y = Operand({type(x).scalar, other});
    return Add(op::MatMul{}, {is_left ? x : y, is_left ? y : x});
  }

  ValueId AnyPool(ValueId x) {
    op::Pool pool = {static_cast<op::Pool::Kind>(dice_->Below(2))};
    for (int axis = 0; axis < Rank(x); ++axis) {
      pool.windows.push_back(dice_->OneIn(3) ? op::Window{} : AnyWindow());
    }
    return Add(pool, {x});
  }

  ValueId Resampled(ValueId x) {
    if (Rank(x) == 0) return x;
    op::Resample resample;
    for (const int axis : SomeAxes(x)) {
      if (!shape(x)[axis].is_fixed()) return x;
      op::Resample::Axis filter = {axis, dice_->Between(1, 3)};
      for (int64_t left = AnyFixedSize() * filter.taps; left > 0; --left) {
        filter.indices.push_back(dice_->Below(shape(x)[axis].value()));
        filter.weights.push_back(static_cast<float>(dice_->Between(-2, 8)) / 8);
      }
      resample.axes.push_back(filter);
    }
    return Add(resample, {x});
  }

  // What the passes look for, or nearly that.
  ValueId Composite(ValueId x) {
    const std::vector<int> usual = dice_->OneIn(2) ? std::vector{Rank(x) - 1} : SomeAxes(x);
    const auto reduce = [&](op::Combine how, ValueId of) {
      return Add(op::Reduce{how, dice_->OneIn(8) ? SomeAxes(of) : usual}, {of});
    };
    const auto mean = [&](ValueId of) {
      const ValueId sum = reduce(op::Combine::kSum, of);
      const Size count = ElementCount(shape(of)) / ElementCount(shape(sum));
      return Map(MapOp::kDivide, {sum, Cast(SizeValue(count + dice_->OneIn(8)), kFloat)});
    };
    if (dice_->OneIn(2)) {
      if (dice_->OneIn(2)) x = Map(MapOp::kSubtract, {x, mean(x)});
      const ValueId variance = Map(MapOp::kAdd, {mean(Map(MapOp::kMultiply, {x, x})), Number(0.1)});
      return Map(MapOp::kMultiply, {x, Map(MapOp::kRsqrt, {variance})});
    }
    const bool is_attention = Rank(x) >= 2 && dice_->OneIn(2);
    if (is_attention) x = Arithmetic(AnyMatMul(Map(MapOp::kMultiply, {x, Number(0.25)})));
    x = Map(MapOp::kExp, {Map(MapOp::kSubtract, {x, reduce(op::Combine::kMax, x)})});
    x = Map(MapOp::kDivide, {x, reduce(op::Combine::kSum, x)});
    return is_attention ? AnyMatMul(x) : x;
  }

  // Positions and sizes as values: alone, as operands, as indices or as a causal mask.
  ValueId Counted(ValueId x) {
    const auto positions = [&](int axis) {
      Sizes sizes(Rank(x), 1);
      sizes[axis] = shape(x)[axis];
      const op::Range range = {.start = dice_->OneIn(2) ? 0 : AnySize(),
                               .count = sizes[axis],
                               .step = dice_->Among<int>({1, 1, -1, 2})};
      return Reshape(Add(range, {}), sizes);
    };
    const int axis = AnyAxis(x);
    switch (Rank(x) == 0 ? 0 : dice_->Below(5)) {
      case 0:
        return Map(MapOp::kDivide, {x, Cast(SizeValue(AnySize() + 1), type(x).scalar)});
      case 1:
        return positions(axis);
      case 2:
        return Map(MapOp::kAdd, {x, Cast(positions(axis), type(x).scalar)});
      case 3:
        return Add(op::Gather{axis}, {x, positions(axis)});
      default:
        return Map(MapOp::kSelect,
                   {Map(MapOp::kLessEqual, {positions(Rank(x) - 1), positions(axis)}), x,
                    Scalar(type(x).scalar, 0)});
    }
  }

  ValueId Layers(ValueId x) {
    RandomLayers layers(*this, *dice_, most_elements_, symbols_);
    return layers.AddTo(Fitted(Cast(x, kFloat), layers.input_shape()));
  }

  Dice* dice_;
  bool varies_;
  int64_t most_elements_;
  Sizes symbols_;
  std::vector<Conditioning> rows_;
  std::vector<ValueId> values_;  // The steps' results.
};

}  // namespace

Sample RandomGraph(Dice& dice, const SampleKind& kind) { return Generator(dice, kind).Run(); }

}  // namespace ingot
