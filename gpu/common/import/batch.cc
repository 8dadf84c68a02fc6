#include "gpu/common/import/batch.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/limits.h"
#include "gpu/common/import/lower/folder.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"

namespace ingot {
namespace {

constexpr int kMixed = -1;

// Masks and position tables are compared row by row, and are far larger than shapes.
constexpr Limit kComparingLimit = {int64_t{1} << 30, "steps to compare the rows of constants"};

// Coordinate i on `axis` belongs to row `i / run % rows`.
struct Place {
  int axis = 0;
  int64_t run = 1;

  bool operator==(const Place&) const = default;
};

bool Contains(const std::vector<int>& axes, int axis) {
  return std::find(axes.begin(), axes.end(), axis) != axes.end();
}

int AxisAfterView(const op::View& view, int axis, int64_t size) {
  int result = kMixed;
  for (int i = 0; i < view.axes.size(); ++i) {
    const op::View::Axis& read = view.axes[i];
    if (read.source != axis) continue;
    if (result != kMixed || read.size != size || (read.step != 1 && size > 1)) return kMixed;
    result = i;
  }
  return view.start[axis] == 0 ? result : kMixed;
}

// Whether a node computes each coordinate on this axis of an input apart from the others.
bool KeepsApart(const Node& node, int input, int axis) {
  const int last = node.type.rank() - 1;
  if (node.Is<op::Conv>() || node.Is<op::ConvTranspose>()) return input == 0 && axis == 0;
  if (node.Is<op::MatMul>()) return axis != (input == 0 ? last : last - 1);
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

absl::Status Prevents(const Graph& graph, ValueId value, absl::string_view how) {
  return absl::FailedPreconditionError(
      absl::StrCat("the batch cannot be dynamic: ", graph.origins[graph[value].origin].Text(), " ",
                   how, ". Compile for fixed shapes instead."));
}

// Follows the batch through a graph. With one row, any axis of size 1 in the right position may be
// the batch, so a value has several possible places, or none once the axis is gone.
class Tracker {
 public:
  Tracker(const Graph& graph, int64_t rows)
      : graph_(graph),
        rows_(rows),
        folder_(&graph, kComparingLimit),
        places_(graph.size()),
        moved_by_(graph.size()) {}

  absl::Status Run() {
    for (const Port& port : graph_.inputs) places_[port.value] = {Place{}};
    for (ValueId value = 0; value < graph_.size(); ++value) RETURN_IF_ERROR(Follow(value));
    for (const Port& port : graph_.outputs) RETURN_IF_ERROR(CheckOutput(port));
    return absl::OkStatus();
  }

 private:
  std::vector<Place> AfterReshape(const Shape& from, Place place, const Shape& to) const {
    const int64_t run = RowMajorStrides(from)[place.axis] * place.run;
    const Shape strides = RowMajorStrides(to);
    std::vector<Place> places;
    for (int axis = 0; axis < to.size(); ++axis) {
      const bool fits = run % strides[axis] == 0 && strides[axis] * to[axis] % (run * rows_) == 0;
      if (fits && (rows_ > 1 || to[axis] == 1)) places.push_back({axis, run / strides[axis]});
    }
    return places;
  }

  // Where the batch of one input ends up. Nothing if the node mixes its rows.
  std::optional<std::vector<Place>> Carry(const Node& node, int input) const {
    const Shape& from = graph_[node.inputs[input]].type.shape;
    std::vector<Place> result;
    bool apart = false;
    for (Place place : places_[node.inputs[input]]) {
      if (node.Is<op::Reshape>()) {
        const std::vector<Place> places = AfterReshape(from, place, node.type.shape);
        result.insert(result.end(), places.begin(), places.end());
        apart |= rows_ == 1 || !places.empty();
      } else if (const auto* view = node.As<op::View>()) {
        const int axis = AxisAfterView(*view, place.axis, from[place.axis]);
        if (axis != kMixed) result.push_back({axis, place.run});
        apart |= axis != kMixed || (rows_ == 1 && view->start[place.axis] == 0);
      } else if (KeepsApart(node, input, place.axis)) {
        if (rows_ > 1 || node.type.shape[place.axis] == 1) result.push_back(place);
        apart = true;
      }
    }
    if (!apart) return std::nullopt;
    return result;
  }

  // Whether a constant holds the same for every row.
  bool IsSameForAllRows(ValueId constant, Place place) {
    const Shape& shape = graph_[constant].type.shape;
    if (shape[place.axis] == 1) return true;
    const absl::StatusOr<Tensor> tensor = folder_.Fold(constant);
    if (!tensor.ok()) return false;
    const size_t run =
        RowMajorStrides(shape)[place.axis] * place.run * SizeOf(tensor->type().scalar);
    const uint8_t* bytes = tensor->bytes().data();
    for (size_t at = 0; at < tensor->bytes().size(); at += run * rows_) {
      if (std::memcmp(bytes + at, bytes + at + run, run * (rows_ - 1)) != 0) return false;
    }
    return true;
  }

  absl::Status Follow(ValueId value) {
    const Node& node = graph_[value];
    std::vector<Place>& places = places_[value];
    moved_by_[value] = value;
    for (int i = 0; i < node.inputs.size(); ++i) {
      const std::vector<Place>& before = places_[node.inputs[i]];
      if (before.empty()) continue;
      const std::optional<std::vector<Place>> after = Carry(node, i);
      if (!after) return Prevents(graph_, value, "mixes the rows of the batch");
      for (Place place : *after) {
        if (std::find(places.begin(), places.end(), place) == places.end()) places.push_back(place);
      }
      if (!Leads(node.inputs[i])) moved_by_[value] = moved_by_[node.inputs[i]];
    }
    if (rows_ == 1 || places.empty()) return absl::OkStatus();
    if (places.size() > 1) return Prevents(graph_, value, "mixes the rows of the batch");
    for (int i = 0; i < node.inputs.size(); ++i) {
      if (places_[node.inputs[i]].empty() && KeepsApart(node, i, places[0].axis) &&
          !IsSameForAllRows(node.inputs[i], places[0])) {
        return Prevents(graph_, value, "treats the rows of the batch differently");
      }
    }
    return absl::OkStatus();
  }

  // Whether axis 0 is the batch and nothing else, as far as is known.
  bool Leads(ValueId value) const {
    const Shape& shape = graph_[value].type.shape;
    const std::vector<Place>& places = places_[value];
    return !shape.empty() && shape[0] == rows_ &&
           (places.empty() || std::find(places.begin(), places.end(), Place{}) != places.end());
  }

  absl::Status CheckOutput(const Port& port) {
    if (Leads(port.value) && (!places_[port.value].empty() || IsSameForAllRows(port.value, {}))) {
      return absl::OkStatus();
    }
    return Prevents(
        graph_, moved_by_[port.value],
        absl::StrCat("keeps the batch from being axis 0 of output \"", port.name, "\""));
  }

  const Graph& graph_;
  const int64_t rows_;
  lower::Folder folder_;
  std::vector<std::vector<Place>> places_;
  std::vector<ValueId> moved_by_;  // The node since which the batch has not led.
};

// The first element of each constant that meets a run-time value, or is an output.
std::vector<std::pair<ValueId, double>> SampleConstants(const Graph& graph) {
  lower::Folder folder(&graph, kComparingLimit);
  std::vector<std::pair<ValueId, double>> samples;
  const auto sample = [&](ValueId user, ValueId value) {
    if (!folder.IsConstant(value) || ElementCount(graph[value].type.shape) == 0) return;
    const absl::StatusOr<Tensor> tensor = folder.Fold(value);
    if (tensor.ok() && !std::isnan(tensor->DoubleAt(0)))
      samples.emplace_back(user, tensor->DoubleAt(0));
  };
  for (ValueId value = 0; value < graph.size(); ++value) {
    const Node& node = graph[value];
    if (folder.IsConstant(value) || !(node.Is<op::Map>() || node.Is<op::Concat>())) continue;
    for (ValueId input : node.inputs) sample(value, input);
  }
  for (const Port& port : graph.outputs) sample(port.value, port.value);
  return samples;
}

}  // namespace

absl::Status CheckRowsAreApart(const Graph& one_row) { return Tracker(one_row, 1).Run(); }

absl::Status CheckRowsAreApart(const Graph& one_row, const Graph& many_rows, int64_t rows) {
  RETURN_IF_ERROR(Tracker(many_rows, rows).Run());
  constexpr absl::string_view kDepends = "gives a result that depends on the size of the batch";
  const auto one = SampleConstants(one_row);
  const auto many = SampleConstants(many_rows);
  for (size_t i = 0; i < many.size(); ++i) {
    if (i >= one.size() || one[i].second != many[i].second) {
      return Prevents(many_rows, many[i].first, kDepends);
    }
  }
  for (size_t i = 0; i < one_row.outputs.size(); ++i) {
    const ValueId output = many_rows.outputs[i].value;
    Shape row = many_rows[output].type.shape;
    row[0] = 1;
    if (row != one_row[one_row.outputs[i].value].type.shape)
      return Prevents(many_rows, output, kDepends);
  }
  return absl::OkStatus();
}

}  // namespace ingot
