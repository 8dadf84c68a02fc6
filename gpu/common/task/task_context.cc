#include "gpu/common/task/task_context.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/task/accessor.h"
#include "gpu/common/task/coordinates.h"
#include "gpu/common/task/expression_code.h"
#include "gpu/common/task/index.h"
#include "gpu/common/task/quantized_tensor.h"
#include "gpu/common/task/stored_tensor.h"

namespace ingot {
namespace {

// A value as a task sees it: reads run back through the graph until they reach memory, and writes
// run forward through the epilogue.
class FusedTensor : public TensorContents {
 public:
  FusedTensor(const TaskContext& context, ValueId value, std::optional<TensorLayout> packing)
      : context_(context), value_(value), packing_(std::move(packing)) {}

  absl::StatusOr<std::string> Load(Accessor& accessor, const Position& position) const override {
    ASSIGN_OR_RETURN(const Vector vector, Read(accessor, value_, position));
    if (vector.is_masked) return vector.name;
    return accessor.Mask(vector.name, graph()[value_].type.scalar, position.guards, 0);
  }

  absl::StatusOr<std::string> Prepare(Accessor& accessor, const Position& start,
                                      const std::string& vector) const override {
    Position position = start;
    return RunEpilogue(accessor, position, vector, 0, PreparedSteps());
  }

  absl::Status Store(Accessor& accessor, const Position& start,
                     const std::string& vector) const override {
    Position position = start;
    ASSIGN_OR_RETURN(
        const std::string result,
        RunEpilogue(accessor, position, vector, PreparedSteps(), context_.task.epilogue.size()));
    return Output().Store(accessor, position, result);
  }

  absl::StatusOr<Location> Locate(Accessor& accessor, const Position& start) const override {
    if (value_ == context_.task.root) return Output().Locate(accessor, InOutput(start));
    Position position = start;
    const ValueId stored = FollowViews(position).stored;
    if (stored == kNoValue) return absl::InternalError("a computed value has no address");
    return InMemory(stored, Access::kRead).Locate(accessor, position);
  }

  bool HasWords(const Position& start) const override {
    Position position = start;
    const ValueId stored = FollowViews(position).stored;
    return stored != kNoValue && InMemory(stored, Access::kRead).HasWords(position);
  }

  absl::StatusOr<std::string> LoadWords(Accessor& accessor, const Position& start) const override {
    Position position = start;
    const auto [stored, fill] = FollowViews(position);
    return InMemory(stored, Access::kRead).LoadPaddedWords(accessor, position, fill);
  }

  bool CanLocateHalves(Position position) const {
    const ValueId stored = FollowViews(position).stored;
    return stored != kNoValue && LayoutOf(stored).scalar == ScalarType::kFloat16 &&
           InMemory(stored, Access::kRead).CanLocate(position);
  }

  std::optional<uint8_t> PaddingOfPointers(Position position) const {
    const auto [stored, fill] = FollowViews(position);
    const bool can_locate = stored != kNoValue && SizeOf(LayoutOf(stored).scalar) == 1 &&
                            InMemory(stored, Access::kRead).CanLocate(position);
    return can_locate ? std::optional(fill) : std::nullopt;
  }

  bool WritesRuns(const Position& position) const {
    return PreparedSteps() == context_.task.epilogue.size() && Output().HasRuns(InOutput(position));
  }

 private:
  struct Shown {
    ValueId stored = kNoValue;
    uint8_t fill = 0;
  };
  struct Vector {
    std::string name;
    bool is_masked = false;  // Whether the lanes that take no part are known to hold zero.
  };

  const Graph& graph() const { return context_.graph; }

  // A prepared vector has the type of the kernel's own, so preparing ends where that would change.
  size_t PreparedSteps() const {
    const std::vector<Task::Step>& steps = context_.task.epilogue;
    const auto changes_type = [this](const Task::Step& step) {
      return IsFloat(graph()[step.node].type.scalar) != IsFloat(graph()[value_].type.scalar);
    };
    return std::find_if(steps.begin(), steps.end(), changes_type) - steps.begin();
  }

  // Moves `position` through the steps before `end`, and applies the Maps among those from `first`.
  absl::StatusOr<std::string> RunEpilogue(Accessor& accessor, Position& position,
                                          std::string vector, size_t first, size_t end) const {
    for (size_t i = 0; i < end; ++i) {
      const Task::Step& step = context_.task.epilogue[i];
      position = AfterStep(std::move(position), graph(), step);
      if (i < first || !graph()[step.node].Is<op::Map>()) continue;
      ASSIGN_OR_RETURN(vector, Map(accessor, graph()[step.node], position, step.input, vector));
    }
    return vector;
  }

  // Gives the tensor in memory that this one only shows, if there is one. It may be padded with
  // zeros or, if it holds uint8, with any one number.
  Shown FollowViews(Position& position) const {
    ValueId value = value_;
    std::optional<double> fill;
    for (; !context_.IsStored(value); value = graph()[value].inputs[0]) {
      const Node& node = graph()[value];
      const auto* view = node.As<op::View>();
      if (view == nullptr && !node.Is<op::Reshape>()) return {};
      if (view != nullptr && !op::StaysInside(*view, graph()[node.inputs[0]].type.shape)) {
        if (view->fill != fill.value_or(view->fill)) return {};
        fill = view->fill;
      }
      position = InInput(std::move(position), graph(), node);
    }
    const double padding = fill.value_or(0);
    const double most = graph()[value].type.scalar == ScalarType::kUint8 ? 255 : 0;
    if (graph()[value].Is<op::Quantized>() || !(padding >= 0 && padding <= most)) return {};
    return {.stored = value, .fill = static_cast<uint8_t>(padding)};
  }

  const TensorLayout& LayoutOf(ValueId value) const {
    return value == value_ && packing_ ? *packing_ : *context_.layouts[value];
  }

  StoredTensor InMemory(ValueId value, Access access) const {
    const bool is_constant = graph()[value].Is<op::Constant>();
    return {value,
            LayoutOf(value),
            {.access = value == context_.task.overwrites ? Access::kAliasedRead : access,
             // Not every texture of an app's can be bound as an image.
             .through_sampler = context_.options.sampler_textures || graph()[value].Is<op::Input>(),
             .copies = is_constant ? 1 : std::max(context_.options.max_batch, 1)}};
  }

  StoredTensor Output() const {
    return InMemory(context_.task.output(),
                    context_.task.overwrites == kNoValue ? Access::kWrite : Access::kAliasedWrite);
  }

  Position InOutput(Position position) const {
    for (const Task::Step& step : context_.task.epilogue)
      position = AfterStep(std::move(position), graph(), step);
    return position;
  }

  absl::StatusOr<Vector> Read(Accessor& accessor, ValueId value, const Position& position) const {
    const Node& node = graph()[value];
    if (context_.IsStored(value)) {
      const auto* quantized = node.As<op::Quantized>();
      ASSIGN_OR_RETURN(
          std::string name,
          quantized ? QuantizedTensor(value, *quantized, LayoutOf(value)).Load(accessor, position)
                    : InMemory(value, Access::kRead).Load(accessor, position));
      return Vector{.name = std::move(name), .is_masked = true};
    }
    if (const auto* range = node.As<op::Range>()) {
      const Index element = position.coordinates[0] * range->step + range->start;
      std::array<std::string, kLanes> lanes;
      for (int lane = 0; lane < kLanes; ++lane)
        lanes[lane] = accessor.writer().Text(element.AtLane(lane));
      return Vector{.name = accessor.LetVector(ScalarType::kInt32, lanes), .is_masked = false};
    }
    // The kernel supplies a norm or attention's first product, and applies the softmax itself.
    if (node.Is<op::MatMul>() || node.Is<op::Norm>())
      return Vector{.name = kGivenVector, .is_masked = false};
    if (node.Is<op::Concat>()) return Concat(accessor, node, position);
    if (node.Is<op::Softmax>()) return Read(accessor, node.inputs[0], position);
    if (node.Is<op::Conv>()) return Depthwise(accessor, node, position);
    if (node.Is<op::Gather>()) return Gather(accessor, node, position);
    if (node.Is<op::Map>()) {
      ASSIGN_OR_RETURN(std::string name, Map(accessor, node, position));
      return Vector{.name = std::move(name), .is_masked = false};
    }

    const Position inner = InInput(position, graph(), node);
    ASSIGN_OR_RETURN(const Vector vector, Read(accessor, node.inputs[0], inner));
    const std::vector<Index> border(inner.guards.begin() + static_cast<int>(position.guards.size()),
                                    inner.guards.end());
    if (border.empty()) return vector;
    const double fill = node.As<op::View>()->fill;
    if (vector.is_masked && fill == 0) return vector;
    return Vector{.name = accessor.Mask(vector.name, node.type.scalar, border, fill),
                  .is_masked = false};
  }

  // Each input gives zeros where it has no part, so their sum is the result.
  absl::StatusOr<Vector> Concat(Accessor& accessor, const Node& node,
                                const Position& position) const {
    const int axis = node.As<op::Concat>()->axis;
    std::string sum = VectorMaker(node.type.scalar) + "_OF(0)";
    Size start;
    for (int parts = 0; const ValueId input : node.inputs) {
      const Sizes& shape = graph()[input].type.shape;
      Position inner = position;
      inner.coordinates[axis] = position.coordinates[axis] - start;
      inner.RequireInside(inner.coordinates[axis], shape[axis]);
      start += shape[axis];
      if (std::ranges::any_of(inner.guards, [](const Index& guard) { return guard.max() < 0; }))
        continue;
      ASSIGN_OR_RETURN(Vector part, Read(accessor, input, InBroadcastInput(inner, shape)));
      if (!part.is_masked) part.name = accessor.Mask(part.name, node.type.scalar, inner.guards, 0);
      sum = parts++ == 0 ? part.name : absl::StrCat(sum, " + ", part.name);
    }
    return Vector{.name = accessor.Let(VectorName(node.type.scalar), sum), .is_masked = true};
  }

  // Reads all of the Map's inputs but the one that is `given`.
  absl::StatusOr<std::string> Map(Accessor& accessor, const Node& map, const Position& position,
                                  int given_input = -1, const std::string& given = "") const {
    std::vector<std::string> inputs(map.inputs.size(), given);
    for (int i = 0; i < inputs.size(); ++i) {
      if (i == given_input) continue;
      ASSIGN_OR_RETURN(const Vector input,
                       Read(accessor, map.inputs[i],
                            InBroadcastInput(position, graph()[map.inputs[i]].type.shape)));
      inputs[i] = input.name;
    }
    const bool is_exact = !context_.options.allow_precision_loss ||
                          graph().origins[map.origin].kept == Origin::Kept::kAll;
    return ApplyMap(accessor, graph(), map, inputs,
                    {.is_exact = is_exact, .packs_bytes = context_.info.Can(Ability::kByteDots)});
  }

  // Lowering leaves it [N, H, W, C], with no padding.
  absl::StatusOr<Vector> Depthwise(Accessor& accessor, const Node& node,
                                   const Position& position) const {
    const op::Window& rows = node.As<op::Conv>()->windows[0];
    const op::Window& columns = node.As<op::Conv>()->windows[1];
    const Node& filters = graph()[node.inputs[1]];
    std::optional<TensorLayout> packing;
    if (filters.IsConstant()) {
      packing = TensorLayout::SlicesOutermost(filters.type.shape, filters.type.scalar, 0, 3);
    }
    const FusedTensor weights(context_, node.inputs[1], packing);

    std::string sum;
    for (int64_t y = 0; y < rows.size; ++y) {
      for (int64_t x = 0; x < columns.size; ++x) {
        Position tap = position;
        tap.coordinates[1] = position.coordinates[1] * rows.stride + y * rows.dilation;
        tap.coordinates[2] = position.coordinates[2] * columns.stride + x * columns.dilation;
        ASSIGN_OR_RETURN(const Vector input, Read(accessor, node.inputs[0], tap));
        tap.coordinates = {position.coordinates[3], y, x, 0};
        ASSIGN_OR_RETURN(const std::string weight, weights.Load(accessor, tap));
        absl::StrAppend(&sum, sum.empty() ? "" : " + ", input.name, " * ", weight);
      }
    }
    return Vector{.name = accessor.Let(VectorName(node.type.scalar), sum), .is_masked = false};
  }

  absl::StatusOr<Vector> Gather(Accessor& accessor, const Node& node,
                                const Position& position) const {
    const int axis = node.As<op::Gather>()->axis;
    const Sizes& data_shape = graph()[node.inputs[0]].type.shape;
    const Size& size = data_shape[axis];
    const Position in_indices = InBroadcastInput(position, graph()[node.inputs[1]].type.shape);
    ASSIGN_OR_RETURN(const Vector indices, Read(accessor, node.inputs[1], in_indices));

    std::array<std::string, kLanes> lanes;
    for (int lane = 0; lane < kLanes; ++lane) {
      lanes[lane] = absl::Substitute("clamp($0 < 0 ? $0 + $1 : $0, 0, $1 - 1)",
                                     LaneOf(indices.name, lane), accessor.writer().Int(size));
    }
    const std::string inside = accessor.LetVector(ScalarType::kInt32, lanes);

    Position in_data = InBroadcastInput(position, data_shape);
    if (std::any_of(in_indices.coordinates.begin(), in_indices.coordinates.end(),
                    [](const Index& coordinate) { return coordinate.depends_on_lane(); })) {
      in_data.coordinates[axis] = Index::PerLane(inside, size);
    } else {
      // The lanes that take part share one index, so the data can still be read as a vector.
      const std::string masked = accessor.Mask(inside, ScalarType::kInt32, position.guards, 0);
      in_data.coordinates[axis] = Index::Variable(
          accessor.Let("int", absl::Substitute("max(max($0.x, $0.y), max($0.z, $0.w))", masked)),
          size);
    }
    return Read(accessor, node.inputs[0], in_data);
  }

  TaskContext context_;
  ValueId value_;
  std::optional<TensorLayout> packing_;
};

// The padding of packed weights holds zeros, so it can be read like the rest, without a mask. That
// of quantized ones has no scale.
ValueType PaddedType(const Node& node, const std::optional<TensorLayout>& packing) {
  ValueType type = node.type;
  if (packing && !node.Is<op::Quantized>())
    type.shape[packing->packed_axis] = RoundUp(type.shape[packing->packed_axis], packing->lanes);
  return type;
}

}  // namespace

TensorDescriptor TaskContext::Source(ValueId value, Addressing addressing,
                                     std::optional<TensorLayout> packing) const {
  const ValueType type = PaddedType(graph[value], packing);
  return {type, std::move(addressing),
          std::make_shared<FusedTensor>(*this, value, std::move(packing))};
}

bool TaskContext::HasPointersToHalves(ValueId value, const Addressing& addressing,
                                      const std::optional<TensorLayout>& packing) const {
  return FusedTensor(*this, value, packing)
      .CanLocateHalves(addressing.Decode(PaddedType(graph[value], packing).shape));
}

std::optional<uint8_t> TaskContext::PaddingOfPointers(
    ValueId value, const Addressing& addressing, const std::optional<TensorLayout>& packing) const {
  return FusedTensor(*this, value, packing)
      .PaddingOfPointers(addressing.Decode(PaddedType(graph[value], packing).shape));
}

TensorDescriptor TaskContext::Destination(Addressing addressing) const {
  return Source(task.root, std::move(addressing));
}

bool TaskContext::WritesRuns(const Addressing& addressing) const {
  return FusedTensor(*this, task.root, std::nullopt)
      .WritesRuns(addressing.Decode(root().type.shape));
}

int TaskContext::ContiguousAxis(ValueId value) const {
  if (IsStored(value)) return layouts[value]->contiguous_axis();
  const Node& node = graph[value];
  const Sizes& shape = node.type.shape;
  if (node.inputs.empty()) return LastLongAxis(shape);
  ValueId largest =
      *std::max_element(node.inputs.begin(), node.inputs.end(), [this](ValueId a, ValueId b) {
        return ElementCount(graph[a].type.shape).max() < ElementCount(graph[b].type.shape).max();
      });
  // A run of Reshapes may come back to an axis that it merged on the way.
  while (node.Is<op::Reshape>() && graph[largest].Is<op::Reshape>() && !IsStored(largest))
    largest = graph[largest].inputs[0];
  const int axis = ContiguousAxis(largest);
  if (axis == kNoAxis) return LastLongAxis(shape);
  if (node.Is<op::Reshape>()) return ReshapedAxis(graph[largest].type.shape, axis, shape);
  if (const auto* view = node.As<op::View>()) {
    for (int i = static_cast<int>(shape.size()) - 1; i >= 0; --i) {
      if (view->axes[i].source == axis && view->axes[i].step == 1 && shape[i] != 1) return i;
    }
    return LastLongAxis(shape);
  }
  return shape[axis] != 1 ? axis : LastLongAxis(shape);
}

}  // namespace ingot
