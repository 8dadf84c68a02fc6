#include "gpu/common/kernels/nvidia/matmul.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/kernels/matmul/matmul.h"
#include "gpu/common/kernels/matmul/sources.h"
#include "gpu/common/kernels/nvidia/sources.h"
#include "gpu/common/kernels/nvidia/tensor_core.h"
#include "gpu/common/kernels/nvidia/tiling.h"
#include "gpu/common/task/weight_packing.h"

namespace ingot::nvidia {
namespace {

// The instruction names each of a thread's sums.
void AddWarpGroups(Candidate& candidate, const ProductSize& size, const Tiling& tiling) {
  std::vector<std::string> registers;
  std::vector<std::string> operands;
  for (int i = 0; i < 8 * tiling.slices; ++i) {
    registers.push_back(absl::StrCat("%", i + 2));
    operands.push_back(absl::StrCat("\"+f\"(sums[", i, "])"));
  }
  Arguments& args = candidate.args;
  args.AddConstant("SHAPE", absl::StrCat("\"m64n", 16 * tiling.slices, "k16\""));
  args.AddConstant("SUM_REGISTERS", absl::StrCat("\"{", absl::StrJoin(registers, ", "), "}\""));
  args.AddConstant("SUM_OPERANDS", absl::StrJoin(operands, ", "));
  args.AddConstant("AHEAD", StepsAhead(size, tiling));
  args.AddConstant("UNFINISHED", tiling.stages - StepsAhead(size, tiling) != 1);
  candidate.needs.insert({Ability::kAsyncMatrixUnits, Ability::kLargeLocalMemory});
}

// For tensor_core_direct.cl. About twenty chunks in flight fill the registers that the sums leave.
int64_t StepsInRegisters(const ProductSize& size, const Tiling& tiling, int64_t steps) {
  const int64_t chunks_in_step = tiling.rows * (1 + size.left_taps) + int64_t{2} * tiling.slices;
  return std::clamp<int64_t>(20 / chunks_in_step, 1, steps);
}

std::string SourceOf(const Tiling& tiling) {
  const std::string start =
      absl::StrCat(sources::kPtx, sources::kTensorCoreThreads, sources::kMatmulTile,
                   sources::kMatmulEpilogue, sources::kTensorCore);
  if (tiling.stage_depth == 0) return start + sources::kTensorCoreDirect;
  return absl::StrCat(
      start, sources::kTensorCoreStage,
      tiling.is_asynchronous() ? sources::kTensorCoreWgmma : sources::kTensorCoreStaged);
}

Candidate MakeCandidate(const TaskContext& context, const ProductSize& size, const Tiling& tiling) {
  Candidate candidate = StartMatMul(context, size, tiling);
  candidate.name = "tensor_core_" + candidate.name;
  candidate.source = SourceOf(tiling);
  candidate.needs = {Ability::kMatrixUnits};
  Arguments& args = candidate.args;
  const Size steps = StepCount(context, tiling);
  if (tiling.is_asynchronous()) {
    absl::StrAppend(&candidate.name, "x", tiling.stages, "_hopper");
    candidate.resident_groups = ResidentGroups(tiling, context.info);
    AddWarpGroups(candidate, size, tiling);
  } else {
    args.AddConstant("AHEAD", StepsInRegisters(size, tiling, steps.min()));
  }
  // A thread beyond the result prepares its last row or slice instead. In place, that read may race
  // with the owner's write, but what it gives is dropped.
  args.AddObject("inside", context.Destination({.axes = MatrixAxes(), .lane_axis = 2}));
  args.AddInt("last_column", context.root().type.shape[2] - 1);
  const std::vector<ValueId>& sides = context.root().inputs;
  const bool has_long_lines = SharesPacking(context)
                                  ? PadsLittle(size.depth, int64_t{2} * kMatrixUnitDepth)
                                  : tiling.is_asynchronous();
  const Sizes reach = {0, 0, steps * tiling.step_depth()};
  AddChunks(args, context, "lhs", "LEFT_IS_HALF", sides[0],
            {.axes = MatrixAxes(), .lane_axis = 2, .reach = reach});
  AddChunks(args, context, "rhs", "RIGHT_IS_HALF", sides[1],
            {.axes = {{0}, {2}, {1}}, .lane_axis = 1, .reach = reach},
            WeightPacking(context, StorageKind::kBuffer, 1, 1,
                          (has_long_lines ? 2 : 1) * kMatrixUnitDepth * kLanes));
  return candidate;
}

}  // namespace

std::vector<Candidate> MatMulCandidates(const TaskContext& context, int limit) {
  if (!HasTensorCores(context.info) || !HasHalfOperands(context) ||
      WeightStorages(context)[0] != StorageKind::kBuffer) {
    return {};
  }
  const ProductSize size = SizeOfProduct(context);
  std::vector<Candidate> candidates;
  for (const Tiling& tiling : RankTensorCoreTilings(size, context.info)) {
    if (candidates.size() == limit) break;
    candidates.push_back(MakeCandidate(context, size, tiling));
  }
  return candidates;
}

}  // namespace ingot::nvidia
