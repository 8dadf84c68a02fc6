#include "gpu/common/kernels/reduction/sort.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/kernels/reduction/sources.h"
#include "gpu/common/target/occupancy.h"
#include "gpu/common/task/buffer_descriptor.h"

namespace ingot {
namespace {

constexpr int64_t kMostSlots = 4096;
constexpr int64_t kFewestSlots = 1024;  // Of a work-group that has several rows.
constexpr int64_t kSlotsForThread = 4;

int64_t PowerOfTwoFor(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max<int64_t>(count, 2)));
}

int64_t Bisections(int64_t count) { return static_cast<int64_t>(std::bit_width<uint64_t>(count)); }

Addressing Rows(const TaskContext& context) {
  const int axis = context.root().As<op::TopK>()->axis;
  return {.axes = {OtherAxes(context.root().type.rank(), {axis}), {axis}}};
}

Candidate InLocalMemory(const TaskContext& context, const Size& count, const Size& length) {
  const GpuInfo& info = context.info;
  Addressing addressing = Rows(context);
  const Size rows = addressing.Extent(context.input_shape(0), 0);
  const int64_t run = PowerOfTwoFor(count.max());
  const int64_t slots = std::max(std::min(PowerOfTwoFor(length.max()), SortedAtOnce(info)), run);
  const int64_t tile_rows = std::clamp<int64_t>(std::min(kFewestSlots, SortedAtOnce(info)) / slots,
                                                1, PowerOfTwoFor(context.Typical(rows)));
  const Size steps =
      length.max() <= slots ? 1 : Size::Max(DivideRoundUp(length - run, slots - run), 1);
  int64_t most_threads =
      std::min<int64_t>(info.limits.work_group_size, info.behaviour.largest_useful_group);
  // Barriers cost a processor much, but a limit on loops needs the threads.
  if (info.is_software)
    most_threads = info.behaviour.max_loop_iterations > 0 ? DefaultWorkGroupSize(info) : 1;
  const auto threads = static_cast<int>(std::bit_floor<uint64_t>(
      std::clamp<int64_t>(tile_rows * slots / kSlotsForThread, 1, most_threads)));
  const int64_t levels = Bisections(run);
  const int64_t passes = levels * (levels + 1) / 2;
  Candidate candidate = {
      .name = "top_k_by_sorting",
      .source = absl::StrCat(sources::kSortKey, sources::kSort),
      .args = SortArguments(context),
      .threads = threads,
      .tiles = DivideRoundUp(rows, tile_rows),
      .loop_iterations = steps.max() * ((passes + 4) * (tile_rows * slots / threads / 2 + 3) +
                                        3 * levels * Bisections(slots)),
      .flops = passes * ElementCount(context.input_shape(0))};
  Arguments& args = candidate.args;
  args.AddConstant("THREADS", threads);
  args.AddConstant("TILE_ROWS", tile_rows);
  args.AddConstant("SLOTS", slots);
  args.AddConstant("RUN", run);
  args.AddInt("steps", steps);
  for (const char* name : {"keys", "indices"}) {
    args.AddObject(name, BufferDescriptor(MemorySpace::kLocal, Access::kWrite, ScalarType::kInt32,
                                          1, tile_rows * slots));
  }
  addressing.reach = {candidate.tiles * tile_rows, steps * (slots - run) + run};
  args.AddObject("src", context.Input(0, addressing));
  addressing.reach[1] = run;
  args.AddObject("dst", context.Destination(addressing));
  return candidate;
}

Candidate Merging(const TaskContext& context, const Size& length, int64_t run) {
  const Addressing addressing = Rows(context);
  const Size elements = ElementCount(context.input_shape(0));
  const int64_t probes = length.max() / run * Bisections(run);
  const int threads = DefaultWorkGroupSize(context.info);
  Candidate candidate = {.name = "top_k_by_merging",
                         .source = absl::StrCat(sources::kSortKey, sources::kMerge),
                         .args = SortArguments(context),
                         .threads = threads,
                         .tiles = DivideRoundUp(elements, threads),
                         .loop_iterations = 2 * probes,
                         .flops = probes * elements};
  Arguments& args = candidate.args;
  args.AddConstant("THREADS", threads);
  args.AddConstant("RUN", run);
  args.AddConstant("FIRST_STRIDE", static_cast<int64_t>(std::bit_floor<uint64_t>(run)));
  args.AddInt("rows", addressing.Extent(context.input_shape(0), 0));
  args.AddObject("src", context.Input(0, addressing));
  args.AddObject("dst", context.Destination(addressing));
  return candidate;
}

Size ElementsAfter(const Sizes& shape, int axis) {
  return ElementCount(Sizes(shape.begin() + axis + 1, shape.end()));
}

}  // namespace

std::optional<Candidate> SortCandidate(const TaskContext& context) {
  const op::TopK& top = *context.root().As<op::TopK>();
  const Size& length = context.input_shape(0)[top.axis];
  if (FitsOneSort(top.count.max(), length.max(), context.info))
    return InLocalMemory(context, top.count, length);
  const Size run = SortedRun(context.graph, context.root().inputs[0], top.axis, top.largest);
  if (run == 0 || !run.is_fixed()) return std::nullopt;
  return Merging(context, length, run.value());
}

int64_t SortedAtOnce(const GpuInfo& info) {
  return static_cast<int64_t>(
      std::bit_floor<uint64_t>(std::min(kMostSlots, info.limits.local_memory_bytes / 8)));
}

bool FitsOneSort(int64_t count, int64_t length, const GpuInfo& info) {
  return std::min(2 * count, std::max(count, length)) <= SortedAtOnce(info);
}

Size SortedRun(const Graph& graph, ValueId value, int axis, bool largest) {
  const Sizes& shape = graph[value].type.shape;
  while (graph[value].Is<op::Reshape>()) value = graph[value].inputs[0];
  const Node& picked = graph[value];
  if (!picked.Is<op::Gather>()) return 0;
  const Node& picks = graph[picked.inputs[1]];
  const auto* top = picks.As<op::TopK>();
  const bool is_sorted =
      top != nullptr && top->largest == largest && picks.inputs[0] == picked.inputs[0] &&
      top->axis == picked.As<op::Gather>()->axis &&
      ElementsAfter(picked.type.shape, top->axis) == ElementsAfter(shape, axis) &&
      (shape[axis] == top->count || shape[axis].ExactlyOver(top->count));
  return is_sorted ? top->count : 0;
}

Arguments SortArguments(const TaskContext& context) {
  const op::TopK& top = *context.root().As<op::TopK>();
  Arguments args;
  args.AddConstant("HAS_FLOATS", IsFloat(context.graph[context.root().inputs[0]].type.scalar));
  args.AddConstant("LARGEST", top.largest);
  args.AddInt("count", top.count);
  args.AddInt("length", context.input_shape(0)[top.axis]);
  return args;
}

}  // namespace ingot
