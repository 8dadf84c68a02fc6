#include "gpu/common/fusion/split_long_rows.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/fusion/rewrite_some.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/passes/rewrite.h"
#include "gpu/common/target/occupancy.h"

namespace ingot {
namespace {

// One work-group takes a shorter row in less time than the further launches would.
constexpr int64_t kShortestSplitRow = 1 << 15;
// Unless it must read that a few elements at a time.
constexpr int64_t kShortestSplitColumn = 1 << 12;
constexpr int kMostStepsBack = 8;
constexpr int64_t kShortestPart = 1 << 10;
constexpr int64_t kThreadsForRow = 64;

// Attention has its own kernels.
bool FeedsProduct(const Graph& graph, const std::vector<std::vector<ValueId>>& users,
                  ValueId value) {
  return std::ranges::any_of(users[value], [&](ValueId user) {
    return user != kOutputUser &&
           (graph[user].Is<op::MatMul>() ||
            (graph[user].Is<op::Reshape>() && FeedsProduct(graph, users, user)));
  });
}

// Whether it likely lies in memory in another order than that of its axes, as a convolution's
// result with its channels first does.
bool IsTransposed(const Graph& graph, ValueId value, int steps_left = kMostStepsBack) {
  const Node& node = graph[value];
  if (const auto* view = node.As<op::View>(); view != nullptr && !view->axes.empty() &&
                                              view->axes.back().source + 1 != view->start.size()) {
    return true;
  }
  const bool keeps_order = node.Is<op::Map>() || node.Is<op::Reshape>() || node.Is<op::Concat>();
  return keeps_order && steps_left > 0 && std::ranges::any_of(node.inputs, [&](ValueId input) {
           return IsTransposed(graph, input, steps_left - 1);
         });
}

std::vector<int> RowAxes(const Node& node) {
  if (const auto* reduce = node.As<op::Reduce>()) return reduce->axes;
  if (const auto* norm = node.As<op::Norm>()) return norm->axes;
  const auto* softmax = node.As<op::Softmax>();
  return softmax != nullptr && !softmax->zeroes_masked_rows ? std::vector{softmax->axis}
                                                            : std::vector<int>();
}

struct Rows {
  Sizes shape;
  std::vector<int> axes;

  Size length() const {
    Size length = 1;
    for (const int axis : axes) length *= shape[axis];
    return length;
  }
};

// A tensor that was reshaped, as for a group norm, still lies in memory by its `earlier` axes.
// Where rows end the shape and the last of those axes are a long part of each, this gives these
// parts.
std::optional<Rows> PartsOf(const Rows& rows, const Sizes& earlier) {
  if (rows.axes[0] + rows.axes.size() != rows.shape.size() || earlier.size() >= kMaxRank)
    return std::nullopt;
  Rows parts = {.shape = earlier};
  for (int axis = static_cast<int>(earlier.size()) - 1;
       axis >= 0 && rows.length().ExactlyOver(parts.length() * earlier[axis]); --axis) {
    parts.axes.insert(parts.axes.begin(), axis);
  }
  return parts.length().max() >= kShortestPart ? std::optional(parts) : std::nullopt;
}

class Splitter {
 public:
  Splitter(Builder& builder, const Node& node) : builder_(builder), node_(node) {
    ValueId source = node.inputs[0];
    while (builder.node(source).Is<op::Reshape>()) source = builder.node(source).inputs[0];
    rows_ = {.shape = builder.shape(node.inputs[0]), .axes = RowAxes(node)};
    parts_ = PartsOf(rows_, builder.shape(source)).value_or(rows_);
    x_ = builder.Reshape(node.inputs[0], parts_.shape);
  }

  ValueId Run() {
    if (const auto* reduce = node_.As<op::Reduce>()) return Reduced(x_, reduce->combine);
    if (const auto* norm = node_.As<op::Norm>()) return Normalized(*norm);
    return Softmax(*node_.As<op::Softmax>());
  }

 private:
  // What a first stage reduces: these axes of a view of the parts.
  struct Cut {
    op::View view;
    std::vector<int> axes;
    Sizes left;  // The shape that the stage leaves, in the parts' axes.
  };

  // It leaves about the square root of each part. It takes whole axes where it can, or else the
  // outer part of one, so that neighbouring threads read neighbouring elements.
  Cut FirstCut() const {
    const auto root = static_cast<int64_t>(std::sqrt(parts_.length().max()));
    std::vector<int> axes = parts_.axes;
    std::ranges::stable_sort(axes, {}, [&](int axis) { return -parts_.shape[axis].max(); });
    Cut cut = {.view = op::IdentityView(parts_.shape), .left = parts_.shape};
    for (int64_t taken = 1; 4 * taken < root; taken *= parts_.shape[cut.axes.back()].max()) {
      cut.axes.push_back(axes[cut.axes.size()]);
      cut.left[cut.axes.back()] = 1;
    }
    std::ranges::sort(cut.axes);
    const int longest = axes[0];
    const Size& length = parts_.shape[longest];
    if (length.max() <= 4 * root) return cut;

    const auto inner = static_cast<int64_t>(std::bit_floor<uint64_t>(length.max() / root));
    cut.view = ViewOfParts(parts_.shape, longest, DivideRoundUp(length, inner), inner);
    cut.left[longest] = inner;
    return cut;
  }

  // Arranges what a first stage left so that `axes` hold each row's.
  Rows SecondStage(const Sizes& left) const {
    if (!has_parts()) return {.shape = left, .axes = rows_.axes};
    const Size rest = Rows{.shape = left, .axes = parts_.axes}.length() * parts_in_row();
    return {.shape = {row_count(), rest}, .axes = {1}};
  }

  // Gives a value for each row.
  ValueId Reduced(ValueId x, op::Combine how) {
    Cut cut = FirstCut();
    cut.view.fill = op::IdentityOf(how, builder_.type(x).scalar);
    if (cut.view.axes.size() > cut.left.size()) x = builder_.Add(cut.view, {x});
    x = builder_.Add(op::Reduce{.combine = how, .axes = cut.axes}, {x});
    const Rows second = SecondStage(cut.left);
    return builder_.Add(op::Reduce{.combine = how, .axes = second.axes},
                        {builder_.Reshape(x, second.shape)});
  }

  // Gives [2, leading..., shape...], with size 1 along the axes.
  ValueId Moments(ValueId x, Sizes leading, const Rows& rows) {
    leading.insert(leading.begin(), 1);
    op::Moments moments = {.axes = {0}};
    for (const int axis : rows.axes)
      moments.axes.push_back(axis + static_cast<int>(leading.size()));
    leading.insert(leading.end(), rows.shape.begin(), rows.shape.end());
    return builder_.Add(std::move(moments), {builder_.Reshape(x, leading)});
  }

  // Repeats a value for each row so that it broadcasts to the parts.
  ValueId Spread(ValueId x) {
    if (!has_parts()) return x;
    Sizes shape = parts_.shape;
    for (const int axis : parts_.axes) shape[axis] = 1;
    return builder_.Reshape(builder_.Broadcast(x, {row_count(), parts_in_row()}), shape);
  }

  bool has_parts() const { return parts_.shape != rows_.shape || parts_.axes != rows_.axes; }
  Size parts_in_row() const { return *rows_.length().ExactlyOver(parts_.length()); }
  Size row_count() const {
    return ElementCount(Sizes(rows_.shape.begin(), rows_.shape.begin() + rows_.axes[0]));
  }

  // Each of these adds a term to the next Map, and gives its number.
  int Operand(ValueId value) {
    terms_.push_back(
        {.type = builder_.type(value).scalar, .operand = static_cast<int>(inputs_.size())});
    inputs_.push_back(value);
    return static_cast<int>(terms_.size()) - 1;
  }
  int Apply(MapOp op, std::vector<int> arguments, double literal = 0) {
    terms_.push_back({.op = op, .arguments = std::move(arguments), .literal = literal});
    return static_cast<int>(terms_.size()) - 1;
  }
  int Literal(double value) { return Apply(MapOp::kLiteral, {}, value); }
  int Shifted(std::optional<ValueId> shift) {
    return shift ? Apply(MapOp::kSubtract, {Operand(x_), Operand(Spread(*shift))}) : Operand(x_);
  }
  int Averaged(ValueId sum) {
    const Size length = rows_.length();
    if (length.is_fixed())
      return Apply(MapOp::kDivide, {Operand(sum), Literal(static_cast<double>(length.value()))});
    const ValueId count =
        builder_.Reshape(builder_.SizeValue(length), Sizes(builder_.shape(sum).size(), 1));
    return Apply(MapOp::kDivide, {Operand(sum), Apply(MapOp::kCast, {Operand(count)})});
  }
  ValueId Map(int /*last_term*/) {
    return builder_.Add(op::Map{std::exchange(terms_, {})}, std::exchange(inputs_, {}));
  }

  // With pieces of equal size, one pass finds each piece's moments. A row's variance is that of its
  // pieces' means, and the mean of their variances.
  ValueId NormalizedByMoments(const op::Norm& norm, const Cut& cut) {
    ValueId x = cut.view.axes.size() > cut.left.size() ? builder_.Add(cut.view, {x_}) : x_;
    x = Moments(x, {}, {.shape = builder_.shape(x), .axes = cut.axes});
    x = Moments(x, {2}, SecondStage(cut.left));
    const auto moment = [&](int outer, int inner) {
      const Sizes all = builder_.shape(x);
      const ValueId one = builder_.Slice(builder_.Slice(x, 0, outer, 1), 1, inner, 1);
      return Operand(Spread(builder_.Reshape(one, Sizes(all.begin() + 2, all.end()))));
    };
    const int variance = Apply(MapOp::kAdd, {moment(1, 0), moment(0, 1)});
    const int scale = Apply(MapOp::kRsqrt, {Apply(MapOp::kAdd, {variance, Literal(norm.epsilon)})});
    return Map(
        Apply(MapOp::kMultiply, {Apply(MapOp::kSubtract, {Operand(x_), moment(0, 0)}), scale}));
  }

  ValueId Normalized(const op::Norm& norm) {
    if (const Cut cut = FirstCut(); norm.centered && op::StaysInside(cut.view, parts_.shape) &&
                                    cut.left.size() + 2 <= kMaxRank) {
      return NormalizedByMoments(norm, cut);
    }
    std::optional<ValueId> mean;
    if (norm.centered) mean = Map(Averaged(Reduced(x_, op::Combine::kSum)));
    const int deviation = Shifted(mean);
    const ValueId squares =
        Reduced(Map(Apply(MapOp::kMultiply, {deviation, deviation})), op::Combine::kSum);
    const ValueId scale =
        Map(Apply(MapOp::kRsqrt, {Apply(MapOp::kAdd, {Averaged(squares), Literal(norm.epsilon)})}));
    return Map(Apply(MapOp::kMultiply, {Shifted(mean), Operand(Spread(scale))}));
  }

  ValueId Softmax(const op::Softmax& softmax) {
    const ValueId greatest = Reduced(x_, op::Combine::kMax);
    const ValueId sum = Reduced(Map(Apply(MapOp::kExp, {Shifted(greatest)})), op::Combine::kSum);
    const int shifted = Shifted(greatest);
    return Map(softmax.logarithm
                   ? Apply(MapOp::kSubtract, {shifted, Apply(MapOp::kLog, {Operand(Spread(sum))})})
                   : Apply(MapOp::kDivide, {Apply(MapOp::kExp, {shifted}), Operand(Spread(sum))}));
  }

  Builder& builder_;
  const Node& node_;
  Rows rows_;
  Rows parts_;
  ValueId x_ = 0;
  Expression terms_;
  std::vector<ValueId> inputs_;
};

}  // namespace

absl::Status SplitLongRows(const GpuInfo& info, Graph& graph, Widths& widths) {
  const std::vector<std::vector<ValueId>> users = Users(graph);
  const auto is_split = [&](ValueId value) {
    const Node& node = graph[value];
    if (info.is_software || RowAxes(node).empty()) return false;
    const Rows rows = {.shape = graph[node.inputs[0]].type.shape, .axes = RowAxes(node)};
    const int64_t length = rows.length().max();
    const bool is_long =
        length >= kShortestSplitRow || (length >= kShortestSplitColumn && node.Is<op::Norm>() &&
                                        IsTransposed(graph, node.inputs[0]));
    return is_long && rows.shape.size() < kMaxRank &&
           ElementCount(rows.shape).max() / length < ThreadsToFill(info) / kThreadsForRow &&
           !(node.Is<op::Softmax>() && FeedsProduct(graph, users, value));
  };
  return RewriteSome(
      is_split, [](Builder& builder, const Node& node) { return Splitter(builder, node).Run(); },
      graph, widths);
}

}  // namespace ingot
