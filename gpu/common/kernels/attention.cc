#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/kernels/candidate.h"
#include "gpu/common/kernels/families.h"
#include "gpu/common/kernels/matmul.h"
#include "gpu/common/kernels/matmul_tiling.h"
#include "gpu/common/kernels/sources.h"
#include "gpu/common/task/buffer_descriptor.h"
#include "gpu/common/task/work_group.h"

namespace ingot {
namespace {

// On tensor cores, queries and sums stay in registers.
constexpr int64_t kDeepestHead = 128;
constexpr int64_t kLineLength = 64;

constexpr int kMostSlices = 4;  // Of the result, for each portable thread.
constexpr int64_t kFewestQueries = 12;

struct AttentionSize {
  explicit AttentionSize(const Graph& graph, const Task& task)
      : matrices(graph[task.root].type.shape[0]),
        queries(graph[task.root].type.shape[1]),
        keys(graph[task.scores].type.shape[2]),
        depth(graph[graph[task.scores].inputs[0]].type.shape[2]),
        value_depth(graph[task.root].type.shape[2]) {}

  int64_t depth_slices() const { return DivideRoundUp(depth, kLanes); }

  int64_t matrices, queries, keys, depth, value_depth;
};

bool SuitsTensorCores(const Graph& graph, const Task& task, const std::vector<bool>& is_wide,
                      const GpuInfo& info) {
  const AttentionSize size(graph, task);
  const std::vector<ValueId>& sides = graph[task.scores].inputs;
  return info.extensions.contains(kInlinePtx) && !is_wide[sides[0]] && !is_wide[sides[1]] &&
         !is_wide[graph[task.root].inputs[1]] &&
         std::max(size.depth, size.value_depth) <= kDeepestHead;
}

// The portable kernel's local buffers, and how many vectors each has.
std::vector<std::pair<const char*, int64_t>> LocalBuffers(const AttentionSize& size,
                                                          const Tiling& tiling) {
  const int64_t keys = int64_t{kLanes} * tiling.threads_n;
  return {{"queries", tiling.tile_rows() * (size.depth_slices() + 1)},
          {"keys", keys * size.depth_slices()},
          {"staged_values", keys * tiling.tile_slices()},
          {"weights", tiling.threads_m * (keys + 1)},
          {"maxima", tiling.threads()}};
}

int64_t LoopIterations(const AttentionSize& size, const Tiling& tiling) {
  return DivideRoundUp(size.keys, int64_t{kLanes} * tiling.threads_n) *
             (size.depth_slices() * 24 + int64_t{tiling.threads_n} * (9 + 5 * tiling.slices) + 48) +
         2 * size.depth + 64;
}

// Empty where separate launches are better, or all that is possible.
std::vector<Tiling> PortableTilings(const AttentionSize& size, const GpuInfo& info) {
  const int64_t all_queries = size.matrices * size.queries;
  if (size.queries < kFewestQueries || 8 * all_queries < ThreadsToFill(info) ||
      size.depth > 4 * kDeepestHead) {
    return {};
  }
  std::vector<Tiling> tilings;
  const int64_t loop_limit = info.behaviour.max_loop_iterations;
  for (const auto& [threads_m, threads_n] :
       {std::pair{16, 8}, {8, 8}, {8, 16}, {4, 8}, {16, 4}, {8, 4}, {4, 4}}) {
    const int64_t slices = DivideRoundUp(size.value_depth, int64_t{kLanes} * threads_n);
    const Tiling tiling = {kLanes, static_cast<int>(slices), threads_m, threads_n};
    int64_t vectors = 0;
    for (const auto& buffer : LocalBuffers(size, tiling)) vectors += buffer.second;
    if (slices <= kMostSlices && tiling.threads() <= info.limits.work_group_size &&
        vectors * sizeof(float[kLanes]) <= info.limits.local_memory_bytes &&
        (loop_limit == 0 || LoopIterations(size, tiling) <= loop_limit)) {
      tilings.push_back(tiling);
    }
  }
  return tilings;
}

// What both kernels take. They work through `keys_in_step` keys at a time, and make `slices`.
Candidate Start(const TaskContext& context, const AttentionSize& size, const Tiling& tiling,
                int64_t keys_in_step, int64_t slices) {
  const int64_t tiles_m = DivideRoundUp(size.queries, tiling.tile_rows());
  const int64_t steps = DivideRoundUp(size.keys, keys_in_step);
  Candidate candidate = {
      .name =
          absl::StrCat(tiling.on_tensor_cores() ? "tensor_core_" : "", "attention_", tiling.rows,
                       "x", tiling.slices, "_by_", tiling.threads_m, "x", tiling.threads_n),
      .threads = tiling.threads(),
      .tiles = size.matrices * tiles_m,
      .flops = 2 * size.matrices * size.queries * size.keys * (size.depth + size.value_depth)};
  Arguments& args = candidate.args;
  AddTiling(args, tiling);
  args.AddInt("tiles_m", tiles_m);
  args.AddInt("tiles_n", 1);
  args.AddInt("steps", steps);
  args.AddInt("last_row", size.queries - 1);
  const double masked = -std::numeric_limits<double>::infinity();
  args.AddObject(
      "scores",
      context.Input(0, {MatrixAxes(), 2, kLanes, {0, 0, steps * keys_in_step / kLanes}, masked}));
  args.AddObject("dst", context.Destination(
                            {MatrixAxes(), 2, kLanes, {0, tiles_m * tiling.tile_rows(), slices}}));
  return candidate;
}

Candidate Portable(const TaskContext& context, const AttentionSize& size, const Tiling& tiling) {
  const int64_t keys_in_step = int64_t{kLanes} * tiling.threads_n;
  Candidate candidate = Start(context, size, tiling, keys_in_step, tiling.tile_slices());
  candidate.source =
      absl::StrCat(sources::kMatmulTile, sources::kMatmulSquare, sources::kAttention);
  candidate.loop_iterations = LoopIterations(size, tiling);
  Arguments& args = candidate.args;
  args.SetElementType(ScalarType::kFloat32);
  args.AddConstant("DEPTH", size.depth_slices());
  args.AddInt("last_slice", DivideRoundUp(size.keys, kLanes) - 1);
  for (const auto& [name, vectors] : LocalBuffers(size, tiling)) {
    args.AddObject(name, BufferDescriptor::Local(ScalarType::kFloat32, vectors));
  }

  const std::vector<ValueId>& sides = context.graph[context.task.scores].inputs;
  args.AddObject("lhs", context.Source(sides[0], {MatrixAxes(), 2}));
  AddSquares(args, context, sides[1], size.depth_slices());
  args.AddObject(
      "values",
      context.Input(
          1,
          {MatrixAxes(), 2, kLanes, {0, RoundUp(size.keys, keys_in_step), tiling.tile_slices()}}));
  return candidate;
}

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
  std::vector<Choice> choices = {{2, 2, 4}, {2, 2, 7}, {2, 2, 2}, {2, 4, 4}};
  // More rows for each warp share its keys, if that leaves enough warps and registers.
  if (size.value_depth <= kLineLength) {
    const bool is_large = size.matrices * size.queries >= ThreadsToFill(info);
    choices.insert(is_large ? choices.begin() : choices.end(), {{4, 2, 4}, {4, 2, 7}, {4, 2, 2}});
  }
  std::vector<Tiling> tilings;
  for (const auto [rows, slices, warps] : choices) {
    Tiling tiling = {.rows = rows,
                     .slices = slices,
                     .threads_m = 8 * warps,
                     .threads_n = 4,
                     .stages = 4,
                     .arithmetic = Arithmetic::kWarps};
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
  Candidate candidate = Start(context, size, tiling, keys_in_step, slices);
  candidate.source = absl::StrCat(sources::kPtx, sources::kMatmulTile, sources::kTensorCore,
                                  sources::kTensorCoreStage, sources::kTensorCoreAttention);
  candidate.on_tensor_cores = true;
  candidate.extensions = {kInlinePtx};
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
  const Shape head = {0, 0, RoundUp(size.depth, kLineLength) / kLanes};
  AddOctets(args, context, "lhs", "LEFT_IS_HALF", sides[0], {MatrixAxes(), 2, kLanes, head});
  AddOctets(args, context, "rhs", "RIGHT_IS_HALF", sides[1], {{{0}, {2}, {1}}, 1, kLanes, head});
  AddOctets(args, context, "values", "VALUES_ARE_HALF", context.root().inputs[1],
            {MatrixAxes(), 2, kLanes, {0, RoundUp(size.keys, keys_in_step), slices}});
  return candidate;
}

}  // namespace

bool HasAttentionKernel(const Graph& graph, const Task& task, const std::vector<bool>& is_wide,
                        const GpuInfo& info) {
  return SuitsTensorCores(graph, task, is_wide, info) ||
         !PortableTilings(AttentionSize(graph, task), info).empty();
}

std::vector<Candidate> AttentionCandidates(const TaskContext& context) {
  const AttentionSize size(context.graph, context.task);
  std::vector<Candidate> candidates;
  if (!SuitsTensorCores(context.graph, context.task, context.is_wide, context.info)) {
    for (const Tiling& tiling : PortableTilings(size, context.info)) {
      candidates.push_back(Portable(context, size, tiling));
    }
    return candidates;
  }
  for (const Tiling& tiling : TensorCoreTilings(size, context.info)) {
    candidates.push_back(OnTensorCores(context, size, tiling));
  }
  return candidates;
}

}  // namespace ingot
