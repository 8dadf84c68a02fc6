#include "gpu/common/fusion/sort_in_stages.h"

#include <algorithm>
#include <cstdint>

#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/fusion/rewrite_some.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/kernels/reduction/sort.h"
#include "gpu/common/kernels/scatter/scatter.h"
#include "gpu/common/target/occupancy.h"

namespace ingot {
namespace {

// Of a row's elements times the passes over it. One work-group does less sooner than more launches.
constexpr int64_t kLeastSplitWork = 1 << 15;
constexpr int64_t kMostPasses = 8;
constexpr int64_t kThreadsForRow = 64;
// An element is looked up in each run that it is merged with.
constexpr int64_t kRunsInMerge = 8;
constexpr int64_t kMostRunsInLastMerge = 12;

// Whether a computed size, or the rank, rules out the stages' shapes.
bool CanCut(const Sizes& shape, const op::TopK& top) {
  return shape.size() < kMaxRank && !IsComputed(shape[top.axis]) && !IsComputed(top.count);
}

bool IsSplit(const Sizes& shape, const op::TopK& top, const GpuInfo& info) {
  const int64_t length = shape[top.axis].max();
  const int64_t count = top.count.max();
  if (length <= SortedAtOnce(info) || !CanCut(shape, top)) return false;
  return !FitsOneSort(count, length, info) ||
         (!info.is_software && length * std::min(count, kMostPasses) >= kLeastSplitWork &&
          ElementCount(shape).max() / length < ThreadsToFill(info) / kThreadsForRow);
}

// The last stage of a TopK: `picks` index `values`, which index the whole row by `places`.
struct Picked {
  ValueId values = 0;
  ValueId picks = 0;
  ValueId places = kNoValue;
};

class Sorter {
 public:
  Sorter(Builder& builder, const op::TopK& top, const GpuInfo& info)
      : builder_(builder), top_(top), info_(info) {}

  // Parts stay in order, and padding comes last, so the earlier of equal elements still wins.
  Picked Run(ValueId x) {
    stage_ = {.values = x};
    const int64_t part = SortedAtOnce(info_);
    while (builder_.status().ok() && IsSplit(builder_.shape(stage_.values), top_, info_)) {
      const ValueType type = builder_.type(stage_.values);
      const Size& length = type.shape[top_.axis];
      const bool merges = !FitsOneSort(top_.count.max(), length.max(), info_);
      const Size parts = Size::Max(DivideRoundUp(length, part), 1);
      int64_t merged = 1;
      while (merges && parts.max() > merged * kMostRunsInLastMerge) merged *= kRunsInMerge;
      const op::Combine best = top_.largest ? op::Combine::kMax : op::Combine::kMin;
      int64_t run =
          KeepBest(CutIntoParts(builder_, stage_.values, top_.axis, RoundUp(parts, merged), part,
                                op::IdentityOf(best, type.scalar)),
                   part);
      for (; merged > 1 && builder_.status().ok(); merged /= kRunsInMerge) {
        Sizes shape = builder_.shape(stage_.values);
        shape[top_.axis] /= run * kRunsInMerge;
        shape.insert(shape.begin() + top_.axis + 1, run * kRunsInMerge);
        run = KeepBest(builder_.Reshape(stage_.values, shape), run * kRunsInMerge);
      }
      if (merges) break;
    }
    stage_.picks = builder_.Add(top_, {stage_.values});
    return stage_;
  }

  ValueId Order() { return InWholeRow(stage_.picks); }

 private:
  ValueId InWholeRow(ValueId indices) {
    if (stage_.places == kNoValue) return indices;
    return builder_.Add(op::Gather{.axis = top_.axis}, {stage_.places, indices});
  }

  // Gives how many each part keeps.
  int64_t KeepBest(ValueId parts, int64_t length) {
    const int axis = top_.axis;
    const int64_t kept = std::min(top_.count.max(), length);
    const ValueId picks =
        builder_.Add(op::TopK{.axis = axis + 1, .count = kept, .largest = top_.largest}, {parts});
    if (!builder_.status().ok()) return kept;
    Sizes shape(builder_.shape(parts).size(), 1);
    shape[axis] = builder_.shape(parts)[axis];
    const ValueId starts =
        builder_.Reshape(builder_.Add(op::Range{.count = shape[axis], .step = length}, {}), shape);
    stage_.places =
        InWholeRow(JoinParts(builder_, builder_.Map(MapOp::kAdd, {picks, starts}), axis));
    stage_.values =
        JoinParts(builder_, builder_.Add(op::Gather{.axis = axis + 1}, {parts, picks}), axis);
    return kept;
  }

  Builder& builder_;
  op::TopK top_;
  const GpuInfo& info_;
  Picked stage_;
};

op::TopK AscendingOrder(const Node& scatter, const Sizes& indices) {
  const int axis = scatter.As<op::Scatter>()->axis;
  return {.axis = axis, .count = indices[axis], .largest = false};
}

// Both names of a place must sort as one. An index that is outside stays so.
ValueId Places(Builder& builder, ValueId indices, const Size& length) {
  constexpr ScalarType kInt = ScalarType::kInt32;
  enum { kGiven, kIndex, kLength, kZero, kIsFromEnd, kSum, kPlace, kIsOutside };
  const Expression places = {
      {.type = builder.type(indices).scalar, .operand = 0},
      {.op = MapOp::kCast, .type = kInt, .arguments = {kGiven}},
      {.type = kInt, .operand = 1},
      {.op = MapOp::kLiteral, .type = kInt},
      {.op = MapOp::kLess, .type = ScalarType::kBool, .arguments = {kIndex, kZero}},
      {.op = MapOp::kAdd, .type = kInt, .arguments = {kIndex, kLength}},
      {.op = MapOp::kSelect, .type = kInt, .arguments = {kIsFromEnd, kSum, kIndex}},
      {.op = MapOp::kLess, .type = ScalarType::kBool, .arguments = {kPlace, kZero}},
      {.op = MapOp::kSelect, .type = kInt, .arguments = {kIsOutside, kLength, kPlace}}};
  const ValueId size = builder.Reshape(builder.Add(op::Range{.start = length}, {}),
                                       Sizes(builder.shape(indices).size(), 1));
  return builder.Add(op::Map{places}, {indices, size});
}

ValueId WithSortedUpdates(Builder& builder, const Node& node, const GpuInfo& info) {
  const int axis = node.As<op::Scatter>()->axis;
  const Sizes all = builder.shape(node.inputs[1]);
  const Sizes distinct = DistinctIndices(builder.graph(), node);
  ValueId indices = node.inputs[1];
  if (distinct != all) indices = builder.Add(op::IdentityView(distinct), {indices});
  Sorter sorter(builder, AscendingOrder(node, all), info);
  const Picked sorted = sorter.Run(Places(builder, indices, node.type.shape[axis]));
  const op::Gather gather = {.axis = axis};
  const ValueId updates = builder.Add(gather, {node.inputs[2], sorter.Order()});
  indices = builder.Broadcast(builder.Add(gather, {sorted.values, sorted.picks}), all);
  return builder.Add(node.op, {node.inputs[0], indices, updates});
}

}  // namespace

absl::Status SortInStages(const GpuInfo& info, Graph& graph, Widths& widths) {
  const auto is_chosen = [&](ValueId value) {
    const Node& node = graph[value];
    if (const auto* top = node.As<op::TopK>())
      return IsSplit(graph[node.inputs[0]].type.shape, *top, info);
    if (!node.Is<op::Scatter>()) return false;
    const Sizes& indices = graph[node.inputs[1]].type.shape;
    return GainsBySorting(graph, node, info) && CanCut(indices, AscendingOrder(node, indices));
  };
  const auto in_stages = [&](Builder& builder, const Node& node) {
    if (node.Is<op::Scatter>()) return WithSortedUpdates(builder, node, info);
    Sorter sorter(builder, *node.As<op::TopK>(), info);
    sorter.Run(node.inputs[0]);
    return sorter.Order();
  };
  return RewriteSome(is_chosen, in_stages, graph, widths);
}

}  // namespace ingot
