#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/matching.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/passes/affine.h"
#include "gpu/common/passes/byte_product.h"
#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/patterns.h"
#include "gpu/common/passes/rewrite.h"

// Every node is kept, and described as scaled integers where it can be. Roundings, products,
// maxima and copies are made anew from their inputs' descriptions, which leaves the nodes
// before them unused.
namespace ingot {
namespace {

constexpr ScalarType kFloat = ScalarType::kFloat32;
constexpr ScalarType kInt = ScalarType::kInt32;
constexpr ScalarType kByte = ScalarType::kUint8;
constexpr double kHighestCode = 255;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// `clamp(round(real) + shift, 0, highest) + low`
struct Rounding {
  ValueId real = 0;
  Channels shift;
  Channels low;
  double highest = 0;
};

Affine Described(const Dequantized& bytes) {
  return {.parts = {{.integers = bytes.codes, .scale = Channels::Number(bytes.scale)}},
          .offset = Channels::Number(-bytes.zero * bytes.scale)};
}

// Whether rounding it gives its own codes back, as after an operator that only moves them.
bool KeepsCodes(const Builder& builder, const Affine& steps) {
  const auto& [codes, scale] = steps.parts[0];
  return steps.parts.size() == 1 && builder.type(codes).scalar == kByte && scale.is_number() &&
         steps.offset.is_number() && !steps.is_clamped() &&
         std::abs(scale.values[0] - 1) * kHighestCode + std::abs(steps.offset.values[0]) < 0.25;
}

class ByteRewriter {
 public:
  ByteRewriter(Builder& builder, std::map<ValueId, Affine>& known)
      : builder_(builder), known_(known) {}

  ValueId Visit(Node node, bool is_shared) {
    std::optional<ValueId> result;
    if (node.Is<op::MatMul>() || node.Is<op::Conv>()) result = Product(node);
    if (node.Is<op::Reduce>()) result = Maximum(node);
    const auto* map = node.As<op::Map>();
    const bool is_copy =
        map != nullptr && map->expression.back().op == MapOp::kOperand && node.inputs.size() == 1;
    if (is_copy || node.Is<op::Concat>()) result = Copied(node);
    if (const std::optional<Rounding> rounding = AsRounding(node)) result = Quantize(*rounding);
    if (!result) result = Kept(std::move(node));
    // Each user would repeat its arithmetic.
    if (is_shared && !BytesOf(*result)) known_.erase(*result);
    return *result;
  }

 private:
  const Affine* Known(ValueId value) const {
    const auto found = known_.find(value);
    return found == known_.end() ? nullptr : &found->second;
  }
  std::optional<Dequantized> BytesOf(ValueId value) const {
    return Known(value) ? AsDequantized(builder_, *Known(value)) : std::nullopt;
  }
  std::optional<Channels> ConstantAt(ValueId value) const {
    return Channels::Of(builder_.node(value));
  }

  ValueId Dequantize(const Dequantized& bytes, ScalarType type) {
    if (type == kByte && bytes.zero == 0) return bytes.codes;
    const ScalarType wide = ComputedType(type);
    ValueId value = builder_.Cast(bytes.codes, wide);
    if (bytes.zero != 0)
      value = builder_.Map(MapOp::kSubtract, {value, builder_.Scalar(wide, bytes.zero)});
    if (bytes.scale != 1)
      value = builder_.Map(MapOp::kMultiply, {value, builder_.Scalar(wide, bytes.scale)});
    value = builder_.Cast(value, type);
    known_[value] = Described(bytes);
    return value;
  }

  ValueId Kept(Node node) {
    const std::optional<Affine> description = Describe(node);
    if (description && node.Is<op::Map>() && SizeOf(node.type.scalar) == 1) {
      if (const std::optional<Dequantized> bytes = AsDequantized(builder_, *description))
        return Dequantize(*bytes, node.type.scalar);
    }
    // Each user dequantizes for itself, so that only the bytes are shared.
    for (ValueId& input : node.inputs) {
      const std::optional<Dequantized> bytes = BytesOf(input);
      if (bytes && builder_.node(input).Is<op::Map>() &&
          bytes->scale == static_cast<float>(bytes->scale)) {
        input = Dequantize(*bytes, builder_.type(input).scalar);
      }
    }
    const ValueId result = Keep(builder_, node);
    if (description) known_[result] = *description;
    return result;
  }

  std::optional<Affine> Describe(const Node& node) {
    if (node.Is<op::View>() || node.Is<op::Reshape>()) {
      const Affine* input = Known(node.inputs[0]);
      return input != nullptr ? Moved(builder_, *input, node.op) : std::nullopt;
    }
    if (const auto input = ArgumentsOf(node, MapOp::kCast); !input.empty())
      return DescribeCast(input[0], node.type.scalar);
    if (node.type.scalar != kFloat && node.type.scalar != kInt) return std::nullopt;
    for (const MapOp op : {MapOp::kAdd, MapOp::kSubtract, MapOp::kMultiply, MapOp::kDivide,
                           MapOp::kMin, MapOp::kMax}) {
      for (const auto& [a, b] : Patterns::Operands(node, op)) {
        if (!Known(a) || builder_.type(a) != node.type) continue;
        // Other work on integers could wrap around.
        if (node.type.scalar == kInt && (op != MapOp::kSubtract || !BytesOf(a))) continue;
        if (const std::optional<Channels> constant = ConstantAt(b))
          return WithConstant(op, *Known(a), *constant);
        if (op == MapOp::kAdd && Known(b) && builder_.type(b) == node.type)
          return Sum(*Known(a), *Known(b));
      }
    }
    return std::nullopt;
  }

  // These kernels combine in 32 bits, and only the casts after them wrap that around.
  static bool MayExceedItsType(const Node& node) {
    const auto grows = [](const auto* op) {
      return op != nullptr &&
             (op->combine == op::Combine::kSum || op->combine == op::Combine::kProduct);
    };
    const auto* scatter = node.As<op::Scatter>();
    return (grows(scatter) && !scatter->replaces) || grows(node.As<op::Reduce>()) ||
           grows(node.As<op::Scan>());
  }

  std::optional<Affine> DescribeCast(ValueId input, ScalarType to) {
    const ScalarType from = builder_.type(input).scalar;
    const bool is_wide = to == kFloat || to == kInt;
    if (const std::optional<Dequantized> bytes = BytesOf(input)) {
      const bool fits = is_wide || (to == kByte && bytes->zero == 0) ||
                        (to == ScalarType::kInt8 && bytes->zero == 128);
      return bytes->scale == 1 && fits ? std::optional(Described(*bytes)) : std::nullopt;
    }
    const Node& maker = builder_.node(input);
    if (!is_wide || maker.IsConstant() || MayExceedItsType(maker)) return std::nullopt;
    if (from == kByte) return Described({.codes = input});
    if (from != ScalarType::kInt8) return std::nullopt;
    const ValueId shifted =
        builder_.Map(MapOp::kAdd, {builder_.Cast(input, kInt), builder_.Scalar(kInt, 128)});
    return Described({.codes = builder_.Cast(shifted, kByte), .zero = 128});
  }

  static std::optional<Affine> WithConstant(MapOp op, Affine x, Channels constant) {
    if (op == MapOp::kMin || op == MapOp::kMax) {
      if (!constant.is_number()) return std::nullopt;
      for (double* limit : {&x.low, &x.high}) {
        const double other = constant.values[0];
        *limit = op == MapOp::kMin ? std::min(*limit, other) : std::max(*limit, other);
      }
      return x;
    }
    for (double& value : constant.values) {
      if (op == MapOp::kSubtract) value = -value;
      if (op == MapOp::kDivide) value = 1 / value;
    }
    return op == MapOp::kAdd || op == MapOp::kSubtract
               ? MultiplyAdd(std::move(x), Channels::Number(1), constant)
               : MultiplyAdd(std::move(x), constant);
  }

  // Finds `min(max(round(real) + zero, low), high)` with 256 results at most.
  std::optional<Rounding> AsRounding(const Node& node) const {
    const std::vector<ValueId> upper = ArgumentsOf(node, MapOp::kMin);
    if (upper.empty() || node.type.scalar != kFloat) return std::nullopt;
    const std::vector<ValueId> lower = ArgumentsOf(builder_.node(upper[0]), MapOp::kMax);
    if (lower.empty()) return std::nullopt;
    const std::vector<ValueId> terms = ArgumentsOf(builder_.node(lower[0]), MapOp::kAdd);
    const auto real =
        Patterns(builder_).Operand(terms.empty() ? lower[0] : terms[0], MapOp::kRound);
    if (!real || builder_.shape(*real) != node.type.shape) return std::nullopt;

    const std::optional<Channels> zero = terms.empty() ? Channels() : ConstantAt(terms[1]);
    const std::optional<Channels> low = ConstantAt(lower[1]);
    const std::optional<Channels> high = ConstantAt(upper[1]);
    if (!zero || !low || !high) return std::nullopt;
    const std::optional<Channels> shift = MultiplyAdd(*low, Channels::Number(-1), *zero);
    const std::optional<Channels> span = MultiplyAdd(*low, Channels::Number(-1), *high);
    if (!shift || !span || !shift->is_whole() || !span->is_whole() || !span->is_number() ||
        span->values[0] < 0 || span->values[0] > kHighestCode) {
      return std::nullopt;
    }
    return Rounding{.real = *real, .shift = *shift, .low = *low, .highest = span->values[0]};
  }

  // A cast to bytes saturates.
  ValueId Codes(const Rounding& rounding) {
    const Affine* real = Known(rounding.real);
    std::optional<Affine> steps;
    if (real != nullptr) steps = MultiplyAdd(*real, Channels::Number(1), rounding.shift);
    if (steps) {
      steps->high = std::min(steps->high, rounding.highest);
      if (steps->low < 0.5) steps->low = -kInfinity;
      if (steps->high > kHighestCode - 0.5) steps->high = kInfinity;
      if (KeepsCodes(builder_, *steps)) return steps->parts[0].integers;
    }
    // Rescaled codes are often exact ties, which an odd shift would turn the other way.
    const auto is_odd = [](double shift) { return std::fmod(shift, 2) != 0; };
    if (!steps ||
        (steps->parts.size() == 1 && builder_.type(steps->parts[0].integers).scalar == kByte &&
         std::ranges::any_of(rounding.shift.values, is_odd))) {
      // The model's own arithmetic decides the ties.
      ValueId whole = builder_.Map(MapOp::kAdd, {builder_.Map(MapOp::kRound, {rounding.real}),
                                                 rounding.shift.AddTo(builder_, kFloat)});
      if (rounding.highest < kHighestCode)
        whole = builder_.Map(MapOp::kMin, {whole, builder_.Scalar(kFloat, rounding.highest)});
      return builder_.Cast(whole, kByte);
    }
    return builder_.Cast(builder_.Map(MapOp::kRound, {AddFloats(builder_, *steps)}), kByte);
  }

  ValueId Quantize(const Rounding& rounding) {
    const ValueId codes = Codes(rounding);
    const ValueId result = builder_.Map(
        MapOp::kAdd, {builder_.Cast(codes, kFloat), rounding.low.AddTo(builder_, kFloat)});
    known_[result] = {.parts = {{.integers = codes}}, .offset = rounding.low};
    return result;
  }

  // Does a Concat, or a Map that only copies, on its inputs' codes.
  std::optional<ValueId> Copied(Node node) {
    std::optional<Dequantized> all = BytesOf(node.inputs[0]);
    if (!all) return std::nullopt;
    for (ValueId& input : node.inputs) {
      const std::optional<Dequantized> part = BytesOf(input);
      if (!part || part->zero != all->zero || part->scale != all->scale) return std::nullopt;
      input = part->codes;
    }
    if (node.Is<op::Map>()) node.op = op::Map{{{.op = MapOp::kOperand, .type = kByte}}};
    all->codes = Keep(builder_, node);
    return Dequantize(*all, node.type.scalar);
  }

  // Pooling pads with what never wins.
  std::optional<ValueId> Maximum(const Node& node) {
    if (node.As<op::Reduce>()->combine != op::Combine::kMax) return std::nullopt;
    Node windows = builder_.node(node.inputs[0]);
    auto* view = std::get_if<op::View>(&windows.op);
    if (view == nullptr || view->fill != op::IdentityOf(op::Combine::kMax, node.type.scalar))
      return std::nullopt;
    std::optional<Dequantized> bytes = BytesOf(windows.inputs[0]);
    if (!bytes) return std::nullopt;
    view->fill = 0;
    bytes->codes = builder_.Add(node.op, {builder_.Add(*view, {bytes->codes})});
    return Dequantize(*bytes, node.type.scalar);
  }

  std::optional<ValueId> Product(const Node& node) {
    const std::optional<Dequantized> left = BytesOf(node.inputs[0]);
    if (!left) return node.type.scalar == kInt ? ProductWithComputedZero(node) : std::nullopt;
    const std::optional<ByteProduct> product = AddByteProduct(builder_, node, left->codes);
    if (!product) return std::nullopt;
    const auto excess = MultiplyAdd(product->totals, Channels::Number(left->zero));
    const auto scale = MultiplyAdd(product->scale, Channels::Number(left->scale));
    if (!excess || !scale) return std::nullopt;
    ValueId result = product->sums;
    if (left->zero != 0)
      result = builder_.Map(MapOp::kSubtract, {result, excess->AddTo(builder_, kInt)});
    if (node.type.scalar == kInt) return result;

    result = builder_.Map(MapOp::kMultiply,
                          {builder_.Cast(result, kFloat), scale->AddTo(builder_, kFloat)});
    const auto offset = MultiplyAdd(product->totals, Channels::Number(-left->zero));
    const auto description =
        offset ? MultiplyAdd({.parts = {{.integers = product->sums}}, .offset = *offset}, *scale)
               : std::nullopt;
    if (description) known_[result] = *description;
    return result;
  }

  // As after a model's own dynamic quantization.
  std::optional<ValueId> ProductWithComputedZero(const Node& node) {
    ValueId steps = node.inputs[0];
    if (builder_.node(steps).Is<op::Reshape>()) steps = builder_.node(steps).inputs[0];
    const std::vector<ValueId> terms = ArgumentsOf(builder_.node(steps), MapOp::kSubtract);
    if (terms.empty() || ElementCount(builder_.shape(terms[1])) != 1) return std::nullopt;
    const std::optional<Dequantized> left = BytesOf(terms[0]);
    if (!left) return std::nullopt;
    const std::optional<ByteProduct> product = AddByteProduct(
        builder_, node, builder_.Reshape(left->codes, builder_.shape(node.inputs[0])));
    if (!product) return std::nullopt;
    const ValueId zero = builder_.Map(
        MapOp::kAdd, {builder_.Broadcast(builder_.Reshape(terms[1], {1, 1, 1}), node.type.shape),
                      builder_.Scalar(kInt, left->zero)});
    return builder_.Map(
        MapOp::kSubtract,
        {product->sums,
         builder_.Map(MapOp::kMultiply, {zero, product->totals.AddTo(builder_, kInt)})});
  }

  Builder& builder_;
  std::map<ValueId, Affine>& known_;
};

}  // namespace

absl::StatusOr<Graph> UseBytes(const Graph& graph) {
  const std::vector<std::vector<ValueId>> users = Users(graph);
  std::map<ValueId, Affine> known;
  return Rewrite(graph, [&](Builder& builder, const Node& node, ValueId old) {
    return ByteRewriter(builder, known).Visit(node, users[old].size() > 1);
  });
}

}  // namespace ingot
