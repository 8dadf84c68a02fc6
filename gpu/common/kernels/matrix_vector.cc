// Products of a few rows with constant weights: see matrix_vector.cl.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/kernels/candidate.h"
#include "gpu/common/kernels/families.h"
#include "gpu/common/kernels/matmul.h"
#include "gpu/common/kernels/matmul_tiling.h"
#include "gpu/common/kernels/quantized_tensor.h"
#include "gpu/common/kernels/sources.h"
#include "gpu/common/task/buffer_descriptor.h"
#include "gpu/common/task/work_group.h"

namespace ingot {
namespace {

constexpr int64_t kMostRows = 8;
constexpr int kPacketBits = 128;
constexpr int kMostLeaders = 4;
constexpr int64_t kWidestPanel = 64;
// On tensor cores, a warp is eight columns of this many packets.
constexpr int kTensorCoreRun = 4;
// A smaller product is all latency, and one vector of weights for each thread serves it better.
constexpr int64_t kLeastDepth = 128;
constexpr int64_t kLeastColumns = 16;

struct Problem {
  int64_t matrices = 1;
  int64_t rows = 1;
  int64_t packets = 1;  // In a column.
  int64_t columns = 1;
  int bits = 32;
  bool on_tensor_cores = false;

  int packet_depth() const { return kPacketBits / bits; }
  int run() const { return on_tensor_cores ? kTensorCoreRun : 1; }
};

struct Division {
  int columns = 1;  // For each thread.
  int threads_n = 1;
  int split = 1;

  int threads() const { return threads_n * split; }
  int tile_columns() const { return columns * threads_n; }
  int64_t Tiles(const Problem& problem) const {
    return problem.matrices * DivideRoundUp(problem.columns, tile_columns());
  }
  int64_t Steps(const Problem& problem) const { return DivideRoundUp(problem.packets, split); }
  // Unrolling puts more loads in flight, if there are registers and code to spare.
  int Unrolling(const Problem& problem) const {
    return problem.rows * columns * problem.packet_depth() <= 32 ? 4 : 1;
  }
  int64_t LocalFloats(const Problem& problem) const { return threads() * problem.rows * columns; }
  // Counts the short inner loops too, in case the driver does not unroll them.
  int64_t LoopIterations(const Problem& problem) const {
    const int64_t block = (problem.rows + 1) * (columns + 1);
    return (Steps(problem) * (problem.packet_depth() / kLanes + 3) + 2 * split) * block;
  }
};

// In cycles of one compute unit.
double Cost(const Problem& problem, const Division& division, const GpuInfo& info) {
  const auto rows = static_cast<double>(problem.rows);
  const auto steps = static_cast<double>(division.Steps(problem));
  const double unpacking = problem.bits <= 8 ? 2.2 : problem.bits == 16 ? 1 : 0;
  const double each_element =
      problem.on_tensor_cores
          ? 0.7 * division.columns + (0.2 * division.columns + 1.5) * std::ceil(rows / 2)
          : division.columns * (unpacking + rows) + 1.5 * rows;
  const double instructions =
      steps * (problem.packet_depth() * each_element + 6 * division.columns) +
      rows * division.columns * 4 + 60;
  if (info.is_software) {
    return static_cast<double>(division.Tiles(problem)) * (division.threads() * instructions + 200);
  }
  const auto tiles =
      static_cast<double>(DivideRoundUp(division.Tiles(problem), ThreadsToFill(info) / 256));
  const double arithmetic = tiles * division.threads() * instructions / 128;
  // Loads fetch whole sectors, and do best on runs of a whole line.
  const double memory =
      tiles * steps * division.threads() * division.columns * (1.2 + 0.3 / division.threads_n);
  const double registers = (problem.on_tensor_cores ? 10 : 7) * division.columns +
                           2 * rows * (division.columns + 2) + 22;
  const double resident =
      std::max(std::floor(std::min(65536 / registers, 2048.0) / division.threads()), 0.5);
  const double waiting =
      std::ceil(tiles / resident) * (steps * 900 + 3 * instructions + 2 * division.split);
  const double busy = std::max(arithmetic, memory) + 0.3 * std::min(arithmetic, memory);
  return std::max(busy, waiting) + 0.3 * std::min(busy, waiting);
}

std::vector<Division> RankDivisions(const Problem& problem, const GpuInfo& info) {
  const int64_t loop_limit = info.behaviour.max_loop_iterations;
  const int most_threads = info.vendor == GpuVendor::kNvidia ? 1024 : info.is_software ? 32 : 256;
  std::vector<std::pair<double, Division>> ranked;
  for (int threads = info.is_software ? 4 : 32; threads <= most_threads; threads *= 2) {
    for (const int columns : {1, 2, 4, 8}) {
      for (int threads_n = std::max(kLanes / columns, 2); threads_n <= std::min(threads, 32);
           threads_n *= 2) {
        const Division division = {columns, threads_n, threads / threads_n};
        if (problem.on_tensor_cores &&
            (columns < 2 || threads_n < 8 || division.split < kTensorCoreRun))
          continue;
        if (threads > info.limits.work_group_size || problem.rows * columns > 32 ||
            division.LocalFloats(problem) * 4 > info.limits.local_memory_bytes ||
            (loop_limit > 0 && division.LoopIterations(problem) > loop_limit)) {
          continue;
        }
        ranked.emplace_back(Cost(problem, division, info), division);
      }
    }
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<Division> divisions;
  divisions.reserve(ranked.size());
  for (const auto& [cost, division] : ranked) divisions.push_back(division);
  return divisions;
}

// Each tile streams through a stretch of its own, which spares the address translation.
TensorLayout PanelLayout(const TaskContext& context, const Problem& problem) {
  const TensorLayout plain = *WeightPacking(context, StorageKind::kBuffer, 1, 1, kLanes);
  int64_t panel = std::gcd(problem.columns, kWidestPanel);
  if (panel < kLeastColumns) panel = problem.columns;
  return TensorLayout::SlicesOutermost(
      {problem.matrices, plain.shape[1], problem.columns / panel, panel}, plain.scalar, 1, 2,
      problem.run() * problem.packet_depth());
}

void AddWeights(Arguments& args, const TaskContext& context, const Problem& problem) {
  const ValueId value = context.root().inputs[1];
  const Node& node = context.graph[value];
  const TensorLayout layout = PanelLayout(context, problem);
  args.AddConstant("PANEL", layout.shape[3]);
  args.AddConstant("RUN", problem.run());
  args.AddInt("panels", layout.shape[2]);
  args.AddInt("runs", DivideRoundUp(problem.packets, problem.run()));
  const auto* quantized = node.As<op::Quantized>();
  args.AddConstant("BITS", problem.bits);
  args.AddConstant("QUADS", problem.packet_depth() / kLanes);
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

Candidate MakeCandidate(const TaskContext& context, const Problem& problem,
                        const Division& division) {
  const int64_t tiles_n = DivideRoundUp(problem.columns, division.tile_columns());
  const int64_t steps = division.Steps(problem);
  Candidate candidate = {
      .name = absl::StrCat("matrix_vector_", division.columns, "_by_", division.threads_n, "x",
                           division.split, problem.on_tensor_cores ? "_tensor_core" : ""),
      .source = problem.on_tensor_cores
                    ? absl::StrCat(sources::kPtx, sources::kMatrixVectorTensorCore,
                                   sources::kMatrixVector)
                    : absl::StrCat(sources::kMatrixVectorDots, sources::kMatrixVector),
      .threads = division.threads(),
      .tiles = division.Tiles(problem),
      .loop_iterations = division.LoopIterations(problem),
      .flops = 2 * ElementCount(context.root().type.shape) * context.input_shape(0)[2]};
  Arguments& args = candidate.args;
  args.AddConstant("ROWS", problem.rows);
  args.AddConstant("COLUMNS", division.columns);
  args.AddConstant("THREADS_N", division.threads_n);
  args.AddConstant("SPLIT", division.split);
  args.AddConstant("UNROLL_STEPS",
                   division.Unrolling(problem) > 1 && !context.info.is_software ? "UNROLL_4" : "");
  args.AddConstant("OUTPUTS", problem.rows * division.tile_columns());
  args.AddConstant("LEADERS", std::min(division.split, kMostLeaders));
  args.AddConstant("HAS_LEADERS", division.split > kMostLeaders);
  args.AddConstant("HAS_SPARE_COLUMNS", tiles_n * division.tile_columns() > problem.columns);
  args.AddConstant("HAS_SPARE_PACKETS", steps * division.split > problem.packets);
  args.AddInt("tiles_n", tiles_n);
  args.AddInt("steps", steps);
  args.AddInt("packets", problem.packets);
  args.AddInt("columns", problem.columns);
  args.AddObject("scratch",
                 BufferDescriptor(MemorySpace::kLocal, Access::kWrite, ScalarType::kFloat32, 1,
                                  division.LocalFloats(problem)));

  const auto axes = MatrixAxes();
  const int64_t depth = steps * division.split * problem.packet_depth() / kLanes;
  const int64_t slices = tiles_n * division.tile_columns() / kLanes;
  const Addressing left = {axes, 2, kLanes, {0, 0, depth}};
  if (problem.on_tensor_cores) {
    candidate.on_tensor_cores = true;
    candidate.extensions = {kInlinePtx};
    AddOctets(args, context, "lhs", "LEFT_IS_HALF", context.root().inputs[0], left);
  } else {
    args.AddObject("lhs", context.Input(0, left));
  }
  args.AddObject("dst", context.Destination({axes, 2, kLanes, {0, 0, slices}}));
  AddWeights(args, context, problem);
  return candidate;
}

}  // namespace

std::vector<Candidate> MatrixVectorCandidates(const TaskContext& context, int limit) {
  const TensorType& type = context.root().type;
  const Node& weights = context.graph[context.root().inputs[1]];
  const int64_t depth = weights.type.shape[1];
  if (!weights.IsConstant() || !IsFloat(type.scalar) || type.shape[1] > kMostRows ||
      depth < kLeastDepth || type.shape[2] < kLeastColumns ||
      WeightStorages(context)[0] != StorageKind::kBuffer) {
    return {};
  }
  const auto* quantized = weights.As<op::Quantized>();
  Problem problem = {.matrices = type.shape[0], .rows = type.shape[1], .columns = type.shape[2]};
  problem.bits = quantized != nullptr
                     ? quantized->bits
                     : 8 * SizeOf(WeightPacking(context, StorageKind::kBuffer, 1, 1, 1)->scalar);
  problem.packets = DivideRoundUp(depth, problem.packet_depth());
  // A packet has one scale.
  if (quantized != nullptr && quantized->block[1] < depth &&
      quantized->block[1] % problem.packet_depth() != 0) {
    return {};
  }

  const auto best = [&](const Problem& variant) {
    std::vector<Candidate> candidates;
    for (const Division& division : RankDivisions(variant, context.info)) {
      if (candidates.size() == limit) break;
      candidates.push_back(MakeCandidate(context, variant, division));
    }
    return candidates;
  };
  // Four bits are so few that a large GPU's arithmetic would not keep up with its memory.
  Problem on_tensor_cores = problem;
  on_tensor_cores.on_tensor_cores = true;
  const bool suits_tensor_cores =
      problem.bits == 4 && context.info.extensions.contains(kInlinePtx) &&
      !context.is_wide[context.root().inputs[0]] && PadsLittle(problem.packets, kTensorCoreRun);
  return suits_tensor_cores ? Interleaved(best(on_tensor_cores), best(problem), 3) : best(problem);
}

}  // namespace ingot
