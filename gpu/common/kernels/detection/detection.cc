#include "gpu/common/kernels/detection/detection.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/kernels/detection/sources.h"
#include "gpu/common/target/gpu_info.h"
#include "gpu/common/task/arguments.h"
#include "gpu/common/task/buffer_descriptor.h"
#include "gpu/common/task/candidate.h"
#include "gpu/common/task/task_context.h"
#include "gpu/common/task/tensor_descriptor.h"

namespace ingot {
namespace {

// Threads find their best box four at a time, so their number is a power of four.
constexpr int kFewestThreads = 16;
constexpr int kMostThreads = 1024;
// The boxes for which a thread is worth its share of the barriers.
constexpr int64_t kBoxesForThread = 16;

Candidate SuppressCandidate(const TaskContext& context, int threads) {
  const op::Suppress& suppress = *context.root().As<op::Suppress>();
  const Sizes& shape = context.input_shape(1);
  const int64_t room = DivideRoundUp(shape[2].max(), threads);
  const int levels = std::bit_width(static_cast<unsigned>(threads)) / 2;
  Candidate candidate = {.name = absl::StrCat("suppress_", threads),
                         .source = sources::kSuppress,
                         .threads = threads,
                         .tiles = shape[0] * shape[1],
                         .loop_iterations = (suppress.count + 1) * (room + levels + 3) +
                                            DivideRoundUp(suppress.count, threads),
                         .flops = ElementCount(shape) * suppress.count};
  Arguments& args = candidate.args;
  args.AddConstant("THREADS", threads);
  args.AddConstant("ROOM", room);
  args.AddConstant("DROPS_AT_LIMIT", suppress.drops_at_limit);
  args.AddInt("classes", shape[1]);
  args.AddInt("length", shape[2]);
  args.AddInt("count", suppress.count);
  args.AddObject("slots", BufferDescriptor::Local(ScalarType::kFloat32, threads));
  args.AddObject("boxes", context.Input(0, {.axes = {{0}, {1}, {2}}, .lane_axis = 2}));
  args.AddObject("scores", context.Input(1, {.axes = {{0, 1}, {2}}}));
  args.AddObject("most", context.Input(2, {.axes = {{0}}}));
  args.AddObject("settings", context.Input(3, {.axes = {{0}}, .lane_axis = 0}));
  args.AddObject("dst", context.Destination({.axes = {{0, 1}, {2}}}));
  return candidate;
}

}  // namespace

std::vector<Candidate> SuppressCandidates(const TaskContext& context) {
  const GpuInfo& info = context.info;
  const int64_t most = std::min<int64_t>(
      {kMostThreads, info.limits.work_group_size, info.limits.local_memory_bytes / 16});
  const int64_t wanted = context.Typical(context.input_shape(1)[2]) / kBoxesForThread;
  const int64_t loop_limit = info.behaviour.max_loop_iterations;
  std::vector<Candidate> candidates;
  for (int threads = kFewestThreads; threads <= most; threads *= 4) {
    Candidate candidate = SuppressCandidate(context, threads);
    const bool is_last_chance = candidates.empty() && 4 * threads > most;
    if (loop_limit > 0 && candidate.loop_iterations > loop_limit && !is_last_chance) continue;
    candidates.insert(threads < 4 * wanted ? candidates.begin() : candidates.end(),
                      std::move(candidate));
  }
  return candidates;
}

std::vector<Candidate> RoiAlignCandidates(const TaskContext& context) {
  // Where their number is left open, samples lie almost a pixel apart or are few. So this many more
  // than an axis has pixels reach across it, and across the margins on both sides.
  constexpr int64_t kSpareVisits = 6;
  const op::RoiAlign& align = *context.root().As<op::RoiAlign>();
  const Sizes& images = context.input_shape(0);
  const Sizes& shape = context.root().type.shape;
  const Size slices = DivideRoundUp(shape[1], kLanes);
  const Size in_region = slices * align.rows * align.columns;
  const auto visits = [&](int axis) {
    return align.samples > 0 ? align.samples : images[axis].max() + kSpareVisits;
  };

  Candidate candidate = ThreadForEach(context, shape[0] * in_region);
  candidate.name = "roi_align";
  candidate.source = sources::kRoiAlign;
  candidate.loop_iterations = visits(2) * (visits(3) + 1);
  candidate.flops = 8 * ElementCount(shape) * std::max<int64_t>(align.samples * align.samples, 1);
  const Size regions = DivideRoundUp(candidate.tiles * candidate.threads, in_region);
  Arguments& args = candidate.args;
  args.AddConstant("ROWS", align.rows);
  args.AddConstant("COLUMNS", align.columns);
  args.AddConstant("SAMPLES", align.samples);
  args.AddConstant("SPARE_VISITS", kSpareVisits);
  args.AddConstant("TAKES_MAX", align.takes_max);
  args.AddInt("batch", images[0]);
  args.AddInt("slices", slices);
  args.AddInt("height", images[2]);
  args.AddInt("width", images[3]);
  args.AddObject("src", context.Input(0, {.axes = {{0}, {1}, {2}, {3}}, .lane_axis = 1}));
  args.AddObject("regions",
                 context.Input(1, {.axes = {{0}, {1}}, .lane_axis = 1, .reach = {regions}}));
  args.AddObject("images", context.Input(2, {.axes = {{0}}, .reach = {regions}}));
  args.AddObject("dst", context.Destination(
                            {.axes = {{0}, {1}, {2}, {3}}, .lane_axis = 1, .reach = {regions}}));
  return {candidate};
}

}  // namespace ingot
