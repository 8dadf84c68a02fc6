#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "flatbuffers/flexbuffers.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/suppression.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/lower/windows.h"
#include "gpu/common/import/tflite/node.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/scalar.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/value_type.h"

// Non-maximum suppression, and MediaPipe's pooling with indices.
namespace ingot::tflite {
namespace {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.
using Code = schema::Builtin;

constexpr int kMaxDetections = 1000;
constexpr int kDefaultDetectionsPerClass = 100;
constexpr double kSuppressed = -std::numeric_limits<double>::infinity();

// Cuts the last axis, or fills it up with the mark of no pick.
Value FitPicks(Value picks, const Size& count) {
  const Sizes none(picks.rank(), 0);
  return picks.Pad(none, WithSize(none, picks.rank() - 1, count - picks.size(-1)),
                   op::Border::kFill, -1);
}

// What soft suppression has left of each pick's score, as a factor. `boxes` are those picked.
Value Decayed(Value boxes, Value decay) {
  const auto edge = [&](int side, int axis) { return boxes.At(1, side).Along(axis, 2); };
  const auto shared = [&](int side) {
    return Relu(Min(edge(side + 2, 0), edge(side + 2, 1)) - Max(edge(side, 0), edge(side, 1)));
  };
  const auto area = [&](int axis) {
    return (edge(2, axis) - edge(0, axis)) * (edge(3, axis) - edge(1, axis));
  };
  const Value intersection = shared(0) * shared(1);
  const Value is_earlier = Less(DiagonalOffsets(boxes.graph(), boxes.size(0), boxes.size(0)), 0);
  const Value overlap = Select(is_earlier & Greater(intersection, 0),
                               intersection / (area(0) + area(1) - intersection), 0);
  return Exp(Sum(Square(overlap), {1}, false) * decay);
}

// The results have a place for every pick that is allowed, and zeros in those that are left over.
template <bool kIsSoft>
Results NonMaxSuppression(Node& node) {
  const Size count = node[2].AsSize();
  const Value boxes = EdgesOf(node[0]);
  Suppression how = {.most = node.graph().SizeValue(count),
                     .limit = node[3],
                     .drops_at_limit = true,
                     .floor = node[4]};
  if (kIsSoft) how.decay = Select(Greater(node[5], 0), -0.5 / node[5], 0).Reshape({});
  const Value picks = Suppress(boxes.WithRank(3), node[1].WithRank(3), how).Flatten();
  const Value found = GreaterEqual(picks, 0);
  const Value total = Sum(found.Cast(ScalarType::kInt32), {0}, false);
  const auto fitted = [&](Value x) { return x.Pad({0}, {count - picks.size(0)}); };
  if (!kIsSoft) return {fitted(Relu(picks)), total};
  // A gather needs something to read, even where none of it is used.
  const Value scores = Take(node[1].Pad({0}, {1}), picks, 0);
  const Value factors = Decayed(Take(boxes.Pad({0, 0}, {1, 0}), picks, 0), *how.decay);
  return {fitted(Relu(picks)), fitted(Select(found, scores * factors, 0)), total};
}

// FlexBuffers' own conversion is undefined for a float that no integer holds.
int AsInt(flexbuffers::Reference option) { return ConvertScalar<int32_t>(option.AsDouble()); }

// The top, left, bottom and right of each anchor's box.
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
  return Stack(edges, 1);
}

// The custom operator that ends SSD and EfficientDet models.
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

  Lowering& graph = node.graph();
  const Value boxes = DecodeBoxes(Squeeze(node[0], {0}), node[2], options);
  // A class for the background may come first.
  const Value all_scores = Squeeze(node[1], {0}).Slice(1, node[1].size(2) - classes, classes);
  const std::vector<Value> best_class = TopK(all_scores, 1, 1, true);
  const Value rows = (by_class ? all_scores : best_class[0]).Transpose({1, 0}).WithRank(3);
  const Value in_rows = Suppress(
      boxes.WithRank(3),
      Select(GreaterEqual(rows, options["nms_score_threshold"].AsFloat()), rows, kSuppressed),
      {.most = graph.Integers({by_class ? std::min(class_limit, count) : count}),
       .limit = graph.Filled({}, options["nms_iou_threshold"].AsFloat())});

  // The best of all rows' picks. Those of one row are in order already.
  const Size length = Size::Max(in_rows.count(), count);
  const Value all_picks = FitPicks(in_rows.Flatten(), length);
  const Value all_picked =
      rows.Apply(op::Gather{2}, {in_rows}).Flatten().Pad({0}, {length - in_rows.count()});
  const Value order =
      by_class ? TopK(Select(Less(all_picks, 0), kSuppressed, all_picked), 0, count, true)[1]
               : graph.Iota(count);
  const Value picks = Take(all_picks, order, 0);
  const Value labels = by_class ? order / in_rows.size(2) : Take(best_class[1].Flatten(), picks, 0);
  const Value found = GreaterEqual(picks, 0).WithRank(2);
  return {Select(found.Along(1, 3), Take(boxes, picks, 0), 0), Select(found, labels.Float(), 0),
          Select(found, Take(all_picked, order, 0), 0), Sum(found.Float(), {1}, false)};
}

// MediaPipe stores this struct of TFLite's C API as it is.
struct PoolOptions {
  int32_t padding;  // 1 is SAME, and 2 is VALID.
  int32_t stride_w;
  int32_t stride_h;
  int32_t window_w;
  int32_t window_h;
  int32_t activation;
};

std::optional<PoolOptions> ReadPoolOptions(Node& node) {
  const flatbuffers::Vector<uint8_t>* stored = node.stored().custom_options();
  PoolOptions options = {};
  if (stored && stored->size() >= sizeof(options))
    std::memcpy(&options, stored->data(), sizeof(options));
  const bool is_sound =
      (options.padding == 1 || options.padding == 2) && options.activation >= 0 &&
      options.activation <= INT8_MAX &&
      std::min({options.stride_w, options.stride_h, options.window_w, options.window_h}) > 0;
  if (!node.Require(is_sound, "the options are damaged") || !node[0].RequireRank(4))
    return std::nullopt;
  return options;
}

// An index is a cell's place in its window. It is a float, with a tenth added against rounding.
Results ImportMaxPoolWithArgmax(Node& node) {
  const std::optional<PoolOptions> options = ReadPoolOptions(node);
  if (!options) return node.Failed();
  const Value x = node[0];
  std::vector<Window> windows = {{},
                                 {.size = options->window_h, .stride = options->stride_h},
                                 {.size = options->window_w, .stride = options->stride_w},
                                 {}};
  for (int axis : {1, 2}) {
    if (options->padding == 1) windows[axis] = PadToSame(windows[axis], x.size(axis));
  }
  const Value pooled = Pool(x, op::Pool::Kind::kMax, windows);
  if (!node.graph().ok()) return node.Failed();
  op::View cells = op::IdentityView(pooled.shape());
  cells.fill = kSuppressed;
  for (int axis : {1, 2}) {
    cells.start[axis] = -windows[axis].pad_before;
    cells.axes[axis].step = windows[axis].stride;
    cells.axes.push_back({.size = windows[axis].size, .source = axis});
  }
  const Value rows =
      x.Apply(cells).Reshape(Join({pooled.shape(), {windows[1].size * windows[2].size}}));
  return {Activate(pooled, static_cast<schema::Activation>(options->activation)),
          TopK(rows, 4, 1, true)[1].Reshape(pooled.shape()).Float() + 0.1};
}

Results ImportMaxUnpool(Node& node) {
  const std::optional<PoolOptions> options = ReadPoolOptions(node);
  if (!options) return node.Failed();
  const int64_t height = options->window_h;
  const int64_t width = options->window_w;
  if (options->stride_h != height || options->stride_w != width)
    return node.Refuse("a stride other than the window's size");
  const Value x = node[0];
  const Sizes spread = {x.size(0), x.size(1), 1, x.size(2), 1, x.size(3)};
  const Value cells = node.graph().Iota(height * width).Reshape({height, 1, width, 1});
  return Select(Equal(node[1].Cast(ScalarType::kInt32).Reshape(spread), cells), x.Reshape(spread),
                0)
      .Reshape({x.size(0), x.size(1) * height, x.size(2) * width, x.size(3)});
}

constexpr Operator kOperators[] = {
    {Code::CUSTOM, ImportDetectionPostProcess,
     "A custom operator. One class per detection, and up to 1,000 detections.",
     "TFLite_Detection_PostProcess"},
    {Code::CUSTOM, ImportMaxPoolWithArgmax, "MediaPipe's custom operator.",
     "MaxPoolingWithArgmax2D"},
    {Code::CUSTOM, ImportMaxUnpool, "MediaPipe's custom operator. The strides equal the window.",
     "MaxUnpooling2D"},
    {Code::NON_MAX_SUPPRESSION_V4, NonMaxSuppression<false>, "Up to 262,144 boxes."},
    {Code::NON_MAX_SUPPRESSION_V5, NonMaxSuppression<true>, "Up to 262,144 boxes."},
};

}  // namespace

absl::Span<const Operator> DetectionOperators() { return kOperators; }

}  // namespace ingot::tflite
