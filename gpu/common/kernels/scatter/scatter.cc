#include "gpu/common/kernels/scatter/scatter.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/kernels/reduction/combine.h"
#include "gpu/common/kernels/reduction/sort.h"
#include "gpu/common/kernels/reduction/sources.h"
#include "gpu/common/kernels/scatter/sources.h"
#include "gpu/common/target/occupancy.h"
#include "gpu/common/task/buffer_descriptor.h"

namespace ingot {
namespace {

constexpr int kBurst = 8;
constexpr int kSiftingThreads = 64;
constexpr int64_t kShortestSpan = 256;
constexpr int64_t kLongestSpan = 4096;
constexpr int64_t kLongestSoftwareSpan = 1 << 16;
// With fewer updates, or shorter rows, every place may as well look at every update.
constexpr int64_t kFewestToSift = 16;
// A sort takes about as long as this many passes over its indices.
constexpr int64_t kPassesForSort = 16;
constexpr int64_t kSoftwarePassesForSort = 64;
constexpr int64_t kFewestToSort = 256;
// A work-group on a GPU goes through more updates in the time of a sort's launches.
constexpr int64_t kMostSifted = 4096;

struct ScatterSize {
  explicit ScatterSize(const TaskContext& context)
      : scatter(*context.root().As<op::Scatter>()),
        length(context.root().type.shape[scatter.axis]),
        count(context.input_shape(2)[scatter.axis]),
        addressing{.axes = {OtherAxes(context.root().type.rank(), {scatter.axis}), {scatter.axis}}},
        rows(addressing.Extent(context.root().type.shape, 0)) {}

  Addressing Reaching(Sizes reach) const {
    return {.axes = addressing.axes, .reach = std::move(reach)};
  }

  const op::Scatter& scatter;
  Size length;
  Size count;
  Addressing addressing;
  Size rows;
};

void AddScatter(const TaskContext& context, const ScatterSize& size, const Addressing& places,
                const Addressing& updates, Arguments& args) {
  AddCombineConstants(args, context.root().type.scalar, size.scatter.combine);
  args.AddConstant("REPLACES", size.scatter.replaces);
  args.AddInt("length", size.length);
  args.AddInt("count", size.count);
  args.AddObject("data", context.Input(0, places));
  args.AddObject("indices", context.Input(1, updates));
  args.AddObject("updates", context.Input(2, updates));
  args.AddObject("dst", context.Destination(places));
}

Candidate ByPlaces(const TaskContext& context, const ScatterSize& size) {
  Candidate candidate = ThreadForEach(context, size.rows * size.length);
  candidate.name = "scatter";
  candidate.source = absl::StrCat(sources::kCombine, sources::kScatter);
  candidate.loop_iterations = size.count.max();
  const Addressing rows =
      size.Reaching({DivideRoundUp(candidate.tiles * candidate.threads, size.length)});
  AddScatter(context, size, rows, rows, candidate.args);
  return candidate;
}

Candidate BySpans(const TaskContext& context, const ScatterSize& size) {
  const GpuInfo& info = context.info;
  const int threads = info.is_software ? 1 : std::min(kSiftingThreads, DefaultWorkGroupSize(info));
  const int64_t slots = int64_t{threads} * kBurst;
  const int64_t filling =
      context.Typical(size.rows * size.length) * kSiftingThreads / ThreadsToFill(info);
  const int64_t wanted =
      info.is_software ? kLongestSoftwareSpan : std::clamp(filling, kShortestSpan, kLongestSpan);
  const int64_t span = RoundUp(
      std::min({wanted, size.length.max(), info.limits.local_memory_bytes / 8}), int64_t{kLanes});
  const Size spans = DivideRoundUp(size.length, span);
  const int64_t rounds = DivideRoundUp(size.count.max(), slots);
  Candidate candidate = {.name = "scatter_spans",
                         .source = absl::StrCat(sources::kCombine, sources::kScatterSpans),
                         .threads = threads,
                         .tiles = size.rows * spans,
                         .loop_iterations = 2 * (span / threads + 2) +
                                            rounds * (slots + 2 * threads + kBurst + 3) + 1};
  Arguments& args = candidate.args;
  args.AddConstant("THREADS", threads);
  args.AddConstant("BURST", kBurst);
  args.AddConstant("SPAN", span);
  args.AddInt("spans", spans);
  const auto add_local = [&](const char* name, ScalarType scalar, int64_t count) {
    args.AddObject(name, BufferDescriptor(MemorySpace::kLocal, Access::kWrite, ComputedType(scalar),
                                          1, count));
  };
  add_local("span", context.root().type.scalar, span);
  add_local("values", context.root().type.scalar, slots);
  add_local("places", ScalarType::kInt32, slots);
  add_local("hits", ScalarType::kInt32, threads);
  AddScatter(context, size, size.Reaching({0, spans * span}),
             size.Reaching({0, RoundUp(size.count, slots)}), args);
  return candidate;
}

// The value of which `value` only repeats elements, along axes that have one.
ValueId BeforeBroadcast(const Graph& graph, ValueId value) {
  const auto* view = graph[value].As<op::View>();
  if (view == nullptr) return value;
  const Sizes& from = graph[graph[value].inputs[0]].type.shape;
  if (view->start != Sizes(view->axes.size(), 0)) return value;
  for (int axis = 0; axis < from.size(); ++axis) {
    const auto& [size, source, step] = view->axes[axis];
    const bool repeats = from[axis] == 1 && (source == op::View::kNoSource || size == 1);
    if (!repeats && (source != axis || step != 1 || size != from[axis])) return value;
  }
  return graph[value].inputs[0];
}

bool HasSortedIndices(const Graph& graph, const Node& scatter) {
  const int axis = scatter.As<op::Scatter>()->axis;
  return SortedRun(graph, BeforeBroadcast(graph, scatter.inputs[1]), axis, false) ==
         graph[scatter.inputs[1]].type.shape[axis];
}

Candidate BySearching(const TaskContext& context, const ScatterSize& size) {
  const ValueType& type = context.root().type;
  const int axis = size.scatter.axis;
  const std::vector<int>& others = size.addressing.axes[0];
  const int last = type.rank() - 1;
  const bool has_lanes = axis != last && DistinctIndices(context.graph, context.root())[last] == 1;
  const Addressing addressing = {.axes = {{others.begin(), others.begin() + axis},
                                          {axis},
                                          {others.begin() + axis, others.end()}},
                                 .lane_axis = has_lanes ? last : kNoAxis};
  const Size outers = addressing.Extent(type.shape, 0);
  const Size inners = addressing.Extent(type.shape, 2);
  const int64_t probes = static_cast<int64_t>(std::bit_width<uint64_t>(size.count.max()));
  Candidate candidate = ThreadForEach(context, outers * size.length * inners);
  candidate.name = "scatter_sorted";
  candidate.source = absl::StrCat(sources::kCombine, sources::kScatterSorted);
  candidate.loop_iterations = 4 * (probes + 2) + (size.scatter.replaces ? 0 : size.count.max());
  Arguments& args = candidate.args;
  args.AddConstant("FIRST_STRIDE", int64_t{1} << (probes - 1));
  args.AddInt("outers", outers);
  args.AddInt("inners", inners);
  AddScatter(context, size, addressing, addressing, args);
  return candidate;
}

// For state that grows, whose indices are the same along the last axis.
Candidate InPlace(const TaskContext& context, const ScatterSize& size) {
  const ValueType& type = context.root().type;
  const Addressing addressing = {.axes = {size.addressing.axes[1], size.addressing.axes[0]},
                                 .lane_axis = type.rank() - 1};
  const Size slices = addressing.Extent(type.shape, 1);
  Candidate candidate = ThreadForEach(context, size.count * slices);
  candidate.name = "scatter_in_place";
  candidate.source = sources::kScatterInPlace;
  Arguments& args = candidate.args;
  args.AddInt("slices", slices);
  args.AddInt("length", size.length);
  args.AddInt("count", size.count);
  args.AddObject("indices", context.Input(1, addressing));
  args.AddObject("updates", context.Input(2, addressing));
  args.AddObject("dst", context.Destination(addressing));
  return candidate;
}

}  // namespace

std::vector<Candidate> ScatterCandidates(const TaskContext& context) {
  const ScatterSize size(context);
  if (context.task.overwrites != kNoValue && context.task.epilogue.empty())
    return {InPlace(context, size)};
  if (HasSortedIndices(context.graph, context.root())) return {BySearching(context, size)};
  Candidate by_places = ByPlaces(context, size);
  if (std::min(size.count.max(), size.length.max()) < kFewestToSift) return {by_places};
  Candidate by_spans = BySpans(context, size);
  const int64_t loop_limit = context.info.behaviour.max_loop_iterations;
  if (loop_limit > 0 && by_spans.loop_iterations > loop_limit) return {by_places};
  if (std::min(context.Typical(size.count), context.Typical(size.length)) < kFewestToSift)
    return {by_places, by_spans};
  // Timing the other could take seconds.
  constexpr double kMostComparisonsToTime = 1e8;
  const double comparisons = static_cast<double>(context.Typical(size.rows * size.length)) *
                             static_cast<double>(context.Typical(size.count));
  if (comparisons > kMostComparisonsToTime) return {by_spans};
  return {by_spans, by_places};
}

Sizes DistinctIndices(const Graph& graph, const Node& scatter) {
  const Node& indices = graph[scatter.inputs[1]];
  Sizes shape = indices.type.shape;
  const auto* view = indices.As<op::View>();
  for (int axis = 0; view != nullptr && axis < shape.size(); ++axis) {
    if (axis != scatter.As<op::Scatter>()->axis && view->axes[axis].source == op::View::kNoSource)
      shape[axis] = 1;
  }
  return shape;
}

bool GainsBySorting(const Graph& graph, const Node& scatter, const GpuInfo& info) {
  const op::Scatter& op = *scatter.As<op::Scatter>();
  const Size& length = scatter.type.shape[op.axis];
  const Sizes& indices = graph[scatter.inputs[1]].type.shape;
  const int64_t count = indices[op.axis].max();
  // State that grows has this form, and is written in place.
  const bool may_append =
      op.replaces && op.axis == 0 && !length.is_fixed() && graph[scatter.inputs[0]].Is<op::View>();
  if (count < kFewestToSort || may_append || HasSortedIndices(graph, scatter)) return false;
  const int64_t repeats =
      ElementCount(indices).max() / ElementCount(DistinctIndices(graph, scatter)).max();
  if (info.is_software) {
    const int64_t span = std::min(kLongestSoftwareSpan, info.limits.local_memory_bytes / 8);
    return repeats * DivideRoundUp(length.max(), span) > kSoftwarePassesForSort;
  }
  return count > kMostSifted ||
         repeats * DivideRoundUp(length.max(), kLongestSpan) > kPassesForSort;
}

}  // namespace ingot
