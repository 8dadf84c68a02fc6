#include "gpu/common/kernels/matrix_vector/matrix_vector.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/kernels/matmul/tiling.h"
#include "gpu/common/kernels/matrix_vector/sources.h"
#include "gpu/common/target/occupancy.h"
#include "gpu/common/task/buffer_descriptor.h"
#include "gpu/common/task/quantized_tensor.h"
#include "gpu/common/task/weight_packing.h"

namespace ingot {
namespace {

constexpr int64_t kMostRows = 8;
constexpr int kMostLeaders = 4;
constexpr int64_t kWidestPanel = 64;
// A smaller product is all latency, and one vector of weights for each thread serves it better.
constexpr int64_t kLeastDepth = 128;
constexpr int64_t kLeastColumns = 16;

// In cycles of one compute unit.
double Cost(const VectorProblem& problem, const VectorTiling& tiling, const GpuInfo& info) {
  const auto rows = static_cast<double>(problem.rows);
  const auto steps = static_cast<double>(tiling.Steps(problem));
  const double unpacking = problem.bits <= 8 ? 2.2 : problem.bits == 16 ? 1 : 0;
  const double each_element =
      problem.on_matrix_units
          ? 0.7 * tiling.columns + (0.2 * tiling.columns + 1.5) * std::ceil(rows / 2)
          : tiling.columns * (unpacking + rows) + 1.5 * rows;
  const double instructions = steps * (problem.chunk_depth() * each_element + 6 * tiling.columns) +
                              rows * tiling.columns * 4 + 60;
  if (info.is_software) {
    return static_cast<double>(tiling.Tiles(problem)) * (tiling.threads() * instructions + 200);
  }
  const auto tiles =
      static_cast<double>(DivideRoundUp(tiling.Tiles(problem), ThreadsToFill(info) / 256));
  const double arithmetic = tiles * tiling.threads() * instructions / 128;
  // Loads fetch whole sectors, and do best on runs of a whole line.
  const double memory =
      tiles * steps * tiling.threads() * tiling.columns * (1.2 + 0.3 / tiling.threads_n);
  const double registers =
      (problem.on_matrix_units ? 10 : 7) * tiling.columns + 2 * rows * (tiling.columns + 2) + 22;
  const double resident =
      std::max(std::floor(std::min(65536 / registers, 2048.0) / tiling.threads()), 0.5);
  const double waiting =
      std::ceil(tiles / resident) * (steps * 900 + 3 * instructions + 2 * tiling.split_k);
  const double busy = std::max(arithmetic, memory) + 0.3 * std::min(arithmetic, memory);
  return std::max(busy, waiting) + 0.3 * std::min(busy, waiting);
}

// Each tile streams through a stretch of its own, which spares the address translation.
TensorLayout PanelLayout(const TaskContext& context, const VectorProblem& problem) {
  const TensorLayout plain = *WeightPacking(context, StorageKind::kBuffer, 1, 1, kLanes);
  int64_t panel = std::gcd(problem.columns, kWidestPanel);
  if (panel < kLeastColumns) panel = problem.columns;
  // Shared weights lie column after column.
  if (context.layouts[context.root().inputs[1]]->packed_axis != kNoAxis) panel = 1;
  return TensorLayout::SlicesOutermost(
      {problem.matrices, plain.shape[1], problem.columns / panel, panel}, plain.scalar, 1, 2,
      problem.run() * problem.chunk_depth());
}

void AddWeights(Arguments& args, const TaskContext& context, const VectorProblem& problem) {
  const ValueId value = context.root().inputs[1];
  const Node& node = context.graph[value];
  const TensorLayout layout = PanelLayout(context, problem);
  args.AddConstant("PANEL", layout.shape[3].value());
  args.AddConstant("RUN", problem.run());
  args.AddInt("panels", layout.shape[2]);
  args.AddInt("runs", DivideRoundUp(problem.chunks, problem.run()));
  const auto* quantized = node.As<op::Quantized>();
  args.AddConstant("BITS", problem.bits);
  args.AddConstant("QUADS", problem.chunk_depth() / kLanes);
  args.AddConstant("IS_QUANTIZED", quantized != nullptr);
  args.AddConstant("IS_INT4", problem.bits == 4);
  args.AddConstant("IS_INT8", problem.bits == 8);
  args.AddConstant("IS_HALF", problem.bits == 16);
  args.AddConstant("IS_SINGLE", problem.bits == 32);
  if (quantized == nullptr) {
    args.AddConstant("HAS_OTHER_ZEROS", false);
    args.AddObject("weights",
                   BufferDescriptor(MemorySpace::kGlobal, Access::kRead, ScalarType::kInt32, kLanes,
                                    layout.bytes() / 16, {.tensor = value, .layout = layout}));
    return;
  }

  const auto add_table = [&](const char* name, QuantizedTensor::Part part) {
    auto table = std::make_shared<QuantizedTensor>(value, *quantized, layout, part);
    args.AddObject(name, TensorDescriptor(node.type, {.axes = MatrixAxes()}, table));
    return table;
  };
  add_table("scales", QuantizedTensor::Part::kScale);
  const auto zeros = add_table("zeros", QuantizedTensor::Part::kZero);
  args.AddObject("weights", zeros->words());
  // Unpacking subtracts one whole number from every code, at no cost.
  const float first_zero = quantized->zeros.values<float>()[0];
  const bool has_one_zero = zeros->format().zeros.entry_bytes == 0 &&
                            first_zero == std::clamp(std::trunc(first_zero), 0.0f,
                                                     static_cast<float>((1 << problem.bits) - 1));
  args.AddFloat("middle", has_one_zero ? first_zero : static_cast<float>(1 << (problem.bits - 1)));
  args.AddConstant("HAS_OTHER_ZEROS", !has_one_zero);
}

}  // namespace

std::optional<VectorProblem> AsMatrixVector(const TaskContext& context) {
  if (!context.root().type.shape.is_fixed() || !context.input_shape(1).is_fixed())
    return std::nullopt;
  const TensorType type = context.root().type.value();
  const Node& weights = context.graph[context.root().inputs[1]];
  const int64_t depth = weights.type.shape[1].value();
  if (!weights.IsConstant() || !IsFloat(type.scalar) || type.shape[1] > kMostRows ||
      depth < kLeastDepth || type.shape[2] < kLeastColumns ||
      WeightStorages(context)[0] != StorageKind::kBuffer) {
    return std::nullopt;
  }
  const auto* quantized = weights.As<op::Quantized>();
  VectorProblem problem = {
      .matrices = type.shape[0], .rows = type.shape[1], .columns = type.shape[2]};
  problem.bits = quantized != nullptr
                     ? quantized->bits
                     : 8 * SizeOf(WeightPacking(context, StorageKind::kBuffer, 1, 1, 1)->scalar);
  problem.chunks = DivideRoundUp(depth, problem.chunk_depth());
  // A chunk has one scale.
  if (quantized != nullptr && quantized->block[1] < depth &&
      quantized->block[1] % problem.chunk_depth() != 0) {
    return std::nullopt;
  }

  return problem;
}

std::vector<VectorTiling> RankVectorTilings(const VectorProblem& problem, const GpuInfo& info) {
  const int64_t loop_limit = info.behaviour.max_loop_iterations;
  const int most_threads = info.is_software ? 32 : info.behaviour.largest_useful_group;
  std::vector<std::pair<double, VectorTiling>> ranked;
  for (int threads = info.is_software ? 4 : 32; threads <= most_threads; threads *= 2) {
    for (const int columns : {1, 2, 4, 8}) {
      for (int threads_n = std::max(kLanes / columns, 2); threads_n <= std::min(threads, 32);
           threads_n *= 2) {
        const VectorTiling tiling = {
            .columns = columns, .threads_n = threads_n, .split_k = threads / threads_n};
        if (problem.on_matrix_units &&
            (columns < 2 || threads_n < 8 || tiling.split_k < kMatrixUnitRun))
          continue;
        if (threads > info.limits.work_group_size || problem.rows * columns > 32 ||
            tiling.LocalFloats(problem) * 4 > info.limits.local_memory_bytes ||
            (loop_limit > 0 && tiling.LoopIterations(problem) > loop_limit)) {
          continue;
        }
        ranked.emplace_back(Cost(problem, tiling, info), tiling);
      }
    }
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<VectorTiling> tilings;
  tilings.reserve(ranked.size());
  for (const auto& [cost, tiling] : ranked) tilings.push_back(tiling);
  return tilings;
}

Candidate StartMatrixVector(const TaskContext& context, const VectorProblem& problem,
                            const VectorTiling& tiling) {
  const int64_t tiles_n = DivideRoundUp(problem.columns, tiling.tile_columns());
  const int64_t steps = tiling.Steps(problem);
  Candidate candidate = {
      .name = absl::StrCat("matrix_vector_", tiling.columns, "_by_", tiling.threads_n, "x",
                           tiling.split_k),
      .threads = tiling.threads(),
      .tiles = tiling.Tiles(problem),
      .loop_iterations = tiling.LoopIterations(problem),
      .flops = 2 * ElementCount(context.root().type.shape) * context.input_shape(0)[2]};
  Arguments& args = candidate.args;
  args.AddConstant("ROWS", problem.rows);
  args.AddConstant("COLUMNS", tiling.columns);
  args.AddConstant("THREADS_N", tiling.threads_n);
  args.AddConstant("SPLIT_K", tiling.split_k);
  args.AddConstant("UNROLL_STEPS",
                   tiling.Unrolling(problem) > 1 && !context.info.is_software ? "UNROLL_4" : "");
  args.AddConstant("OUTPUTS", problem.rows * tiling.tile_columns());
  args.AddConstant("LEADERS", std::min(tiling.split_k, kMostLeaders));
  args.AddConstant("HAS_LEADERS", tiling.split_k > kMostLeaders);
  args.AddConstant("HAS_SPARE_COLUMNS", tiles_n * tiling.tile_columns() > problem.columns);
  args.AddConstant("HAS_SPARE_CHUNKS", steps * tiling.split_k > problem.chunks);
  args.AddInt("tiles_n", tiles_n);
  args.AddInt("steps", steps);
  args.AddInt("chunks", problem.chunks);
  args.AddInt("columns", problem.columns);
  args.AddObject("scratch", BufferDescriptor(MemorySpace::kLocal, Access::kWrite,
                                             ScalarType::kFloat32, 1, tiling.LocalFloats(problem)));

  const auto axes = MatrixAxes();
  const int64_t slices = tiles_n * tiling.tile_columns() / kLanes;
  args.AddObject("dst",
                 context.Destination(
                     {.axes = axes, .lane_axis = 2, .lanes = kLanes, .reach = {0, 0, slices}}));
  AddWeights(args, context, problem);
  return candidate;
}

Addressing LeftAddressing(const VectorProblem& problem, const VectorTiling& tiling) {
  const int64_t depth = tiling.Steps(problem) * tiling.split_k * problem.chunk_depth() / kLanes;
  return {.axes = MatrixAxes(), .lane_axis = 2, .reach = {0, 0, depth}};
}

std::vector<Candidate> MatrixVectorCandidates(const TaskContext& context, int limit) {
  const std::optional<VectorProblem> problem = AsMatrixVector(context);
  if (!problem) return {};
  std::vector<Candidate> candidates;
  for (const VectorTiling& tiling : RankVectorTilings(*problem, context.info)) {
    if (candidates.size() == limit) break;
    Candidate& candidate = candidates.emplace_back(StartMatrixVector(context, *problem, tiling));
    candidate.source = absl::StrCat(sources::kMatrixVectorDots, sources::kMatrixVector);
    candidate.args.AddObject("lhs", context.Input(0, LeftAddressing(*problem, tiling)));
  }
  return candidates;
}

}  // namespace ingot
