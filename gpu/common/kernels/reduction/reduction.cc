#include "gpu/common/kernels/reduction/reduction.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/kernels/reduction/combine.h"
#include "gpu/common/kernels/reduction/sources.h"
#include "gpu/common/target/occupancy.h"
#include "gpu/common/task/buffer_descriptor.h"
#include "gpu/common/task/lane_axis.h"

namespace ingot {
namespace {

constexpr int kMostLeaders = 16;
constexpr int kMostRowThreads = 512;
constexpr int kMostCachedVectors = 12;
constexpr int kFewestInSubgroups = 16;

// How the threads of a row come by each other's values.
enum class Exchange { kLocalMemory, kShuffles, kSubgroups };

struct RowSplit {
  int threads = 1;
  Exchange exchange = Exchange::kLocalMemory;
};

// What sets one row kernel apart from the others.
struct RowKernel {
  const char* name;
  const char* source;
  std::vector<int> axes;  // Along the row.
  op::Combine how = op::Combine::kSum;
  int64_t passes = 1;  // Over the row.
  bool writes_one_value = false;
  bool may_cache_row = false;
  Arguments args;
};

RowKernel Describe(const TaskContext& context) {
  const Node& root = context.root();
  if (const auto* reduce = root.As<op::Reduce>()) {
    return {.name = "reduce",
            .source = sources::kReduce,
            .axes = reduce->axes,
            .how = reduce->combine,
            .writes_one_value = true};
  }
  if (const auto* scan = root.As<op::Scan>()) {
    return {.name = "scan",
            .source = sources::kScan,
            .axes = {scan->axis},
            .how = scan->combine,
            .passes = 2};
  }
  if (const auto* softmax = root.As<op::Softmax>()) {
    RowKernel kernel = {.name = "softmax",
                        .source = sources::kSoftmax,
                        .axes = {softmax->axis},
                        .how = op::Combine::kMax,
                        .passes = 3,
                        .may_cache_row = true};
    kernel.args.AddConstant("LOGARITHM", softmax->logarithm);
    kernel.args.AddConstant("ZEROES_MASKED_ROWS", softmax->zeroes_masked_rows);
    return kernel;
  }
  if (const auto* norm = root.As<op::Norm>()) {
    RowKernel kernel = {.name = "norm",
                        .source = sources::kNorm,
                        .axes = norm->axes,
                        .passes = 3,
                        .may_cache_row = true};
    kernel.args.AddConstant("CENTERED", norm->centered);
    kernel.args.AddFloat("epsilon", norm->epsilon);
    kernel.args.AddInt("count", Addressing{.axes = {norm->axes}}.Extent(root.type.shape, 0));
    return kernel;
  }
  const op::TopK& top = *root.As<op::TopK>();
  RowKernel kernel = {
      .name = "top_k", .source = sources::kTopK, .axes = {top.axis}, .passes = top.count.max()};
  kernel.args.AddConstant("HAS_FLOATS", IsFloat(context.graph[root.inputs[0]].type.scalar));
  kernel.args.AddConstant("LARGEST", top.largest);
  kernel.args.AddInt("count", top.count);
  kernel.args.AddInt("length", context.input_shape(0)[top.axis]);
  return kernel;
}

Addressing RowAddressing(const TaskContext& context, const RowKernel& kernel) {
  const int rank = context.root().type.rank();
  const int lane_axis = LaneAxis(context);
  const std::vector<int> across = OtherAxes(rank, kernel.axes, lane_axis);
  return {.axes = {across, OtherAxes(rank, across, lane_axis)},
          .lane_axis = lane_axis,
          .fill = op::IdentityOf(kernel.how, context.root().type.scalar)};
}

// Without unrolling, an array that a loop indexes leaves the registers.
bool MayCacheRows(const GpuInfo& info) {
  return info.Can(Ability::kUnrolling) && !info.is_software;
}

int64_t LoopIterations(const RowKernel& kernel, int64_t length, int threads) {
  return kernel.passes *
             (DivideRoundUp(length, threads) + 1 + (threads > 1 ? 4 * kMostLeaders : 0)) +
         threads;
}

// More threads to a row while the device has idle ones, and each still has a few elements.
std::vector<int> ThreadCounts(const TaskContext& context, const RowKernel& kernel,
                              const Size& all_rows, const Size& whole_length, bool lanes_in_row) {
  const int64_t rows = context.Typical(all_rows);
  const int64_t length = context.Typical(whole_length);
  const GpuInfo& info = context.info;
  const int64_t largest = std::min<int64_t>(
      {kMostRowThreads, info.limits.work_group_size, info.limits.local_memory_bytes / 16});
  double ideal =
      std::min(4.0 * static_cast<double>(ThreadsToFill(info)) / static_cast<double>(rows),
               static_cast<double>(length) / 3);
  // With one thread to a row, neighbouring threads would read a whole row apart.
  if (lanes_in_row) ideal = std::max(ideal, std::min(static_cast<double>(length) / 4, 16.0));
  if (kernel.may_cache_row && MayCacheRows(info) && lanes_in_row) {
    ideal = std::max(ideal, static_cast<double>(length) / (kMostCachedVectors / 2.0));
  }
  if (info.is_software || ideal < 1) ideal = 1;

  const int64_t loop_limit = info.behaviour.max_loop_iterations;
  std::vector<int> sizes;
  for (int threads = 1; threads <= largest && (threads == 1 || threads < 2 * whole_length.max());
       threads *= 2) {
    if (loop_limit == 0 || LoopIterations(kernel, whole_length.max(), threads) <= loop_limit)
      sizes.push_back(threads);
  }
  if (sizes.empty()) return {static_cast<int>(std::bit_floor<uint64_t>(largest))};
  std::stable_sort(sizes.begin(), sizes.end(), [ideal](int a, int b) {
    return std::abs(std::log(a / ideal)) < std::abs(std::log(b / ideal));
  });
  return sizes;
}

// Registers are exchanged where a whole row ends up as one float.
std::vector<RowSplit> RowSplits(const TaskContext& context, const RowKernel& kernel,
                                const Size& rows, const Size& length, bool lanes_in_row) {
  const bool may_exchange = lanes_in_row && IsFloat(context.root().type.scalar) &&
                            !context.root().Is<op::Scan>() && kernel.how != op::Combine::kProduct;
  std::vector<RowSplit> splits;
  for (const int size : ThreadCounts(context, kernel, rows, length, lanes_in_row)) {
    const bool by_shuffles =
        may_exchange && size > 1 && context.info.Can(Ability::kSubgroupShuffles);
    splits.push_back(
        {.threads = size, .exchange = by_shuffles ? Exchange::kShuffles : Exchange::kLocalMemory});
    if (may_exchange && size >= kFewestInSubgroups &&
        context.info.Can(Ability::kSubgroupReductions)) {
      splits.push_back({.threads = size, .exchange = Exchange::kSubgroups});
    }
  }
  return splits;
}

Candidate MakeCandidate(const TaskContext& context, const RowKernel& kernel, Addressing addressing,
                        bool lanes_in_row, RowSplit split) {
  const Size rows = addressing.Extent(context.input_shape(0), 0);
  const Size length = addressing.Extent(context.input_shape(0), 1);
  const bool by_shuffles = split.exchange == Exchange::kShuffles;
  const bool in_subgroups = split.exchange == Exchange::kSubgroups;
  const int tile_rows =
      in_subgroups ? 1 : std::max(DefaultWorkGroupSize(context.info) / split.threads, 1);
  // Even an empty row takes a step, which reads the identity. A row in registers takes all that it
  // may.
  Size steps = Size::Max(DivideRoundUp(length, split.threads), 1);
  const bool caches_row =
      kernel.may_cache_row && steps.max() <= kMostCachedVectors && MayCacheRows(context.info);
  if (caches_row) steps = steps.max();
  Candidate candidate = {
      .name = absl::StrCat(kernel.name, "_", split.threads, by_shuffles ? "_by_shuffles" : "",
                           in_subgroups ? "_in_subgroups" : ""),
      .source = absl::StrCat(sources::kCombine, sources::kRowThreads,
                             kernel.may_cache_row ? sources::kRowCache : "", kernel.source),
      .args = kernel.args,
      .threads = split.threads * tile_rows,
      .tiles = DivideRoundUp(rows, tile_rows),
      .loop_iterations = LoopIterations(kernel, length.max(), split.threads),
      .flops = kernel.passes * ElementCount(context.input_shape(0))};
  if (by_shuffles) candidate.needs = {Ability::kSubgroupShuffles};
  if (in_subgroups) candidate.needs = {Ability::kSubgroupReductions};

  const ScalarType scalar = context.root().type.scalar;
  Arguments& args = candidate.args;
  AddCombineConstants(args, scalar, kernel.how);
  args.AddConstant("ROW_THREADS", split.threads);
  args.AddConstant("TILE_ROWS", tile_rows);
  args.AddConstant("LEADERS", std::min(split.threads, kMostLeaders));
  args.AddConstant("HAS_LEADERS", split.threads > kMostLeaders);
  args.AddConstant("SHARES_ROWS", split.threads > 1);
  args.AddConstant("LANES_IN_ROW", lanes_in_row);
  args.AddConstant("BY_SHUFFLES", by_shuffles);
  args.AddConstant("SPANS_SUBGROUPS", split.threads > context.info.abilities.subgroup_size);
  if (by_shuffles) args.AddConstant("SUBGROUP_SIZE", context.info.abilities.subgroup_size);
  args.AddConstant("IN_SUBGROUPS", in_subgroups);
  args.AddConstant("IN_LOCAL_MEMORY",
                   split.threads > 1 && split.exchange == Exchange::kLocalMemory);
  if (kernel.may_cache_row) {
    args.AddConstant("CACHES_ROW", caches_row);
    args.AddConstant("CACHED", caches_row ? steps.value() : 1);
    args.AddConstant("UNROLL_STEPS", caches_row ? "UNROLL" : "UNROLL_4");
  }
  args.AddInt("steps", steps);
  args.AddObject("slots", BufferDescriptor::Local(scalar, candidate.threads));

  addressing.reach = {candidate.tiles * tile_rows, steps * split.threads};
  args.AddObject("src", context.Input(0, addressing));
  if (kernel.writes_one_value) addressing.axes.pop_back();
  if (context.root().Is<op::TopK>()) addressing.reach.pop_back();
  args.AddObject("dst", context.Destination(std::move(addressing)));
  return candidate;
}

}  // namespace

std::vector<Candidate> RowCandidates(const TaskContext& context) {
  const RowKernel kernel = Describe(context);
  const Addressing addressing = RowAddressing(context, kernel);
  const Size rows = addressing.Extent(context.input_shape(0), 0);
  const Size length = addressing.Extent(context.input_shape(0), 1);
  const bool lanes_in_row =
      std::count(kernel.axes.begin(), kernel.axes.end(), addressing.lane_axis) > 0;
  std::vector<Candidate> candidates;
  for (const RowSplit split : RowSplits(context, kernel, rows, length, lanes_in_row)) {
    candidates.push_back(MakeCandidate(context, kernel, addressing, lanes_in_row, split));
  }
  return candidates;
}

}  // namespace ingot
