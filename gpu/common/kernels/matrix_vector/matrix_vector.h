#ifndef INGOT_GPU_COMMON_KERNELS_MATRIX_VECTOR_MATRIX_VECTOR_H_
#define INGOT_GPU_COMMON_KERNELS_MATRIX_VECTOR_MATRIX_VECTOR_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "gpu/common/base/arithmetic.h"
#include "gpu/common/task/candidate.h"
#include "gpu/common/task/task_context.h"

// Products of a few rows with constant weights (GEMV).
namespace ingot {

// None for other products.
std::vector<Candidate> MatrixVectorCandidates(const TaskContext& context, int limit);

// The rest is shared with vendors' kernels.

inline constexpr int kChunkBits = 128;

// On matrix units, a subgroup is eight columns of this many chunks.
inline constexpr int kMatrixUnitRun = 4;

struct VectorProblem {
  int64_t matrices = 1;
  int64_t rows = 1;
  int64_t chunks = 1;  // In a column.
  int64_t columns = 1;
  int bits = 32;
  bool on_matrix_units = false;

  int chunk_depth() const { return kChunkBits / bits; }
  int run() const { return on_matrix_units ? kMatrixUnitRun : 1; }
};

struct VectorTiling {
  int columns = 1;  // For each thread.
  int threads_n = 1;
  int split_k = 1;

  int threads() const { return threads_n * split_k; }
  int tile_columns() const { return columns * threads_n; }
  int64_t Tiles(const VectorProblem& problem) const {
    return problem.matrices * DivideRoundUp(problem.columns, tile_columns());
  }
  int64_t Steps(const VectorProblem& problem) const {
    return DivideRoundUp(problem.chunks, split_k);
  }
  // Unrolling puts more loads in flight, if there are registers and code to spare.
  int Unrolling(const VectorProblem& problem) const {
    return problem.rows * columns * problem.chunk_depth() <= 32 ? 4 : 1;
  }
  int64_t LocalFloats(const VectorProblem& problem) const {
    return threads() * problem.rows * columns;
  }
  // Counts the short inner loops too, in case the driver does not unroll them.
  int64_t LoopIterations(const VectorProblem& problem) const {
    const int64_t block = (problem.rows + 1) * (columns + 1);
    return (Steps(problem) * (problem.chunk_depth() / kLanes + 3) + 2 * split_k) * block;
  }
};

std::optional<VectorProblem> AsMatrixVector(const TaskContext& context);
std::vector<VectorTiling> RankVectorTilings(const VectorProblem& problem, const GpuInfo& info);

// All of a candidate but its source and its left side, which is read by LeftAddressing.
Candidate StartMatrixVector(const TaskContext& context, const VectorProblem& problem,
                            const VectorTiling& tiling);
Addressing LeftAddressing(const VectorProblem& problem, const VectorTiling& tiling);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_KERNELS_MATRIX_VECTOR_MATRIX_VECTOR_H_
