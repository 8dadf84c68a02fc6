// The kernels in which each thread makes its own elements and shares nothing.

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/kernels/candidate.h"
#include "gpu/common/kernels/combine.h"
#include "gpu/common/kernels/families.h"
#include "gpu/common/kernels/sources.h"
#include "gpu/common/task/buffer_descriptor.h"
#include "gpu/common/task/work_group.h"

namespace ingot {
namespace {

Candidate ThreadForEach(const TaskContext& context, int64_t items) {
  Candidate candidate = {.threads = DefaultWorkGroupSize(context.info)};
  candidate.tiles = DivideRoundUp(items, candidate.threads);
  candidate.args.AddConstant("THREADS", candidate.threads);
  return candidate;
}

// Neighbouring threads should write neighbouring memory.
std::vector<int> WritingOrder(const TaskContext& context) {
  const TensorLayout& output = *context.layouts[context.task.output()];
  if (output.shape == context.root().type.shape && output.packed_axis == LaneAxis(context)) {
    return output.order;
  }
  return OtherAxes(context.root().type.rank(), {}, LaneAxis(context));
}

BufferDescriptor TapTable(const std::vector<op::Resample::Axis>& axes) {
  std::vector<float> table;
  for (const op::Resample::Axis& axis : axes) {
    for (int i = 0; i < axis.indices.size(); ++i) {
      table.insert(table.end(), {static_cast<float>(axis.indices[i]), axis.weights[i], 0, 0});
    }
  }
  const auto count = static_cast<int64_t>(table.size()) / kLanes;
  return {MemorySpace::kGlobal,
          Access::kRead,
          ScalarType::kFloat32,
          kLanes,
          count,
          {.data = SharedBytes::Own(std::move(table))}};
}

}  // namespace

std::vector<Candidate> MapCandidates(const TaskContext& context) {
  Addressing addressing = {.axes = {WritingOrder(context)}, .lane_axis = LaneAxis(context)};
  const int64_t vectors = addressing.Extent(context.root().type.shape, 0);

  // Several loads in flight raise a large tensor's bandwidth, but a small one needs the threads.
  std::vector<int> item_counts = {1};
  if (vectors >= 8 * ThreadsToFill(context.info)) item_counts.push_back(4);

  std::vector<Candidate> candidates;
  for (const int items : item_counts) {
    Candidate candidate = ThreadForEach(context, DivideRoundUp(vectors, items));
    candidate.name = absl::StrCat("map_", items);
    candidate.source = sources::kMap;
    addressing.reach = {candidate.tiles * candidate.threads * items};
    candidate.args.AddConstant("ITEMS", items);
    candidate.args.SetElementType(context.root().type.scalar);
    candidate.args.AddObject("src", context.Source(context.task.root, addressing));
    candidate.args.AddObject("dst", context.Destination(addressing));
    candidates.push_back(std::move(candidate));
  }
  return candidates;
}

Candidate ClearingCandidate(int64_t vectors) {
  Candidate candidate = {.name = "clear", .source = sources::kClear, .tiles = vectors};
  candidate.args.AddObject("dst", BufferDescriptor(MemorySpace::kGlobal, Access::kWrite,
                                                   ScalarType::kInt32, kLanes, vectors));
  return candidate;
}

// Lowering leaves a Resample one axis or two.
std::vector<Candidate> ResampleCandidates(const TaskContext& context) {
  const TensorType& type = context.root().type;
  std::vector<op::Resample::Axis> axes = context.root().As<op::Resample>()->axes;
  if (axes.size() == 1) axes.insert(axes.begin(), {kNoAxis, 1, {0}, {1}});
  const int lane_axis = LaneAxis(context);
  const auto only = [](int axis) {
    return axis == kNoAxis ? std::vector<int>{} : std::vector{axis};
  };
  Addressing addressing = {.axes = {OtherAxes(type.rank(), {axes[0].axis, axes[1].axis, lane_axis}),
                                    only(axes[0].axis), only(axes[1].axis), only(lane_axis)},
                           .lane_axis = lane_axis};
  const int64_t height = addressing.Extent(type.shape, 1);
  const int64_t width = addressing.Extent(type.shape, 2);
  const int64_t slices = addressing.Extent(type.shape, 3);
  const int64_t in_image = height * width * slices;

  Candidate candidate = ThreadForEach(context, addressing.Extent(type.shape, 0) * in_image);
  candidate.name = "resample";
  candidate.source = sources::kResample;
  candidate.loop_iterations = int64_t{axes[0].taps} * (axes[1].taps + 1);
  candidate.flops = 2 * ElementCount(type.shape) * axes[0].taps * axes[1].taps;
  addressing.reach = {DivideRoundUp(candidate.tiles * candidate.threads, in_image)};
  Arguments& args = candidate.args;
  args.AddInt("height", height);
  args.AddInt("width", width);
  args.AddInt("slices", slices);
  args.AddConstant("TAPS_Y", axes[0].taps);
  args.AddConstant("TAPS_X", axes[1].taps);
  args.AddObject("taps", TapTable(axes));
  args.AddObject("src", context.Input(0, addressing));
  args.AddObject("dst", context.Destination(addressing));
  return {candidate};
}

std::vector<Candidate> ScatterCandidates(const TaskContext& context) {
  const TensorType& type = context.root().type;
  const op::Scatter& scatter = *context.root().As<op::Scatter>();
  const int64_t length = type.shape[scatter.axis];
  const int64_t count = context.input_shape(2)[scatter.axis];

  Candidate candidate = ThreadForEach(context, ElementCount(type.shape));
  candidate.name = "scatter";
  candidate.source = absl::StrCat(sources::kCombine, sources::kScatter);
  candidate.loop_iterations = count;
  const Addressing addressing = {
      .axes = {OtherAxes(type.rank(), {scatter.axis}), {scatter.axis}},
      .reach = {DivideRoundUp(candidate.tiles * candidate.threads, length)}};
  Arguments& args = candidate.args;
  AddCombineConstants(args, type.scalar, scatter.combine);
  args.AddConstant("REPLACES", scatter.replaces);
  args.AddInt("length", length);
  args.AddInt("count", count);
  args.AddObject("data", context.Input(0, addressing));
  args.AddObject("indices", context.Input(1, addressing));
  args.AddObject("updates", context.Input(2, addressing));
  args.AddObject("dst", context.Destination(addressing));
  return {candidate};
}

}  // namespace ingot
