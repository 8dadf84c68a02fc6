#include "gpu/common/import/lower/suppression.h"

#include <algorithm>
#include <cstdint>
#include <limits>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"

namespace ingot::lower {
namespace {

// The kernel's threads hold a row's boxes in private memory.
constexpr int64_t kMostBoxes = 1 << 18;

}  // namespace

Value Suppress(Value boxes, Value scores, const Suppression& how) {
  constexpr double kNever = -std::numeric_limits<double>::infinity();
  Lowering& graph = boxes.graph();
  if (!scores.RequireRank(3) ||
      !graph.RequireEqual(boxes.shape(), {scores.size(0), scores.size(2), 4},
                          "the boxes do not match the scores")) {
    return scores;
  }
  const Size length = scores.size(2);
  if (length.max() > kMostBoxes)
    return graph.Refuse(absl::StrCat("suppression among more than ", kMostBoxes, " boxes"));
  // The primitive needs a box, even in a run that has none.
  const int64_t spare = length.min() > 0 ? 0 : 1;
  boxes = boxes.Reshape({scores.size(0), length, 4}).Pad({0, 0, 0}, {0, spare, 0});
  scores = scores.Pad({0, 0, 0}, {0, 0, spare}, op::Border::kFill, kNever);

  const bool is_known = how.most.IsSizes();
  const int64_t bound = std::min(is_known ? how.most.AsSize().max() : length.max(), length.max());
  const Value most = is_known ? graph.SizeValue(Size::Min(Size::Max(how.most.AsSize(), 0), bound))
                              : Clamp(how.most, 0, Size(bound)).Cast(ScalarType::kInt32);
  const Value settings =
      Concat({how.limit.Reshape({1}), how.floor.value_or(graph.Filled({}, kNever)).Reshape({1}),
              how.decay.value_or(graph.Filled({}, 0)).Reshape({1})},
             0);
  return boxes.Apply(
      op::Suppress{.count = std::max<int64_t>(bound, 1), .drops_at_limit = how.drops_at_limit},
      {scores, most.Reshape({1}), settings});
}

Value EdgesOf(Value boxes, bool has_centers) {
  boxes.graph().RequireEqual(boxes.size(-1), 4, "a box must have four numbers");
  const Value first = boxes.Slice(-1, 0, 2);
  const Value second = boxes.Slice(-1, 2, 2);
  if (has_centers) return Concat({first - second * 0.5, first + second * 0.5}, -1);
  return Concat({Min(first, second), Max(first, second)}, -1);
}

}  // namespace ingot::lower
