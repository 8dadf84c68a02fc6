// The kernels that work along rows with teams of threads: see team.cl.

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
#include "gpu/common/kernels/candidate.h"
#include "gpu/common/kernels/combine.h"
#include "gpu/common/kernels/families.h"
#include "gpu/common/kernels/sources.h"
#include "gpu/common/task/buffer_descriptor.h"
#include "gpu/common/task/subgroups.h"
#include "gpu/common/task/work_group.h"

namespace ingot {
namespace {

constexpr int kMostLeaders = 16;
constexpr int kLargestTeam = 512;
constexpr int kMostKeptVectors = 12;
constexpr int kWarp = 32;

// How the members of a team come by each other's values.
enum class Exchange { kLocalMemory, kWarps, kSubgroups };

struct Team {
  int size = 1;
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
  bool may_keep_row = false;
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
                        .may_keep_row = true};
    kernel.args.AddConstant("LOGARITHM", softmax->logarithm);
    return kernel;
  }
  if (const auto* norm = root.As<op::Norm>()) {
    RowKernel kernel = {.name = "norm",
                        .source = sources::kNorm,
                        .axes = norm->axes,
                        .passes = 3,
                        .may_keep_row = true};
    kernel.args.AddConstant("CENTERED", norm->centered);
    kernel.args.AddFloat("epsilon", norm->epsilon);
    kernel.args.AddInt("count", Addressing{.axes = {norm->axes}}.Extent(root.type.shape, 0));
    return kernel;
  }
  const op::TopK& top = *root.As<op::TopK>();
  RowKernel kernel = {
      .name = "top_k", .source = sources::kTopK, .axes = {top.axis}, .passes = top.count};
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

// GLSL cannot ask for unrolling, and an array that a loop indexes leaves the registers.
bool MayKeepRows(const GpuInfo& info) { return info.api == GpuApi::kOpenCl && !info.is_software; }

int64_t LoopIterations(const RowKernel& kernel, int64_t length, int team) {
  return kernel.passes * (DivideRoundUp(length, team) + 1 + (team > 1 ? 4 * kMostLeaders : 0)) +
         team;
}

// Larger teams while the device has idle threads, and each member still has a few elements.
std::vector<int> TeamSizes(const TaskContext& context, const RowKernel& kernel, int64_t rows,
                           int64_t length, bool lanes_in_row) {
  const auto* reduce = context.root().As<op::Reduce>();
  if (reduce != nullptr && reduce->in_order && !context.options.allow_precision_loss) return {1};
  const GpuInfo& info = context.info;
  const int64_t largest = std::min<int64_t>(
      {kLargestTeam, info.limits.work_group_size, info.limits.local_memory_bytes / 16});
  double ideal =
      std::min(4.0 * static_cast<double>(ThreadsToFill(info)) / static_cast<double>(rows),
               static_cast<double>(length) / 3);
  // Without a team, neighbouring threads would read a whole row apart.
  if (lanes_in_row) ideal = std::max(ideal, std::min(static_cast<double>(length) / 4, 16.0));
  if (kernel.may_keep_row && MayKeepRows(info) && lanes_in_row) {
    ideal = std::max(ideal, static_cast<double>(length) / (kMostKeptVectors / 2.0));
  }
  if (info.is_software || ideal < 1) ideal = 1;

  const int64_t loop_limit = info.behaviour.max_loop_iterations;
  std::vector<int> sizes;
  for (int team = 1; team <= largest && (team == 1 || team < 2 * length); team *= 2) {
    if (loop_limit == 0 || LoopIterations(kernel, length, team) <= loop_limit)
      sizes.push_back(team);
  }
  if (sizes.empty()) return {static_cast<int>(std::bit_floor<uint64_t>(largest))};
  std::stable_sort(sizes.begin(), sizes.end(), [ideal](int a, int b) {
    return std::abs(std::log(a / ideal)) < std::abs(std::log(b / ideal));
  });
  return sizes;
}

// Registers are exchanged where a whole row ends up as one float.
std::vector<Team> Teams(const TaskContext& context, const RowKernel& kernel, int64_t rows,
                        int64_t length, bool lanes_in_row) {
  const bool may_exchange = lanes_in_row && IsFloat(context.root().type.scalar) &&
                            !context.root().Is<op::Scan>() && kernel.how != op::Combine::kProduct;
  std::vector<Team> teams;
  for (const int size : TeamSizes(context, kernel, rows, length, lanes_in_row)) {
    const bool in_warps = may_exchange && size > 1 && context.info.extensions.contains(kInlinePtx);
    teams.push_back({size, in_warps ? Exchange::kWarps : Exchange::kLocalMemory});
    if (may_exchange && size >= kWarp / 2 && HasSubgroupReductions(context.info)) {
      teams.push_back({size, Exchange::kSubgroups});
    }
  }
  return teams;
}

Candidate MakeCandidate(const TaskContext& context, const RowKernel& kernel, Addressing addressing,
                        bool lanes_in_row, Team team) {
  const int64_t rows = addressing.Extent(context.input_shape(0), 0);
  const int64_t length = addressing.Extent(context.input_shape(0), 1);
  const bool in_warps = team.exchange == Exchange::kWarps;
  const bool in_subgroups = team.exchange == Exchange::kSubgroups;
  const int teams = in_subgroups ? 1 : std::max(DefaultWorkGroupSize(context.info) / team.size, 1);
  const int64_t steps = DivideRoundUp(length, team.size);
  Candidate candidate = {
      .name = absl::StrCat(kernel.name, "_", team.size, in_warps ? "_in_warps" : "",
                           in_subgroups ? "_in_subgroups" : ""),
      .source = absl::StrCat(in_warps ? sources::kPtx : "", sources::kCombine, sources::kTeam,
                             kernel.may_keep_row ? sources::kKeptRow : "", kernel.source),
      .args = kernel.args,
      .threads = team.size * teams,
      .tiles = DivideRoundUp(rows, teams),
      .loop_iterations = LoopIterations(kernel, length, team.size),
      .flops = kernel.passes * ElementCount(context.input_shape(0))};
  if (in_warps) candidate.extensions = {kInlinePtx};

  const ScalarType scalar = context.root().type.scalar;
  Arguments& args = candidate.args;
  AddCombineConstants(args, scalar, kernel.how);
  args.AddConstant("TEAM", team.size);
  args.AddConstant("TEAMS", teams);
  args.AddConstant("LEADERS", std::min(team.size, kMostLeaders));
  args.AddConstant("HAS_LEADERS", team.size > kMostLeaders);
  args.AddConstant("SHARES_ROWS", team.size > 1);
  args.AddConstant("LANES_IN_ROW", lanes_in_row);
  args.AddConstant("IN_WARPS", in_warps);
  args.AddConstant("SPANS_WARPS", team.size > kWarp);
  args.AddConstant("IN_SUBGROUPS", in_subgroups);
  args.AddConstant("IN_LOCAL_MEMORY", team.size > 1 && team.exchange == Exchange::kLocalMemory);
  if (kernel.may_keep_row) {
    const bool keeps_row = steps <= kMostKeptVectors && MayKeepRows(context.info);
    args.AddConstant("KEEPS_ROW", keeps_row);
    args.AddConstant("KEPT", keeps_row ? steps : 1);
    args.AddConstant("UNROLL_STEPS", keeps_row ? "UNROLL" : "UNROLL_4");
  }
  args.AddInt("steps", steps);
  args.AddObject("slots", BufferDescriptor::Local(scalar, candidate.threads));

  addressing.reach = {candidate.tiles * teams, steps * team.size};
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
  const int64_t rows = addressing.Extent(context.input_shape(0), 0);
  const int64_t length = addressing.Extent(context.input_shape(0), 1);
  const bool lanes_in_row =
      std::count(kernel.axes.begin(), kernel.axes.end(), addressing.lane_axis) > 0;
  std::vector<Candidate> candidates;
  for (const Team team : Teams(context, kernel, rows, length, lanes_in_row)) {
    candidates.push_back(MakeCandidate(context, kernel, addressing, lanes_in_row, team));
  }
  return candidates;
}

}  // namespace ingot
