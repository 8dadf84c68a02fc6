#ifndef INGOT_GPU_COMMON_KERNELS_MATRIX_VECTOR_MATRIX_VECTOR_H_
#define INGOT_GPU_COMMON_KERNELS_MATRIX_VECTOR_MATRIX_VECTOR_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "gpu/common/task/candidate.h"
#include "gpu/common/task/task_context.h"

// Products of a few rows with constant weights (GEMV).
namespace ingot {

// None for other products.
std::vector<Candidate> MatrixVectorCandidates(const TaskContext& context, int limit);

// Whether the product has one row, and this kernel. It computes that row once in each work-group,
// so costly work may join its read, and even a Norm.
bool StagesOneRow(const Graph& graph, ValueId product, const GpuInfo& info,
                  const compiler::Options& options);

// The Norm that has joined the left side's read, or kNoValue. No other kernel can apply it.
ValueId FusedNorm(const TaskContext& context);

// The rest is shared with vendors' kernels.

// On matrix units, a subgroup is eight columns of this many chunks.
inline constexpr int kMatrixUnitRun = 4;

struct VectorProblem {
  int64_t matrices = 1;
  int64_t rows = 1;  // At most.
  int64_t depth = 1;
  int64_t columns = 1;
  int bits = 32;
  bool on_matrix_units = false;

  // A chunk is sixteen bytes of one column.
  int chunk_depth() const { return 128 / bits; }
  int64_t chunks() const { return (depth + chunk_depth() - 1) / chunk_depth(); }
};

std::optional<VectorProblem> AsMatrixVector(const TaskContext& context);

// Best guess first. Their source still lacks what comes before matrix_vector.cl.
std::vector<Candidate> StartMatrixVectors(const TaskContext& context, const VectorProblem& problem,
                                          int limit);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_KERNELS_MATRIX_VECTOR_MATRIX_VECTOR_H_
