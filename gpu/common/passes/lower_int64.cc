
#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/integer_ranges.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/passes/int64_needs.h"
#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

using op::Combine;

constexpr ScalarType kInt32 = ScalarType::kInt32;
constexpr ScalarType kInt64 = ScalarType::kInt64;

constexpr MapOp OperationOf(Combine combine) {
  constexpr MapOp kOperations[] = {MapOp::kAdd, MapOp::kMultiply, MapOp::kMin, MapOp::kMax};
  return kOperations[static_cast<int>(combine)];
}

Sizes WithAxis(Sizes shape, int axis) {
  shape.insert(shape.begin() + axis, 1);
  return shape;
}

class Int64Lowering {
 public:
  explicit Int64Lowering(Builder& builder) : b_(builder) {}

  // `range` covers the terms, of which one sum has at most `count`. They are cut into digits so
  // short that no sum of those exceeds an int32. `sum` gets the digits along a new last axis.
  ValueId SumOfDigits(const std::vector<ValueId>& tensors, const IntegerRange& range, int64_t count,
                      absl::FunctionRef<ValueId(const std::vector<ValueId>&)> sum) {
    const auto carry_bits =
        static_cast<int>(std::bit_width(static_cast<uint64_t>(std::max<int64_t>(count, 1) - 1)));
    const int64_t bits = std::max(31 - carry_bits, 1);
    const int64_t places =
        std::max<int64_t>(DivideRoundUp(int64_t{range.MagnitudeBits()}, bits), 1);
    std::vector<int64_t> shifts;
    for (int64_t place = 0; place < places; ++place) shifts.push_back(place * bits);
    std::vector<int64_t> masks(places, (int64_t{1} << bits) - 1);
    masks.back() = -1;  // The top digit has the sign.

    std::vector<ValueId> digits;
    for (const ValueId tensor : tensors) {
      const ValueId shifted = b_.Map(MapOp::kShiftRight, {WithLastAxis(tensor), Vector(shifts)});
      digits.push_back(b_.Cast(b_.Map(MapOp::kAnd, {shifted, Vector(masks)}), kInt32));
    }
    const ValueId sums = sum(digits);
    Sizes shape = b_.shape(sums);
    shape.pop_back();
    ValueId total = b_.Scalar(kInt64, 0);
    for (int64_t place = 0; place < places; ++place) {
      const ValueId digit =
          b_.Reshape(b_.Slice(sums, static_cast<int>(shape.size()), place, 1), shape);
      total = b_.Map(MapOp::kAdd,
                     {total, With(MapOp::kShiftLeft, b_.Cast(digit, kInt64), shifts[place])});
    }
    return total;
  }

  ValueId Reduce(const op::Reduce& reduce, ValueId x, const IntegerRange& range) {
    const Sizes shape = b_.shape(x);
    if (reduce.combine == Combine::kSum) {
      int64_t count = 1;
      for (const int axis : reduce.axes) count *= shape[axis].max();
      return SumOfDigits({x}, range, count,
                         [&](const auto& digits) { return b_.Add(reduce, digits); });
    }
    if (reduce.combine == Combine::kProduct) {
      for (const int axis : reduce.axes) {
        const ValueId padded = PaddedToLargest(x, axis, 1);
        x = b_.Slice(ScanByDoubling({.combine = Combine::kProduct, .axis = axis}, padded), axis,
                     shape[axis].max() - 1, 1);
      }
      return x;
    }
    // The best low word among the elements with the best high word.
    const ValueId high = b_.Add(reduce, {HighWord(x)});
    const ValueId worst = b_.Scalar(kInt32, op::IdentityOf(reduce.combine, kInt32));
    const ValueId is_in_race = b_.Map(MapOp::kEqual, {HighWord(x), high});
    const ValueId low =
        b_.Add(reduce, {b_.Map(MapOp::kSelect, {is_in_race, OrderedLowWord(x), worst})});
    return b_.Map(MapOp::kAdd, {With(MapOp::kShiftLeft, b_.Cast(high, kInt64), 32),
                                With(MapOp::kAdd, b_.Cast(low, kInt64), kLowWordOffset)});
  }

  ValueId Scan(const op::Scan& scan, ValueId x, const IntegerRange& range) {
    if (scan.combine != Combine::kSum) return ScanByDoubling(scan, x);
    return SumOfDigits({x}, range, b_.shape(x)[scan.axis].max(),
                       [&](const auto& digits) { return b_.Add(scan, digits); });
  }

  ValueId Scatter(const op::Scatter& scatter, const std::vector<ValueId>& inputs,
                  const IntegerRange& range) {
    const ValueId data = inputs[0];
    const ValueId indices = inputs[1];
    const ValueId updates = inputs[2];
    const int axis = scatter.axis;
    if (scatter.combine == Combine::kSum) {
      return SumOfDigits(
          {data, updates}, range, b_.shape(updates)[axis].max() + 1, [&](const auto& digits) {
            return b_.Add(
                scatter,
                {digits[0], b_.Broadcast(WithLastAxis(indices), b_.shape(digits[1])), digits[1]});
          });
    }
    // Each element is offered every update along a new axis, and takes those that are meant for it.
    const Sizes shape = b_.shape(data);
    Sizes along(shape.size() + 1, 1);
    along[axis] = shape[axis];
    const ValueId own = b_.Reshape(b_.Add(op::Range{.start = 0, .count = shape[axis]}, {}), along);
    const ValueId from_end = b_.Map(MapOp::kSubtract, {own, b_.SizeValue(shape[axis])});
    const Sizes offers = WithAxis(b_.shape(updates), axis);
    const ValueId target = b_.Cast(b_.Reshape(indices, offers), kInt32);
    const ValueId is_meant = b_.Map(MapOp::kOr, {b_.Map(MapOp::kEqual, {target, own}),
                                                 b_.Map(MapOp::kEqual, {target, from_end})});
    const ValueId nothing = b_.Scalar(kInt64, op::IdentityOf(scatter.combine, kInt64));
    const ValueId taken = b_.Map(MapOp::kSelect, {is_meant, b_.Reshape(updates, offers), nothing});
    const ValueId combined = Reduce({.combine = scatter.combine, .axes = {axis + 1}}, taken, range);
    return b_.Map(OperationOf(scatter.combine), {data, b_.Reshape(combined, shape)});
  }

  // TopK keeps equal elements in order, so it can sort by one word after the other.
  ValueId TopK(const op::TopK& top, ValueId x) {
    if (top.count == 1) {
      const op::Reduce reduce = {.combine = top.largest ? Combine::kMax : Combine::kMin,
                                 .axes = {top.axis}};
      const ValueId is_best = b_.Map(MapOp::kEqual, {x, Reduce(reduce, x, {})});
      return b_.Add(op::TopK{.axis = top.axis}, {b_.Cast(is_best, kInt32)});
    }
    x = PaddedToLargest(x, top.axis,
                        op::IdentityOf(top.largest ? Combine::kMax : Combine::kMin, kInt64));
    op::TopK sort = top;
    sort.count = b_.shape(x)[top.axis].max();
    const ValueId order = b_.Add(sort, {OrderedLowWord(x)});
    const ValueId best = b_.Add(top, {b_.Add(op::Gather{top.axis}, {HighWord(x), order})});
    return b_.Add(op::Gather{top.axis}, {order, best});
  }

  // Changes no element, but shows the range that the work on parts has hidden.
  ValueId Within(const IntegerRange& range, ValueId x) {
    const IntegerRange all = IntegerRange::Of(kInt64);
    const auto bound = [&](int64_t limit) { return b_.Reshape(Vector({limit}), {}); };
    if (range.min != all.min) x = b_.Map(MapOp::kMax, {x, bound(range.min)});
    return range.max == all.max ? x : b_.Map(MapOp::kMin, {x, bound(range.max)});
  }

 private:
  static constexpr int64_t kLowWordOffset = int64_t{1} << 31;

  ValueId Vector(const std::vector<int64_t>& values) {
    return b_.Constant(Tensor::OfInt64s({.scalar = kInt64, .shape = {std::ssize(values)}}, values));
  }
  ValueId With(MapOp op, ValueId x, int64_t number) {
    return b_.Map(op, {x, b_.Scalar(kInt64, static_cast<double>(number))});
  }
  ValueId WithLastAxis(ValueId x) {
    return b_.Reshape(x, WithAxis(b_.shape(x), b_.type(x).rank()));
  }

  ValueId HighWord(ValueId x) { return b_.Cast(With(MapOp::kShiftRight, x, 32), kInt32); }
  // A low word has no sign. Less the offset, it compares as an int32.
  ValueId OrderedLowWord(ValueId x) {
    return b_.Cast(With(MapOp::kAdd, x, -kLowWordOffset), kInt32);
  }

  ValueId PaddedToLargest(ValueId x, int axis, double fill) {
    const Sizes shape = b_.shape(x);
    Sizes after(shape.size(), 0);
    after[axis] = shape[axis].max() - shape[axis];
    return b_.Pad(x, Sizes(shape.size(), 0), after, op::Border::kFill, fill);
  }

  ValueId ScanByDoubling(const op::Scan& scan, ValueId x) {
    const Sizes shape = b_.shape(x);
    op::View earlier = op::IdentityView(shape);
    earlier.fill = op::IdentityOf(scan.combine, kInt64);
    for (int64_t distance = 1; distance < shape[scan.axis].max(); distance *= 2) {
      earlier.start[scan.axis] = -distance;
      x = b_.Map(OperationOf(scan.combine), {x, b_.Add(earlier, {x})});
    }
    return x;
  }

  Builder& b_;
};

}  // namespace

absl::StatusOr<Graph> LowerInt64(const Graph& graph) {
  if (!HasInt64(graph)) return graph;
  const Int64Needs needs(graph);
  return Rewrite(graph, [&](Builder& builder, const Node& node, ValueId old) {
    Int64Lowering lowering(builder);
    const IntegerRange& range = needs.range(old);
    const std::vector<ValueId>& sources = graph[old].inputs;
    if (const auto* top = node.As<op::TopK>(); top && needs.NeedsTwoWords(sources[0])) {
      return lowering.TopK(*top, node.inputs[0]);
    }
    // Finding a least or greatest element takes both words, even where its users need one.
    const auto is_dear = [&](Combine combine) {
      const bool compares = combine == Combine::kMin || combine == Combine::kMax;
      return needs.NeedsTwoWords(old) ||
             (compares && node.type.scalar == kInt64 && !range.Fits(kInt32));
    };
    if (const auto* reduce = node.As<op::Reduce>(); reduce && is_dear(reduce->combine)) {
      return lowering.Within(range,
                             lowering.Reduce(*reduce, node.inputs[0], needs.range(sources[0])));
    }
    if (const auto* scan = node.As<op::Scan>(); scan && is_dear(scan->combine)) {
      return lowering.Within(range, lowering.Scan(*scan, node.inputs[0], needs.range(sources[0])));
    }
    const auto* scatter = node.As<op::Scatter>();
    if (scatter != nullptr && !scatter->replaces && is_dear(scatter->combine)) {
      return lowering.Within(range, lowering.Scatter(*scatter, node.inputs, range));
    }
    return Keep(builder, node);
  });
}

}  // namespace ingot
