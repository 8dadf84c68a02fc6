#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/einsum.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/onnx/node.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/value_type.h"

// Reductions, normalizations, matrix products and losses.
namespace ingot::onnx {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.

namespace {

using Axes = absl::Span<const int64_t>;

template <op::Combine kCombine>
Value Combined(Value x, Axes axes) {
  return Reduce(x, kCombine, axes);
}

Value Average(Value x, Axes axes) { return Mean(x, axes); }
Value SumOfSquares(Value x, Axes axes) { return Sum(Square(x), axes); }
Value L1Norm(Value x, Axes axes) { return Sum(Abs(x), axes); }
Value L2Norm(Value x, Axes axes) { return Sqrt(SumOfSquares(x.Float(), axes)).Cast(x.scalar()); }
Value LogSum(Value x, Axes axes) { return Log(Sum(x.Float(), axes)).Cast(x.scalar()); }

Value LogSumExp(Value x, Axes axes) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  const Value shift = Clamp(Reduce(x.Float(), op::Combine::kMax, axes), -kLargest, kLargest);
  return (LogSum(Exp(x.Float() - shift), axes) + shift).Cast(x.scalar());
}

template <Value (*kReduce)(Value, Axes)>
Results Reduction(Node& node) {
  std::vector<int64_t> axes = node.IntsOrInput("axes", 1);
  if (!node.Flag("noop_with_empty_axes") && axes.empty()) axes = AxisRange(0, node[0].rank());
  const Value result = kReduce(node[0], axes);
  return node.Flag("keepdims", true) || axes.empty() ? result : Squeeze(result, axes);
}

template <Value (*kReduce)(Value, Axes)>
Results GlobalPool(Node& node) {
  return kReduce(node[0], AxisRange(2, node[0].rank()));
}

Results ImportGlobalLpPool(Node& node) {
  const auto p = static_cast<double>(node.Int("p", 2));
  return Map(MapOp::kPower, Sum(Map(MapOp::kPower, Abs(node[0]), p), AxisRange(2, node[0].rank())),
             1 / p);
}

template <bool kLargest>
Results ArgBest(Node& node) {
  const int64_t axis = node.Int("axis", 0);
  const bool last = node.Flag("select_last_index");
  Value index = TopK(last ? Reverse(node[0], axis) : node[0], axis, 1, kLargest)[1];
  if (last) index = (node[0].size(axis) - 1) - index;
  index = index.Cast(ScalarType::kInt64);
  return node.Flag("keepdims", true) ? index : Squeeze(index, {axis});
}

Results ImportTopK(Node& node) {
  node.Ignore("sorted");
  const int64_t axis = node.Int("axis", -1);
  const Size count = node.Has(1) ? node[1].AsCount(node[0].size(axis)) : node.Int("k");
  const std::vector<Value> best = TopK(node[0], axis, count, node.Flag("largest", true));
  return {best[0], best[1].Cast(ScalarType::kInt64)};
}

// Gaussian elimination with partial pivoting. Each step leaves a matrix that is one smaller.
Results ImportDet(Node& node) {
  Value x = node[0];
  const int64_t size = x.FixedSize(-1);
  node.graph().RequireEqual(x.size(-2), size, "the matrices are not square");
  const int rows = x.Axis(-2);
  Value product = node.graph().Filled({x.scalar(), Join({x.sizes(0, rows), {1, 1}})}, 1);
  for (int64_t left = size - 1; left >= 0 && node.graph().ok(); --left) {
    const Value best = TopK(Abs(x.Slice(-1, 0, 1)), rows, 1, true)[1];
    const Value row = x.Apply(op::Gather{rows}, {best});
    const Value pivot = row.Slice(-1, 0, 1);
    product = product * Select(Equal(best, 0), pivot, -pivot);
    const Value is_best = Equal(node.graph().Iota(left).Along(rows, x.rank()) + 1, best);
    const Value rest = Select(is_best, x.Slice(rows, 0, 1), x.Slice(rows, 1, left));
    const Value factors = Select(Equal(pivot, 0), 0, rest.Slice(-1, 0, 1) / pivot);
    x = rest.Slice(-1, 1, left) - factors * row.Slice(-1, 1, left);
  }
  return Squeeze(product, {-2, -1});
}

template <op::Combine kCombine>
Results Cumulative(Node& node) {
  return Accumulate(node[0], kCombine, node[1].Int(), node.Flag("exclusive"), node.Flag("reverse"));
}

// Each round doubles the stretch that an element stands for.
Results ImportLogCumSumExp(Node& node) {
  Value x = node[0];
  const int axis = x.Axis(node.Int("axis", 0));
  const Sizes none(x.rank());
  for (int64_t reach = 1; reach < x.size(axis).max(); reach *= 2) {
    const Value earlier = x.Pad(WithSize(none, axis, reach), WithSize(none, axis, -reach),
                                op::Border::kFill, -HUGE_VAL);
    const Value gap = Select(Equal(x, earlier), 0, Abs(x - earlier));
    x = Max(x, earlier) + Map(MapOp::kLog1p, Exp(-gap));
  }
  return x;
}

// Each choice of a group multiplies a row by that group's weights.
Results ImportGroupedMatMul(Node& node) {
  const Value weights = node.Flag("transB") ? node[1].Transpose({0, 2, 1}) : node[1];
  const Value y = Squeeze(MatMul(Unsqueeze(node[0], {1, 2}), Take(weights, node[2], 0)), {2});
  return node.Has(3) ? y + Take(node[3], node[2], 0) : y;
}

Value Softmax(Value x, int axis) { return x.Apply(op::Softmax{.axis = axis}); }
Value LogSoftmax(Value x, int axis) {
  return x.Apply(op::Softmax{.axis = axis, .logarithm = true});
}

Value Hardmax(Value x, int axis) {
  return OneHot(Squeeze(TopK(x, axis, 1, true)[1], {axis}), x.size(axis), axis).Float();
}

// Before set 13, these work on all the axes from `axis` on as one.
template <Value (*kFunction)(Value, int)>
Results AlongAxis(Node& node) {
  const Value x = node[0];
  if (node.opset() >= 13) return kFunction(x, x.Axis(node.Int("axis", -1)));
  const int axis = x.Axis(node.Int("axis", std::min(1, x.rank() - 1)));
  return kFunction(x.Reshape(Join({x.sizes(0, axis), {ElementCount(x.sizes(axis))}})), axis)
      .Reshape(x.shape());
}

// Lines a parameter up with axis 1 of `x`.
Value PerChannel(Value parameter, Value x) {
  return parameter.Reshape(
      Join({parameter.shape(), Sizes(std::max(x.rank() - 1 - parameter.rank(), 0), 1)}));
}

float Epsilon(Node& node) { return node.Float("epsilon", 1e-5f); }

// The axes from the attribute's on.
std::vector<int64_t> NormalizedAxes(Node& node) {
  node.Ignore("stash_type");  // Statistics are always float32.
  return AxisRange(node[0].Axis(node.Int("axis", -1)), node[0].rank());
}

Results ImportBatchNormalization(Node& node) {
  for (const char* name : {"momentum", "spatial", "is_test"}) node.Ignore(name);
  if (node.Flag("training_mode")) return node.Refuse("training mode");
  const Value scale = node[1] / Sqrt(node[4] + Epsilon(node));
  const Value shift = node[2] - node[3] * scale;
  return node[0] * PerChannel(scale, node[0]) + PerChannel(shift, node[0]);
}

Results ImportInstanceNormalization(Node& node) {
  const Value x = node[0];
  const Value normal =
      x.Apply(op::Norm{.axes = x.Axes(AxisRange(2, x.rank())), .epsilon = Epsilon(node)});
  return normal * PerChannel(node[1], x) + PerChannel(node[2], x);
}

// Set 18 has a scale and a bias for each group; set 21 has them for each channel.
Results ImportGroupNormalization(Node& node) {
  node.Ignore("stash_type");
  const Value x = node[0];
  const int64_t groups = node.Int("num_groups");
  const Value normal = ReshapeInferring(x, {x.size(0), groups, -1})
                           .Apply(op::Norm{.axes = {2}, .epsilon = Epsilon(node)});
  if (node[1].count() != x.size(1) && node[1].FixedSize(0) == groups) {
    return (normal * PerChannel(node[1], normal) + PerChannel(node[2], normal)).Reshape(x.shape());
  }
  return normal.Reshape(x.shape()) * PerChannel(node[1], x) + PerChannel(node[2], x);
}

Results ImportLayerNormalization(Node& node) {
  const Value x = node[0];
  const std::vector<int64_t> axes = NormalizedAxes(node);
  const Value result =
      Plus(x.Apply(op::Norm{.axes = x.Axes(axes), .epsilon = Epsilon(node)}) * node[1],
           node.Optional(2));
  const Value mean = Mean(x, axes);
  return {result, mean, Map(MapOp::kRsqrt, Mean(Square(x - mean), axes) + Epsilon(node))};
}

Results ImportRmsNormalization(Node& node) {
  return node[0].Apply(op::Norm{.axes = node[0].Axes(NormalizedAxes(node)),
                                .epsilon = Epsilon(node),
                                .centered = false}) *
         node[1];
}

// Its fourth output is the sum, which the next layer skips to.
template <bool kCentered>
Results SkipNormalization(Node& node) {
  const Value sum = Plus(node[0] + node[1], node.Optional(kCentered ? 4 : 3));
  const Value result = sum.Apply(op::Norm{.axes = {sum.Axis(-1)},
                                          .epsilon = node.Float("epsilon", 1e-12f),
                                          .centered = kCentered}) *
                       node[2];
  if (node.Wants(1) || node.Wants(2)) return node.Refuse("giving the statistics");
  return {kCentered ? Plus(result, node.Optional(3)) : result, sum, sum, sum};
}

Results ImportLpNormalization(Node& node) {
  const int64_t axis = node.Int("axis", -1);
  const int64_t p = node.Int("p", 2);
  if (p != 1 && p != 2) return node.Refuse(absl::StrCat("p = ", p));
  const Value norm = (p == 1 ? L1Norm : L2Norm)(node[0], {axis});
  return Select(Equal(norm, 0), 0, node[0] / norm);
}

Results ImportMeanVarianceNormalization(Node& node) {
  Shape axes = node.Ints("axes", {0, 2, 3});
  if (axes.empty()) axes = AxisRange(0, node[0].rank());
  if (node.HasAttribute("epsilon")) {
    const Value centered = node[0] - Mean(node[0], axes);
    return centered / (Sqrt(Mean(Square(centered), axes)) + node.Float("epsilon", 0));
  }
  // The definition adds 1e-9 to the deviation, only to keep it from zero.
  return node[0].Apply(op::Norm{.axes = node[0].Axes(axes), .epsilon = 1e-18f});
}

Results ImportGemm(Node& node) {
  node.Ignore("broadcast");
  const Value product = Gemm(node, node[0], node[1]);
  const float beta = node.Float("beta", 1);
  if (!node.Has(2) || beta == 0) return product;
  return product + (beta == 1 ? node[2] : (node[2].Float() * beta).Cast(product.scalar()));
}

Results ImportEinsum(Node& node) {
  if (!node.Has(0)) return node[0];
  return Einsum(node.String("equation"), node.Inputs());
}

// An operand's `transBatch` moves its first axis to just before the last, and then `trans` applies.
Results ImportFusedMatMul(Node& node) {
  const auto operand = [&](int input, absl::string_view letter) {
    Value x = node[input];
    if (node.Flag(absl::StrCat("transBatch", letter))) x = x.MoveAxis(0, -2);
    return node.Flag(absl::StrCat("trans", letter)) && x.rank() > 1 ? x.MoveAxis(-1, -2) : x;
  };
  const Value a = operand(0, "A");
  const Value product = MatMul(a, operand(1, "B"));
  const float alpha = node.Float("alpha", 1);
  return alpha == 1 ? product : product * alpha;
}

Results ImportEmbedLayerNormalization(Node& node) {
  enum {
    kWords,
    kSegments,
    kWordTable,
    kPositionTable,
    kSegmentTable,
    kGain,
    kShift,
    kMask,
    kPositions
  };
  node.Ignore("mask_index_type");
  const Value words = node[kWords];
  const Value table = node[kPositionTable];
  if (!words.RequireRank(2) ||
      !node.graph().RequireAtMost(
          node.Has(kPositions) ? 0 : words.size(1), table.size(0),
          absl::StrCat("the sequence is longer than the ", table.size(0).Text(),
                       " positions that have an embedding"))) {
    return node.Failed();
  }
  Value sum =
      Take(node[kWordTable], words, 0) +
      (node.Has(kPositions) ? Take(table, node[kPositions], 0) : table.Slice(0, 0, words.size(1)));
  if (node.Has(kSegments)) sum = sum + Take(node[kSegmentTable], node[kSegments], 0);
  const Value normal =
      sum.Apply(op::Norm{.axes = {sum.Axis(-1)}, .epsilon = node.Float("epsilon", 1e-12f)});
  const Value lengths = node.Has(kMask)
                            ? Sum(Equal(node[kMask], 1).Cast(ScalarType::kInt32), {1}, false)
                            : node.graph().Filled({ScalarType::kInt32, words.sizes(0, 1)}, 0);
  return {Plus(normal * node[kGain], node.Optional(kShift)), lengths, sum};
}

// Inputs 1 and 2 are the labels and the classes' weights.
Value LikelihoodLoss(Node& node, Value log_probabilities) {
  const Value labels = node[1];
  const Value picked = log_probabilities.Apply(op::Gather{1}, {Unsqueeze(labels, {1})});
  Value weights = node.Has(2) ? Take(node[2], labels, 0)
                              : node.graph().Filled({ScalarType::kFloat32, labels.shape()}, 1);
  Value losses = -Squeeze(picked, {1}) * weights;
  if (node.HasAttribute("ignore_index")) {
    const Value ignored = Equal(labels, static_cast<double>(node.Int("ignore_index")));
    weights = Select(ignored, 0, weights);
    losses = Select(ignored, 0, losses);
  }
  enum { kMean, kSum, kNone };
  const int reduction = node.Choice("reduction", {"mean", "sum", "none"});
  if (reduction == kNone) return losses;
  const Value total = Sum(losses.Flatten(), {0}, false);
  return reduction == kSum ? total : total / Sum(weights.Flatten(), {0}, false);
}

Results ImportNegativeLogLikelihoodLoss(Node& node) { return LikelihoodLoss(node, node[0]); }

Results ImportSoftmaxCrossEntropyLoss(Node& node) {
  const Value log_probabilities = LogSoftmax(node[0], 1);
  return {LikelihoodLoss(node, log_probabilities), log_probabilities};
}

constexpr Operator kOperators[] = {
    {"ArgMax", ArgBest<true>},
    {"ArgMin", ArgBest<false>},
    {"BatchNormalization", ImportBatchNormalization, "No training mode."},
    {"CumProd", Cumulative<op::Combine::kProduct>},
    {"CumSum", Cumulative<op::Combine::kSum>},
    {"Det", ImportDet},
    {"Einsum", ImportEinsum},
    {"Gemm", ImportGemm},
    {"GlobalAveragePool", GlobalPool<Average>},
    {"GlobalLpPool", ImportGlobalLpPool},
    {"GlobalMaxPool", GlobalPool<Combined<op::Combine::kMax>>},
    {"GroupNormalization", ImportGroupNormalization},
    {"GroupedMatMul", ImportGroupedMatMul},
    {"Hardmax", AlongAxis<Hardmax>},
    {"InstanceNormalization", ImportInstanceNormalization},
    {"LayerNormalization", ImportLayerNormalization},
    {"LogCumSumExp", ImportLogCumSumExp},
    {"LogSoftmax", AlongAxis<LogSoftmax>},
    {"LpNormalization", ImportLpNormalization},
    {"MatMul", Binary<MatMul>},
    {"MeanVarianceNormalization", ImportMeanVarianceNormalization},
    {"NegativeLogLikelihoodLoss", ImportNegativeLogLikelihoodLoss},
    {"ReduceL1", Reduction<L1Norm>},
    {"ReduceL2", Reduction<L2Norm>},
    {"ReduceLogSum", Reduction<LogSum>},
    {"ReduceLogSumExp", Reduction<LogSumExp>},
    {"ReduceMax", Reduction<Combined<op::Combine::kMax>>},
    {"ReduceMean", Reduction<Average>},
    {"ReduceMin", Reduction<Combined<op::Combine::kMin>>},
    {"ReduceProd", Reduction<Combined<op::Combine::kProduct>>},
    {"ReduceSum", Reduction<Combined<op::Combine::kSum>>},
    {"ReduceSumSquare", Reduction<SumOfSquares>},
    {"RMSNormalization", ImportRmsNormalization},
    {"SimplifiedLayerNormalization", ImportRmsNormalization,
     "ONNX Runtime's name for RMSNormalization."},
    {"Softmax", AlongAxis<Softmax>},
    {"SoftmaxCrossEntropyLoss", ImportSoftmaxCrossEntropyLoss},
    {"TopK", ImportTopK},
    {"com.microsoft.EmbedLayerNormalization", ImportEmbedLayerNormalization},
    {"com.microsoft.FusedMatMul", ImportFusedMatMul},
    {"com.microsoft.SkipLayerNormalization", SkipNormalization<true>},
    {"com.microsoft.SkipSimplifiedLayerNormalization", SkipNormalization<false>},
};

}  // namespace

Value Gemm(Node& node, Value a, Value b) {
  if (node.opset() < 29) a.RequireRank(2);
  b.RequireRank(2);
  const Value product = MatMul(node.Flag("transA") && a.rank() > 1 ? a.MoveAxis(-1, -2) : a,
                               node.Flag("transB") ? b.Transpose({1, 0}) : b);
  const float alpha = node.Float("alpha", 1);
  return alpha == 1 ? product : (product.Float() * alpha).Cast(product.scalar());
}

absl::Span<const Operator> ReductionOperators() { return kOperators; }

}  // namespace ingot::onnx
