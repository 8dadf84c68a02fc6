#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/kernels/candidate.h"
#include "gpu/common/kernels/families.h"
#include "gpu/common/kernels/matmul.h"
#include "gpu/common/kernels/matmul_tiling.h"
#include "gpu/common/kernels/sources.h"

namespace ingot {
namespace {

// Queries and sums stay in registers.
constexpr int64_t kDeepestHead = 128;

constexpr int kKeysInStep = 32;
constexpr int kValuesInBlock = 64;

Candidate MakeCandidate(const TaskContext& context, int rows, int warps) {
  const Node& scores = context.graph[context.task.scores];
  const Shape& result = context.root().type.shape;
  const int64_t keys = scores.type.shape[2];
  const int64_t depth = context.graph[scores.inputs[0]].type.shape[2];
  const Tiling tiling = {rows, 2, 8 * warps, 4, 1, 0, true};
  const int64_t tiles_m = DivideRoundUp(result[1], tiling.tile_rows());
  const int64_t steps = DivideRoundUp(keys, kKeysInStep);
  const int64_t sheets = DivideRoundUp(depth, kTensorCoreDepth * kLanes);
  const int64_t blocks = DivideRoundUp(result[2], kValuesInBlock);

  Candidate candidate = {.name = absl::StrCat("attention_", rows, "_by_", tiling.threads_m),
                         .source = absl::StrCat(sources::kPtx, sources::kMatmulTile,
                                                sources::kTensorCore, sources::kAttention),
                         .threads = tiling.threads(),
                         .tiles = result[0] * tiles_m,
                         .flops = 2 * ElementCount(scores.type.shape) * (depth + result[2]),
                         .extensions = {kInlinePtx}};
  Arguments& args = candidate.args;
  AddTiling(args, tiling);
  args.AddConstant("DEPTH_SHEETS", sheets);
  args.AddConstant("VALUE_BLOCKS", blocks);
  args.AddInt("tiles_m", tiles_m);
  args.AddInt("tiles_n", 1);
  args.AddInt("steps", steps);
  args.AddInt("last_row", result[1] - 1);
  args.AddInt("last_column", keys - 1);

  const std::vector<std::vector<int>> axes = {{0}, {1}, {2}};
  const Shape head = {0, 0, sheets * kTensorCoreDepth};
  const int64_t slices = blocks * kValuesInBlock / kLanes;
  AddOctets(args, context, "lhs", "LEFT_IS_HALF", scores.inputs[0], {axes, 2, kLanes, head});
  AddOctets(args, context, "rhs", "RIGHT_IS_HALF", scores.inputs[1],
            {{{0}, {2}, {1}}, 1, kLanes, head});
  AddOctets(args, context, "values", "VALUES_ARE_HALF", context.root().inputs[1],
            {axes, 2, kLanes, {0, steps * kKeysInStep, slices}});
  args.AddObject("scores", context.Input(0, {axes,
                                             2,
                                             kLanes,
                                             {0, 0, steps * kKeysInStep / kLanes},
                                             -std::numeric_limits<double>::infinity()}));
  args.AddObject("dst",
                 context.Destination({axes, 2, kLanes, {0, tiles_m * tiling.tile_rows(), slices}}));
  return candidate;
}

}  // namespace

bool HasAttentionKernel(const GpuInfo& info, const compiler::Options& options, int64_t query_depth,
                        int64_t value_depth) {
  return options.allow_precision_loss && info.extensions.contains(kInlinePtx) &&
         std::max(query_depth, value_depth) <= kDeepestHead;
}

std::vector<Candidate> AttentionCandidates(const TaskContext& context) {
  const Shape& result = context.root().type.shape;
  // More rows for each warp share its keys, if that leaves enough warps and registers.
  const bool is_large =
      result[0] * result[1] >= 256 * context.info.compute_units && result[2] <= kValuesInBlock;
  std::vector<Candidate> candidates;
  for (const int rows : {is_large ? 4 : 2, is_large ? 2 : 4}) {
    for (const int warps : {2, 1, 4}) candidates.push_back(MakeCandidate(context, rows, warps));
  }
  return candidates;
}

}  // namespace ingot
