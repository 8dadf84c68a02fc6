#include "gpu/common/import/lower/heads.h"

#include <cmath>
#include <cstdint>

#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"

namespace ingot::lower {

Value SplitHeads(Value x, int64_t heads) {
  if (x.rank() == 4) return x;
  if (!x.graph().Require(heads > 0, "the number of heads is missing")) return x;
  return x.Reshape({x.size(0), x.size(1), heads, x.size(2) / heads}).Transpose({0, 2, 1, 3});
}

Value MergeHeads(Value x) {
  return x.Transpose({0, 2, 1, 3}).Reshape({x.size(0), x.size(2), x.size(1) * x.size(3)});
}

Value MergeHeadsLike(Value x, Value input) { return input.rank() == 4 ? x : MergeHeads(x); }

Value RepeatHeads(Value x, const Size& heads) {
  if (x.size(1) == heads || x.size(1) == 0) return x;
  return Tile(Unsqueeze(x, {2}), {1, 1, heads / x.size(1), 1, 1})
      .Reshape(WithSize(x.shape(), 1, heads));
}

Operand UsualScale(Value x) {
  const Size width = x.size(3);
  if (width.is_fixed()) return 1 / std::sqrt(static_cast<float>(width.value()));
  return Map(MapOp::kRsqrt, x.graph().SizeValue(width, ScalarType::kFloat32));
}

Value SoftCap(Value scores, double cap) { return cap > 0 ? Tanh(scores / cap) * cap : scores; }

// Only views lead to the arithmetic, so that it becomes one Map, which a read can compute.
Value Rotate(Value x, Value cosine, Value sine, const Size& pairs, bool interleaved) {
  const int sides = interleaved ? 4 : 3;
  const Sizes split = interleaved ? Sizes{pairs, 2} : Sizes{2, pairs};
  const Size rest = x.size(3) - 2 * pairs;
  // From a value for each side of each pair to one for each element.
  const auto spread = [&](Value paired, double fill) {
    const Sizes outer = paired.sizes(0, 3);
    return paired.Broadcast(Join({outer, split}))
        .Reshape(Join({outer, {2 * pairs}}))
        .Pad({0, 0, 0, 0}, {0, 0, 0, rest}, op::Border::kFill, fill);
  };
  const auto of_pairs = [&](Value table) { return Unsqueeze(table.WithRank(4), {sides}); };
  const Value paired = x.Slice(3, 0, 2 * pairs).Reshape(Join({x.sizes(0, 3), split}));
  const Value signs = spread(x.graph().Floats({-1, 1}).Along(sides, 5), 0);
  return x * spread(of_pairs(cosine), 1) +
         spread(Reverse(paired, sides), 0) * signs * spread(of_pairs(sine), 0);
}

}  // namespace ingot::lower
