#include "gpu/common/kernels/intel/subgroup_matmul.h"

#include <cstdint>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/kernels/intel/sources.h"
#include "gpu/common/kernels/matmul/sources.h"
#include "gpu/common/kernels/matmul/tiling.h"
#include "gpu/common/target/extensions.h"
#include "gpu/common/task/weight_packing.h"

namespace ingot::intel {
namespace {

Candidate MakeCandidate(const TaskContext& context, int rows, int threads_n) {
  const Sizes& shape = context.root().type.shape;
  const int64_t slices = DivideRoundUp(shape[2].value(), kLanes);
  const int64_t tile_rows = int64_t{rows} * kIntelSubgroupSize / threads_n;
  const Size tiles_m = DivideRoundUp(shape[1], tile_rows);
  const int64_t tiles_n = DivideRoundUp(slices, threads_n);
  const int64_t steps = DivideRoundUp(context.input_shape(0)[2].value(), kIntelSubgroupSize);
  Candidate candidate = {.name = absl::StrCat("subgroup_product_", rows, "_by_", threads_n),
                         .source = absl::StrCat(sources::kMatmulBlock, sources::kSubgroupMatmul),
                         .threads = kIntelSubgroupSize,
                         .tiles = shape[0] * tiles_m * tiles_n,
                         .loop_iterations = steps * kLanes * (2 * rows + kLanes),
                         .flops = 2 * ElementCount(shape) * context.input_shape(0)[2],
                         .needs = {Ability::kFixedSubgroups}};
  Arguments& args = candidate.args;
  args.SetElementType(ScalarType::kFloat32);
  args.AddConstant("ROWS", rows);
  args.AddConstant("THREADS_N", threads_n);
  args.AddConstant("HAS_BYTES", false);
  args.AddConstant("RIGHT_IS_TRANSPOSED", false);
  args.AddInt("tiles_m", tiles_m);
  args.AddInt("tiles_n", tiles_n);
  args.AddInt("steps", steps);
  args.AddInt("last_row", shape[1] - 1);
  args.AddInt("last_slice", slices - 1);

  const auto axes = MatrixAxes();
  args.AddObject(
      "lhs",
      context.Input(
          0, {.axes = axes, .lane_axis = 2, .lanes = kLanes, .reach = {0, 0, steps * kLanes}}));
  args.AddObject(
      "rhs",
      context.Source(
          context.root().inputs[1],
          {.axes = axes, .lane_axis = 2, .lanes = kLanes, .reach = {0, steps * kIntelSubgroupSize}},
          WeightPacking(context, WeightStorages(context)[0], 2, 1, threads_n * kLanes)));
  args.AddObject("dst",
                 context.Destination({.axes = axes,
                                      .lane_axis = 2,
                                      .lanes = kLanes,
                                      .reach = {0, tiles_m * tile_rows, tiles_n * threads_n}}));
  return candidate;
}

}  // namespace

std::vector<Candidate> MatMulCandidates(const TaskContext& context) {
  const ValueType& type = context.root().type;
  if (!context.info.extensions.contains(kIntelSubgroups) ||
      !context.info.Can(Ability::kFixedSubgroups) || !IsFloat(type.scalar) ||
      !context.graph[context.root().inputs[1]].IsConstant() ||
      context.Typical(type.shape[1]) < 16 || SharesPacking(context)) {
    return {};
  }
  // The widest tile that leaves few threads idle.
  const int64_t slices = DivideRoundUp(type.shape[2].value(), kLanes);
  int threads_n = kIntelSubgroupSize;
  while (threads_n > kLanes && !PadsLittle(slices, threads_n)) threads_n /= 2;
  return {MakeCandidate(context, 8, threads_n), MakeCandidate(context, 4, threads_n)};
}

}  // namespace ingot::intel
