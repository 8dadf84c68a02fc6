#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "flatbuffers/flexbuffers.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/tflite/node.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/scalar.h"
#include "gpu/common/ir/size.h"

// The custom operator that ends SSD and EfficientDet models. It gives a fixed number of detections,
// so its non-maximum suppression unrolls into that many picks of the best score that is left.
namespace ingot::tflite {
namespace {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.

constexpr int kMaxDetections = 1000;
constexpr int kDefaultDetectionsPerClass = 100;
constexpr double kSuppressed = -std::numeric_limits<double>::infinity();

// FlexBuffers' own conversion is undefined for a float that no integer holds.
int AsInt(flexbuffers::Reference option) { return ConvertScalar<int32_t>(option.AsDouble()); }

// Rows of top, left, bottom and right, with a column for each anchor.
Value DecodeBoxes(Value encodings, Value anchors, const flexbuffers::Map& options) {
  std::vector<Value> edges(4, anchors);
  for (int axis : {0, 1}) {
    const float center_scale = options[axis == 0 ? "y_scale" : "x_scale"].AsFloat();
    const float size_scale = options[axis == 0 ? "h_scale" : "w_scale"].AsFloat();
    const Value size = anchors.At(1, axis + 2);
    const Value center = encodings.At(1, axis) / center_scale * size + anchors.At(1, axis);
    const Value half = Exp(encodings.At(1, axis + 2) / size_scale) * size * 0.5;
    edges[axis] = center - half;
    edges[axis + 2] = center + half;
  }
  return Stack(edges, 0);
}

Value Area(Value boxes) {
  return (boxes.At(0, 2) - boxes.At(0, 0)) * (boxes.At(0, 3) - boxes.At(0, 1));
}

Value IntersectionOverUnion(Value a, Value b) {
  const auto shared = [&](int axis) {
    return Relu(Min(a.At(0, axis + 2), b.At(0, axis + 2)) - Max(a.At(0, axis), b.At(0, axis)));
  };
  const Value intersection = shared(0) * shared(1);
  return intersection / (Area(a) + Area(b) - intersection);
}

// Picks from `scores`, which has a row for each group of boxes that suppress one another. Gives the
// scores, and their positions in the flattened rows.
std::pair<Value, Value> Suppress(Value scores, Value boxes, int count, int group_limit,
                                 float overlap_limit) {
  Lowering& graph = scores.graph();
  const Size anchor_count = scores.size(1);
  const Value positions = graph.Iota(scores.count()).Reshape(scores.shape());
  const Value groups = graph.Iota(scores.size(0)).Along(0, 2);
  Value taken = graph.Filled(groups.type(), 0);
  std::vector<Value> picked_scores;
  std::vector<Value> picks;
  for (int i = 0; i < count; ++i) {
    const std::vector<Value> best = TopK(scores.Flatten(), 0, 1, true);
    picked_scores.push_back(best[0]);
    picks.push_back(best[1]);
    const Value box = Take(boxes, Map(MapOp::kRemainder, best[1], anchor_count), 1);
    Value dropped = Greater(IntersectionOverUnion(box, boxes), overlap_limit);
    const Value same_group = Equal(groups, best[1] / anchor_count);
    if (group_limit < count) {
      taken = taken + same_group.Cast(ScalarType::kInt32);
      dropped = Map(MapOp::kOr, dropped, GreaterEqual(taken, group_limit));
    }
    dropped = Map(MapOp::kOr, dropped & same_group, Equal(positions, best[1]));
    scores = Select(dropped, kSuppressed, scores);
  }
  return {Concat(picked_scores, 0), Concat(picks, 0)};
}

}  // namespace

Results ImportDetectionPostProcess(Node& node) {
  const flatbuffers::Vector<uint8_t>* stored = node.stored().custom_options();
  if (!stored || !flexbuffers::VerifyBuffer(stored->data(), stored->size())) {
    return node.Invalid("the options are damaged");
  }
  const flexbuffers::Map options = flexbuffers::GetRoot(stored->data(), stored->size()).AsMap();
  const int count = AsInt(options["max_detections"]);
  const int classes = AsInt(options["num_classes"]);
  const bool by_class = AsInt(options["use_regular_nms"]) != 0;
  const flexbuffers::Reference stated_limit = options["detections_per_class"];
  const int class_limit = stated_limit.IsNull() ? kDefaultDetectionsPerClass : AsInt(stated_limit);
  if (AsInt(options["max_classes_per_detection"]) != 1)
    return node.Refuse("more than one class per detection");
  if (count < 1 || count > kMaxDetections)
    return node.Refuse(absl::StrCat("max_detections = ", count));

  const Value boxes = DecodeBoxes(Squeeze(node[0], {0}), node[2], options);
  // A class for the background may come first.
  const Value all_scores = Squeeze(node[1], {0}).Slice(1, node[1].size(2) - classes, classes);
  const std::vector<Value> best_class = TopK(all_scores, 1, 1, true);
  const Value rows = (by_class ? all_scores : best_class[0]).Transpose({1, 0});
  const auto [scores, picks] = Suppress(
      Select(GreaterEqual(rows, options["nms_score_threshold"].AsFloat()), rows, kSuppressed),
      boxes, count, by_class ? class_limit : count, options["nms_iou_threshold"].AsFloat());

  const Size anchor_count = rows.size(1);
  const Value labels = by_class ? picks / anchor_count : Take(best_class[1].Flatten(), picks, 0);
  const Value corners = Take(boxes, Map(MapOp::kRemainder, picks, anchor_count), 1);
  const Value found = Greater(scores, kSuppressed).WithRank(2);
  return {Select(found, corners, 0).Transpose({1, 0}).WithRank(3), Select(found, labels.Float(), 0),
          Select(found, scores, 0), Sum(found.Float(), {1}, false)};
}

}  // namespace ingot::tflite
