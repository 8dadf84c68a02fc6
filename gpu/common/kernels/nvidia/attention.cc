#include "gpu/common/kernels/nvidia/attention.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/kernels/attention/attention.h"
#include "gpu/common/kernels/matmul/sources.h"
#include "gpu/common/kernels/nvidia/sources.h"
#include "gpu/common/kernels/nvidia/tensor_core.h"
#include "gpu/common/target/occupancy.h"
#include "gpu/common/task/buffer_descriptor.h"

namespace ingot::nvidia {
namespace {

// Queries and sums stay in registers.
constexpr int64_t kDeepestHead = 128;
constexpr int64_t kLineLength = 64;

// The lines of 64 halves that this many queries, keys or values take in local memory.
int64_t Lines(int64_t count, int64_t depth) { return count * DivideRoundUp(depth, kLineLength); }

int64_t StagedLines(const AttentionSize& size, const Tiling& tiling) {
  const int keys = kLanes * tiling.tile_slices();
  return Lines(tiling.tile_rows(), size.depth) +
         tiling.stages * (Lines(keys, size.depth) + Lines(keys, size.value_depth));
}

std::vector<Tiling> TensorCoreTilings(const AttentionSize& size, const GpuInfo& info) {
  struct Choice {
    int rows, slices, warps;
  };
  std::vector<Choice> choices = {{.rows = 2, .slices = 2, .warps = 4},
                                 {.rows = 2, .slices = 2, .warps = 7},
                                 {.rows = 2, .slices = 2, .warps = 2},
                                 {.rows = 2, .slices = 4, .warps = 4}};
  // More rows for each warp share its keys, if that leaves enough warps and registers.
  if (size.value_depth <= kLineLength) {
    const bool is_large = size.typical_queries >= ThreadsToFill(info);
    choices.insert(is_large ? choices.begin() : choices.end(),
                   {{.rows = 4, .slices = 2, .warps = 4},
                    {.rows = 4, .slices = 2, .warps = 7},
                    {.rows = 4, .slices = 2, .warps = 2}});
  }
  std::vector<Tiling> tilings;
  for (const auto [rows, slices, warps] : choices) {
    Tiling tiling = {.rows = rows,
                     .slices = slices,
                     .threads_m = 8 * warps,
                     .threads_n = 4,
                     .stages = 4,
                     .arithmetic = Arithmetic::kMatrixUnits};
    while (StagedLines(size, tiling) * 2 * kLineLength > info.limits.local_memory_bytes - 256)
      --tiling.stages;
    if (tiling.stages > 1) tilings.push_back(tiling);
  }
  return tilings;
}

Candidate OnTensorCores(const TaskContext& context, const AttentionSize& size,
                        const Tiling& tiling) {
  const int64_t keys_in_step = int64_t{kLanes} * tiling.tile_slices();
  const int64_t slices = RoundUp(size.value_depth, kLineLength) / kLanes;
  Candidate candidate = StartAttention(context, size, tiling, keys_in_step, slices);
  candidate.source =
      absl::StrCat(sources::kPtx, sources::kTensorCoreThreads, sources::kMatmulTile,
                   sources::kTensorCore, sources::kTensorCoreStage, sources::kTensorCoreAttention);
  candidate.name = "tensor_core_" + candidate.name;
  candidate.needs = {Ability::kMatrixUnits, Ability::kSubgroupShuffles};
  Arguments& args = candidate.args;
  args.AddConstant("TILE_ROWS", tiling.tile_rows());
  args.AddConstant("STAGES", tiling.stages);
  args.AddConstant("DEPTH_BLOCKS", Lines(1, size.depth));
  args.AddConstant("DEPTH_STEPS", DivideRoundUp(size.depth, 16));
  args.AddConstant("VALUE_BLOCKS", Lines(1, size.value_depth));
  args.AddConstant("VALUE_STEPS", DivideRoundUp(size.value_depth, 16));
  args.AddObject("scratch",
                 BufferDescriptor::Local(ScalarType::kFloat32, 8 * StagedLines(size, tiling)));
  args.AddInt("last_column", size.keys - 1);

  const std::vector<ValueId>& sides = context.graph[context.task.scores].inputs;
  const Sizes head = {0, 0, RoundUp(size.depth, kLineLength) / kLanes};
  AddChunks(args, context, "lhs", "LEFT_IS_HALF", sides[0],
            {.axes = MatrixAxes(), .lane_axis = 2, .lanes = kLanes, .reach = head});
  AddChunks(args, context, "rhs", "RIGHT_IS_HALF", sides[1],
            {.axes = {{0}, {2}, {1}}, .lane_axis = 1, .lanes = kLanes, .reach = head});
  AddChunks(args, context, "values", "VALUES_ARE_HALF", context.root().inputs[1],
            {.axes = MatrixAxes(),
             .lane_axis = 2,
             .lanes = kLanes,
             .reach = {0, RoundUp(size.keys, keys_in_step), slices}});
  return candidate;
}

}  // namespace

bool SuitsAttention(const Graph& graph, const Task& task, const Widths& widths,
                    const GpuInfo& info) {
  const AttentionSize size(graph, task);
  return HasTensorCores(info) && MayRoundOperand(graph, widths, task.scores, 0) &&
         MayRoundOperand(graph, widths, task.scores, 1) &&
         MayRoundOperand(graph, widths, task.root, 0) &&
         MayRoundOperand(graph, widths, task.root, 1) &&
         std::max(size.depth, size.value_depth) <= kDeepestHead;
}

std::vector<Candidate> AttentionCandidates(const TaskContext& context) {
  if (!SuitsAttention(context.graph, context.task, context.widths, context.info)) return {};
  const AttentionSize size(context.graph, context.task);
  std::vector<Candidate> candidates;
  for (const Tiling& tiling : TensorCoreTilings(size, context.info)) {
    candidates.push_back(OnTensorCores(context, size, tiling));
  }
  return candidates;
}

}  // namespace ingot::nvidia
