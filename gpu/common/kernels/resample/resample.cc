#include "gpu/common/kernels/resample/resample.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/kernels/resample/sources.h"
#include "gpu/common/task/buffer_descriptor.h"
#include "gpu/common/task/lane_axis.h"

namespace ingot {
namespace {

constexpr int64_t kMostUnrolledTaps = 36;
constexpr int64_t kLongestCopiedAxis = 1 << 14;  // Each of its places takes room in the table.
// A tap's two vectors hold its position, and then this many weights.
constexpr size_t kLongestRun = 2 * kLanes - 1;

// The most outputs in a row that always have the same inputs.
int LongestRun(const op::Resample::Axis& axis) {
  const auto holds = [&](int run) {
    for (size_t i = 0; i < axis.indices.size(); ++i) {
      if (axis.indices[i] != axis.indices[i - i / axis.taps % run * axis.taps]) return false;
    }
    return true;
  };
  int run = static_cast<int>(std::min(kLongestRun, axis.indices.size() / axis.taps));
  while (!holds(run)) --run;
  return run;
}

void AddTaps(const op::Resample::Axis& axis, int run, std::vector<float>& table) {
  for (size_t i = 0; i < axis.indices.size(); ++i) {
    if (i / axis.taps % run != 0) continue;
    table.push_back(static_cast<float>(axis.indices[i]));
    for (size_t pixel = 0; pixel < kLongestRun; ++pixel) {
      const size_t at = i + pixel * axis.taps;
      table.push_back(pixel < run && at < axis.weights.size() ? axis.weights[at] : 0);
    }
  }
}

BufferDescriptor TapTable(const std::vector<op::Resample::Axis>& axes, int run) {
  std::vector<float> table;
  AddTaps(axes[0], 1, table);
  AddTaps(axes[1], run, table);
  const auto count = static_cast<int64_t>(table.size()) / kLanes;
  return {MemorySpace::kGlobal,
          Access::kRead,
          ScalarType::kFloat32,
          kLanes,
          count,
          {.data = SharedBytes::Own(std::move(table))}};
}

// Lowering leaves one axis or two. Threads run along the second, so one alone is followed by a copy
// of the next, if that lies closer in memory.
std::vector<op::Resample::Axis> TwoAxes(const Node& node, int lane_axis) {
  const std::vector<op::Resample::Axis>& axes = node.As<op::Resample>()->axes;
  if (axes.size() == 2) return axes;
  const int next = axes[0].axis + 1;
  if (next == node.type.rank() || next == lane_axis || !node.type.shape[next].is_fixed() ||
      node.type.shape[next].value() > kLongestCopiedAxis) {
    return {{.axis = kNoAxis, .taps = 1, .indices = {0}, .weights = {1}}, axes[0]};
  }
  op::Resample::Axis copy = {.axis = next};
  copy.indices.resize(node.type.shape[next].value());
  std::iota(copy.indices.begin(), copy.indices.end(), 0);
  copy.weights.assign(copy.indices.size(), 1);
  return {axes[0], copy};
}

// Neighbouring threads should touch neighbouring memory in the larger of the two tensors.
bool HasSlicesInnermost(const TaskContext& context, int lane_axis) {
  const Node& root = context.root();
  if (lane_axis == kNoAxis) return true;
  if (ElementCount(context.input_shape(0)).max() > ElementCount(root.type.shape).max())
    return context.ContiguousAxis(root.inputs[0]) == lane_axis;
  return OutputStride(context, *context.layouts[context.task.output()], lane_axis, 1) == 1;
}

}  // namespace

std::vector<Candidate> ResampleCandidates(const TaskContext& context) {
  const ValueType& type = context.root().type;
  const int lane_axis = LaneAxis(context);
  const std::vector<op::Resample::Axis> axes = TwoAxes(context.root(), lane_axis);
  const auto only = [](int axis) {
    return axis == kNoAxis ? std::vector<int>{} : std::vector{axis};
  };
  Addressing addressing = {.axes = {OtherAxes(type.rank(), {axes[0].axis, axes[1].axis, lane_axis}),
                                    only(axes[0].axis), only(axes[1].axis), only(lane_axis)},
                           .lane_axis = lane_axis};
  const Size height = addressing.Extent(type.shape, 1);
  const int run = LongestRun(axes[1]);
  const Size runs = DivideRoundUp(addressing.Extent(type.shape, 2), run);
  const Size slices = addressing.Extent(type.shape, 3);
  const Size in_image = height * runs * slices;

  Candidate candidate = ThreadForEach(context, addressing.Extent(type.shape, 0) * in_image);
  candidate.name = "resample";
  candidate.source = sources::kResample;
  candidate.loop_iterations = int64_t{axes[1].taps + 2} * (axes[0].taps + run + 1);
  candidate.flops = 2 * ElementCount(type.shape) * axes[0].taps * axes[1].taps;
  addressing.reach = {DivideRoundUp(candidate.tiles * candidate.threads, in_image)};
  Arguments& args = candidate.args;
  args.AddInt("height", height);
  args.AddInt("runs", runs);
  args.AddConstant("SLICES_INNERMOST", HasSlicesInnermost(context, lane_axis));
  args.AddConstant("RUN", run);
  args.AddConstant("UNROLL_TAPS",
                   int64_t{axes[0].taps} * axes[1].taps <= kMostUnrolledTaps ? "UNROLL" : "");
  args.AddInt("slices", slices);
  args.AddConstant("TAPS_Y", axes[0].taps);
  args.AddConstant("TAPS_X", axes[1].taps);
  args.AddObject("taps", TapTable(axes, run));
  args.AddObject("src", context.Input(0, addressing));
  addressing.reach.insert(addressing.reach.end(), {0, runs * run});
  args.AddObject("dst", context.Destination(addressing));
  return {candidate};
}

}  // namespace ingot
