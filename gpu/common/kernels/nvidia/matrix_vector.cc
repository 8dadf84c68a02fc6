#include "gpu/common/kernels/nvidia/matrix_vector.h"

#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/kernels/matmul/tiling.h"
#include "gpu/common/kernels/matrix_vector/matrix_vector.h"
#include "gpu/common/kernels/matrix_vector/sources.h"
#include "gpu/common/kernels/nvidia/sources.h"
#include "gpu/common/kernels/nvidia/tensor_core.h"

namespace ingot::nvidia {

std::vector<Candidate> MatrixVectorCandidates(const TaskContext& context, int limit) {
  if (!HasTensorCores(context.info)) return {};
  std::optional<VectorProblem> problem = AsMatrixVector(context);
  const ValueId left = context.root().inputs[0];
  if (!problem || problem->bits != 4 || !context.MayRound(0) ||
      !PadsLittle(problem->chunks, kMatrixUnitRun)) {
    return {};
  }
  problem->on_matrix_units = true;
  std::vector<Candidate> candidates;
  for (const VectorTiling& tiling : RankVectorTilings(*problem, context.info)) {
    if (candidates.size() == limit) break;
    Candidate& candidate = candidates.emplace_back(StartMatrixVector(context, *problem, tiling));
    candidate.name += "_tensor_core";
    candidate.source =
        absl::StrCat(sources::kPtx, sources::kTensorCoreMatrixVector, sources::kMatrixVector);
    candidate.needs = {Ability::kMatrixUnits};
    AddChunks(candidate.args, context, "lhs", "LEFT_IS_HALF", left,
              LeftAddressing(*problem, tiling));
  }
  return candidates;
}

}  // namespace ingot::nvidia
