#include "gpu/common/import/lower/computed_sizes.h"

#include <bit>
#include <cstdint>
#include <vector>

#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/ir/ops.h"

namespace ingot::lower {
namespace {

constexpr ScalarType kInt = ScalarType::kInt32;

// Of each element, how many up to and with it are true.
Value RunningCounts(Value mask) { return mask.Cast(kInt).Apply(op::Scan{}); }

// For each pair of rows: 0 if they are equal, 1 if the first is less, and else 2. NaN is greatest.
Value Compare(Value rows) {
  const Size n = rows.size(0);
  const Size width = rows.size(1);
  const Value a = rows.Reshape({n, 1, width});
  const Value b = rows.Reshape({1, n, width});
  const auto is_less = [](Value x, Value y) {
    if (!IsFloat(x.scalar())) return Less(x, y);
    return Map(MapOp::kOr, Less(x, y), Map(MapOp::kIsNan, y) & !Map(MapOp::kIsNan, x));
  };
  const Value order = is_less(a, b).Cast(kInt) + is_less(b, a).Cast(kInt) * 2;
  if (width == 1) return order.Reshape({n, n});
  // The first column that differs decides.
  const Value keys = Select(Equal(order, 0), width * 4, rows.graph().Iota(width) * 4 + order);
  return Min(Reduce(keys, op::Combine::kMin, {2}, false), width * 4) & 3;
}

}  // namespace

Value TruePositions(Value x) {
  Lowering& graph = x.graph();
  const Value mask = x.Cast(ScalarType::kBool).Flatten();
  if (mask.IsConstant()) {
    const std::vector<int64_t> values = mask.Ints();
    std::vector<int64_t> positions;
    for (int64_t i = 0; i < values.size(); ++i) {
      if (values[i] != 0) positions.push_back(i);
    }
    return graph.Integers(positions, kInt);
  }
  const Value counts = RunningCounts(mask);
  const Value ranks = graph.Iota(Sum(mask.Cast(kInt), {0}).AsCount(mask.count()));
  // A binary search for the first place whose count exceeds each rank.
  Value positions = graph.Filled(ranks.type(), 0);
  for (auto step = static_cast<double>(std::bit_floor<uint64_t>(mask.count().max())); step >= 1;
       step /= 2) {
    const Value count = counts.Apply(op::Gather{}, {positions + (step - 1)});
    positions = Select(LessEqual(count, ranks), positions + step, positions);
  }
  return positions;
}

Value TrueCoordinates(Value x) {
  Lowering& graph = x.graph();
  const Sizes shape = x.WithRank(1).shape();
  const Value steps = TruePositions(x) / graph.SizeList(RowMajorStrides(shape), kInt).Along(0, 2);
  return Map(MapOp::kRemainder, steps, graph.SizeList(shape, kInt).Along(0, 2))
      .Cast(ScalarType::kInt64);
}

Distinct Unique(Value x, bool sorted) {
  Lowering& graph = x.graph();
  const Size n = x.size(0);
  const Value rows = x.Reshape({n, ElementCount(x.sizes(1))});
  const Value comparable = rows.scalar() == ScalarType::kBool ? rows.Cast(kInt) : rows;
  // Each use compares anew, so that no matrix of pairs is stored.
  const auto pairs = [&](double order) { return Equal(Compare(comparable), order); };
  const Value all = graph.Iota(n);
  const Value first = Reduce(Select(pairs(0), all, n), op::Combine::kMin, {1}, false);
  const Value is_first = Equal(first, all);
  const Value places = sorted ? Sum((pairs(2) & is_first).Cast(kInt), {1}, false)
                              : Take(RunningCounts(is_first), first, 0) - 1;
  const Value ranks = graph.Iota(Sum(is_first.Cast(kInt), {0}).AsCount(n)).Along(0, 2);
  const Value firsts = Reduce(Select(Equal(places, ranks), all, n), op::Combine::kMin, {1}, false);
  return {.values = Take(x, firsts, 0),
          .firsts = firsts,
          .places = places,
          .counts = Sum(Equal(places, ranks).Cast(kInt), {1}, false)};
}

}  // namespace ingot::lower
