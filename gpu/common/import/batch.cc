#include "gpu/common/import/batch.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/model_file.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/ir/conditions.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/value_type.h"

namespace ingot {
namespace {

constexpr int kMixed = -1;
constexpr char kMixes[] = "mixes the rows of the batch";
constexpr char kDependsOnSize[] = "gives a result that depends on the size of the batch";

// Coordinate i on `axis` belongs to row `i / run % rows`.
struct Place {
  int axis = 0;
  int64_t run = 1;

  bool operator==(const Place&) const = default;
};

bool Contains(const std::vector<int>& axes, int axis) {
  return std::find(axes.begin(), axes.end(), axis) != axes.end();
}

// Whether a node computes each coordinate on this axis of an input apart from the others.
bool KeepsApart(const Node& node, int input, int axis) {
  const int last = node.type.rank() - 1;
  if (node.Is<op::Conv>() || node.Is<op::ConvTranspose>()) return input == 0 && axis == 0;
  if (node.Is<op::Suppress>()) return input < 2 && axis == 0;
  if (node.Is<op::RoiAlign>()) return input == 0 ? axis == 1 : axis == 0;
  if (node.Is<op::MatMul>()) return axis != (input == 0 ? last : last - 1);
  if (const auto* op = node.As<op::Recurrent>())
    return axis == 1 && input != op::Recurrent::kWeights && input < op->terms_input();
  if (const auto* op = node.As<op::Gather>()) return input == 1 || axis != op->axis;
  if (const auto* op = node.As<op::Concat>()) return axis != op->axis;
  if (const auto* op = node.As<op::Scatter>()) return axis != op->axis;
  if (const auto* op = node.As<op::Scan>()) return axis != op->axis;
  if (const auto* op = node.As<op::TopK>()) return axis != op->axis;
  if (const auto* op = node.As<op::Softmax>()) return axis != op->axis;
  if (const auto* op = node.As<op::Reduce>()) return !Contains(op->axes, axis);
  if (const auto* op = node.As<op::Norm>()) return !Contains(op->axes, axis);
  if (const auto* op = node.As<op::Pool>()) return op->windows[axis] == op::Window{};
  if (const auto* op = node.As<op::Resample>()) {
    return std::none_of(op->axes.begin(), op->axes.end(),
                        [&](const op::Resample::Axis& filter) { return filter.axis == axis; });
  }
  return true;
}

int AxisAfterView(const op::View& view, int axis, const Size& size) {
  int result = kMixed;
  for (int i = 0; i < view.axes.size(); ++i) {
    const op::View::Axis& read = view.axes[i];
    if (read.source != axis) continue;
    if (result != kMixed || read.size != size || (read.step != 1 && size != 1)) return kMixed;
    result = i;
  }
  return view.start[axis] == 0 ? result : kMixed;
}

absl::Status Prevents(absl::string_view cause) {
  return absl::FailedPreconditionError(absl::StrCat("the batch cannot be dynamic: ", cause));
}

// Follows the batch through a graph that was made for `rows`.
//
// Where that is a symbol, what passes is exact, by induction over the nodes: a value either is the
// same for every batch, or holds at each of its places, for each row, what that row gives alone.
//
// With one row there is no other meaning to compare with, so this only finds what is plainly not
// meant. Any axis of size 1 in the right position may be the batch, so a value has the places that
// the batch might have, or none once its axis is gone.
class Tracker {
 public:
  Tracker(const Graph& graph, Size rows)
      : graph_(graph), rows_(std::move(rows)), places_(graph.size()), moved_by_(graph.size()) {}

  absl::Status Run() {
    for (const Port& port : graph_.inputs) places_[port.value] = {Place{}};
    for (ValueId value = 0; value < graph_.size(); ++value) {
      RETURN_IF_ERROR(Follow(value));
      if (rows_ != 1) RETURN_IF_ERROR(CheckSizes(value));
    }
    for (const Port& port : graph_.outputs) {
      if (Leads(port.value)) continue;
      return Blame(moved_by_[port.value],
                   absl::StrCat("keeps the batch from being axis 0 of output \"", port.name, "\""));
    }
    return absl::OkStatus();
  }

 private:
  using Places = std::vector<Place>;

  absl::Status Blame(ValueId value, absl::string_view how) const {
    return Prevents(
        absl::StrCat(graph_.origins[graph_[value].origin].Text(), " ", how,
                     ". Give the batch a range or a size instead, with --dim or --shape."));
  }

  // The axis's size for one row; 0 unless it grows with the rows in proportion.
  int64_t PerRow(const Size& size) const {
    const std::optional<Size> each = size.ExactlyOver(rows_);
    return each && each->is_fixed() ? each->value() : 0;
  }

  Places AfterReshape(const Sizes& from, Place place, const Sizes& to) const {
    const Size run = RowMajorStrides(from)[place.axis] * place.run;
    const Sizes strides = RowMajorStrides(to);
    Places places;
    for (int axis = 0; axis < to.size(); ++axis) {
      const std::optional<Size> steps = run.ExactlyOver(strides[axis]);
      const int64_t size = PerRow(to[axis]);
      if (!steps || !steps->is_fixed() || steps == 0 || size == 0 || size % steps->value() != 0)
        continue;
      if (rows_ != 1 || size == 1) places.push_back({.axis = axis, .run = steps->value()});
    }
    return places;
  }

  // Where the batch of one input ends up. Nothing if the node mixes its rows.
  std::optional<Places> Carry(const Node& node, int input) const {
    const Sizes& from = graph_[node.inputs[input]].type.shape;
    Places result;
    bool is_gone = false;
    for (Place place : places_[node.inputs[input]]) {
      if (node.Is<op::Reshape>()) {
        const Places places = AfterReshape(from, place, node.type.shape);
        result.insert(result.end(), places.begin(), places.end());
        is_gone = true;
      } else if (const auto* view = node.As<op::View>()) {
        const int axis = AxisAfterView(*view, place.axis, from[place.axis]);
        if (axis != kMixed) result.push_back({.axis = axis, .run = place.run});
        is_gone |= view->start[place.axis] == 0;
      } else if (KeepsApart(node, input, place.axis)) {
        if (node.type.shape[place.axis] == from[place.axis]) result.push_back(place);
        is_gone = true;
      }
    }
    if (result.empty() && !(is_gone && rows_ == 1)) return std::nullopt;
    return result;
  }

  absl::Status Follow(ValueId value) {
    const Node& node = graph_[value];
    Places& places = places_[value];
    moved_by_[value] = value;
    for (int i = 0; i < node.inputs.size(); ++i) {
      if (places_[node.inputs[i]].empty()) continue;
      const std::optional<Places> after = Carry(node, i);
      if (!after) return Blame(value, kMixes);
      if (rows_ == 1 || places.empty()) {
        for (Place place : *after) {
          if (std::ranges::count(places, place) == 0) places.push_back(place);
        }
      } else {
        std::erase_if(places, [&](Place place) { return std::ranges::count(*after, place) == 0; });
        if (places.empty()) return Blame(value, kMixes);
      }
      if (!Leads(node.inputs[i])) moved_by_[value] = moved_by_[node.inputs[i]];
    }
    return absl::OkStatus();
  }

  // Holds that the symbol is a factor of one axis and stands nowhere else. Where that axis repeats
  // a constant, any run of it will do for a row.
  absl::Status CheckSizes(ValueId value) {
    const Node& node = graph_[value];
    const Sizes& shape = node.type.shape;
    const auto* view = node.As<op::View>();
    const auto* range = node.As<op::Range>();
    if ((view != nullptr && !view->start.is_fixed()) ||
        (range != nullptr && !range->start.is_fixed()))
      return Blame(value, kDependsOnSize);
    if (shape.is_fixed()) return absl::OkStatus();
    const auto varying = std::ranges::find_if_not(shape, &Size::is_fixed);
    const int axis = static_cast<int>(varying - shape.begin());
    const int64_t size = PerRow(*varying);
    if (size <= 0 || !std::all_of(varying + 1, shape.end(),
                                  [](const Size& other) { return other.is_fixed(); })) {
      return Blame(value, kDependsOnSize);
    }
    Places& places = places_[value];
    if (!places.empty()) return absl::OkStatus();
    const bool repeats = view != nullptr && (view->axes[axis].source == op::View::kNoSource ||
                                             view->axes[axis].step == 0);
    if (!repeats && ElementCount(shape) != 0)
      return Blame(value, "treats the rows of the batch differently");
    for (int64_t run = 1; run * run <= size; ++run) {
      if (size % run != 0) continue;
      places.push_back({.axis = axis, .run = run});
      places.push_back({.axis = axis, .run = size / run});
    }
    return absl::OkStatus();
  }

  // Whether axis 0 is the batch and nothing else, as far as is known.
  bool Leads(ValueId value) const {
    const Sizes& shape = graph_[value].type.shape;
    const Places& places = places_[value];
    return !shape.empty() && shape[0] == rows_ &&
           (places.empty() || std::ranges::count(places, Place{}) > 0);
  }

  const Graph& graph_;
  const Size rows_;
  std::vector<Places> places_;
  std::vector<ValueId> moved_by_;  // The node since which the batch has not led.
};

Symbol BatchOf(int least, int most) { return {.name = "batch", .min = least, .max = most}; }

absl::StatusOr<Graph> LowerForBatches(const SourceModel& model, std::vector<Feed> feeds, int least,
                                      int most) {
  for (Feed& feed : feeds) {
    if (!feed.value) feed.type.shape[0] = Size::Of(BatchOf(least, most));
  }
  return model.Lower(feeds, {});
}

absl::Status CheckEveryBatch(const SourceModel& model, const std::vector<Feed>& feeds, int most) {
  const absl::StatusOr<Graph> graph = LowerForBatches(model, feeds, 1, most);
  if (!graph.ok()) return Prevents(graph.status().message());
  RETURN_IF_ERROR(Tracker(*graph, Size::Of(BatchOf(1, most))).Run());
  for (const Condition& condition : graph->conditions.all()) {
    for (int batch = 1; batch <= most; ++batch) {
      if (!condition.HoldsAt({batch})) return Prevents(condition.rule);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckDynamicBatch(const SourceModel& model, const std::vector<DeclaredPort>& inputs,
                               const std::vector<Feed>& feeds, const Graph& one_row,
                               int max_batch) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!feeds[i].value && !inputs[i].dimensions[0].is_open()) return Tracker(one_row, 1).Run();
  }
  const int most = std::max(max_batch, 2);
  const absl::Status exact = CheckEveryBatch(model, feeds, most);
  // Many models declare an open batch and then reshape to a fixed one. They are as good as saved
  // for one row. Only a size that is fixed broadcasts from 1, so ask about one of those too.
  const auto fails_up_to = [&](int last) {
    return absl::IsInvalidArgument(LowerForBatches(model, feeds, 2, last).status());
  };
  return !exact.ok() && fails_up_to(2) && fails_up_to(most) ? Tracker(one_row, 1).Run() : exact;
}

}  // namespace ingot
