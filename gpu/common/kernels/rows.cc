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
#include "gpu/common/task/work_group.h"

namespace ingot {
namespace {

constexpr int kMostLeaders = 16;
constexpr int kLargestTeam = 512;

// What sets one row kernel apart from the others.
struct RowKernel {
  const char* name;
  const char* source;
  std::vector<int> axes;  // Along the row.
  op::Combine how = op::Combine::kSum;
  int64_t passes = 1;  // Over the row.
  bool writes_one_value = false;
  Arguments args;
};

RowKernel Describe(const TaskContext& context) {
  const Node& root = context.root();
  if (const auto* reduce = root.As<op::Reduce>()) {
    return {"reduce", sources::kReduce, reduce->axes, reduce->combine, 1, true};
  }
  if (const auto* scan = root.As<op::Scan>()) {
    return {"scan", sources::kScan, {scan->axis}, scan->combine, 2};
  }
  if (const auto* softmax = root.As<op::Softmax>()) {
    RowKernel kernel = {"softmax", sources::kSoftmax, {softmax->axis}, op::Combine::kMax, 3};
    kernel.args.AddConstant("LOGARITHM", softmax->logarithm);
    return kernel;
  }
  if (const auto* norm = root.As<op::Norm>()) {
    RowKernel kernel = {"norm", sources::kNorm, norm->axes, op::Combine::kSum, 3};
    kernel.args.AddConstant("CENTERED", norm->centered);
    kernel.args.AddFloat("epsilon", norm->epsilon);
    kernel.args.AddInt("count", Addressing{.axes = {norm->axes}}.Extent(root.type.shape, 0));
    return kernel;
  }
  const op::TopK& top = *root.As<op::TopK>();
  RowKernel kernel = {"top_k", sources::kTopK, {top.axis}, op::Combine::kSum, top.count};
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

}  // namespace

std::vector<Candidate> RowCandidates(const TaskContext& context) {
  const RowKernel kernel = Describe(context);
  Addressing addressing = RowAddressing(context, kernel);
  const int64_t rows = addressing.Extent(context.input_shape(0), 0);
  const int64_t length = addressing.Extent(context.input_shape(0), 1);
  const bool lanes_in_row =
      std::count(kernel.axes.begin(), kernel.axes.end(), addressing.lane_axis) > 0;
  const ScalarType scalar = context.root().type.scalar;

  std::vector<Candidate> candidates;
  for (const int team : TeamSizes(context, kernel, rows, length, lanes_in_row)) {
    const int teams = std::max(DefaultWorkGroupSize(context.info) / team, 1);
    const int64_t steps = DivideRoundUp(length, team);
    Candidate candidate = {.name = absl::StrCat(kernel.name, "_", team),
                           .source = absl::StrCat(sources::kCombine, sources::kTeam, kernel.source),
                           .args = kernel.args,
                           .threads = team * teams,
                           .tiles = DivideRoundUp(rows, teams),
                           .loop_iterations = LoopIterations(kernel, length, team),
                           .flops = kernel.passes * ElementCount(context.input_shape(0))};
    Arguments& args = candidate.args;
    AddCombineConstants(args, scalar, kernel.how);
    args.AddConstant("TEAM", team);
    args.AddConstant("TEAMS", teams);
    args.AddConstant("LEADERS", std::min(team, kMostLeaders));
    args.AddConstant("HAS_LEADERS", team > kMostLeaders);
    args.AddConstant("SHARES_ROWS", team > 1);
    args.AddConstant("LANES_IN_ROW", lanes_in_row);
    args.AddInt("steps", steps);
    args.AddObject("slots", BufferDescriptor::Local(scalar, candidate.threads));

    addressing.reach = {candidate.tiles * teams, steps * team};
    args.AddObject("src", context.Input(0, addressing));
    Addressing written = addressing;
    if (kernel.writes_one_value) written.axes.pop_back();
    if (context.root().Is<op::TopK>()) written.reach.pop_back();
    args.AddObject("dst", context.Destination(std::move(written)));
    candidates.push_back(std::move(candidate));
  }
  return candidates;
}

}  // namespace ingot
