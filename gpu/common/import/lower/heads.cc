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

Value Rotate(Value x, Value cosine, Value sine, const Size& pairs, bool interleaved) {
  const Value a = x.Slice(3, 0, pairs, interleaved ? 2 : 1);
  const Value b = x.Slice(3, interleaved ? 1 : pairs, pairs, interleaved ? 2 : 1);
  const Value turned = Stack({cosine * a - sine * b, sine * a + cosine * b}, interleaved ? 4 : 3);
  const Value rest = x.Slice(3, 2 * pairs, x.size(3) - 2 * pairs);
  return Concat({turned.Reshape(WithSize(x.shape(), 3, 2 * pairs)), rest}, 3);
}

}  // namespace ingot::lower
