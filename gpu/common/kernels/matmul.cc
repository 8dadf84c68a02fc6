#include "gpu/common/kernels/matmul.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/kernels/candidate.h"
#include "gpu/common/kernels/families.h"
#include "gpu/common/kernels/matmul_tiling.h"
#include "gpu/common/kernels/sources.h"
#include "gpu/common/kernels/tensor_core_tiling.h"
#include "gpu/common/task/buffer_descriptor.h"
#include "gpu/common/task/hopper.h"

// Lowering leaves every product as [matrices, M, K] times [matrices, K, N].
namespace ingot {
namespace {

// A wider block of weights would not fill cache lines any better.
constexpr int kMostPackedLanes = 32;

// Where the runner-up storage for weights stands in the list, so that a quick search meets it.
constexpr int kOtherStoragePlace = 4;
// Half arithmetic is never the first guess, as only a measurement shows that a device gains by it.
constexpr int kHalfArithmeticTries = 2;
constexpr char kHalfArithmetic[] = "cl_khr_fp16";

std::string NameOf(const Tiling& tiling, StorageKind storage) {
  return absl::StrCat(
      tiling.on_tensor_cores() ? "tensor_core_" : "matmul_", tiling.rows, "x", tiling.slices,
      "_by_", tiling.threads_m, "x", tiling.threads_n, "x", tiling.split,
      tiling.stage_depth > 0 ? absl::StrCat("_staged_", tiling.stage_depth) : "",
      tiling.in_warp_groups() ? absl::StrCat("x", tiling.stages, "_hopper") : "",
      tiling.in_halves() ? "_half" : "", storage == StorageKind::kTexture ? "_texture" : "");
}

void AddStaging(Arguments& args, const Tiling& tiling, bool may_unroll) {
  if (tiling.stage_depth == 0) {
    // Unrolling puts more loads in flight, if there are registers to spare.
    args.AddConstant("UNROLL_STEPS",
                     may_unroll && tiling.rows * tiling.slices <= 8 ? "UNROLL_4" : "");
    return;
  }
  const int64_t depth = tiling.stage_depth;
  args.AddConstant("DEPTH", depth);
  args.AddConstant("STAGES", tiling.stages);
  args.AddConstant("TILE_ROWS", tiling.tile_rows());
  args.AddConstant("TILE_SLICES", tiling.tile_slices());
  args.AddConstant("LEFT_LOADS", DivideRoundUp(depth * tiling.tile_rows(), tiling.threads()));
  args.AddConstant("RIGHT_LOADS", DivideRoundUp(depth * tiling.tile_slices(), tiling.threads()));
}

// Each tile then streams through one unbroken run of weights.
std::optional<TensorLayout> SquarePacking(const TaskContext& context, const ProductSize& size,
                                          const Tiling& tiling, StorageKind storage) {
  int lanes = std::min(tiling.tile_slices() * kLanes, kMostPackedLanes);
  while (!PadsLittle(size.slices * kLanes, lanes)) lanes /= 2;
  return WeightPacking(context, storage, 2, 1, lanes);
}

// The taps of a depthwise convolution that is computed as `value` is read, if there is one.
int64_t FusedTaps(const TaskContext& context, ValueId value) {
  if (context.IsStored(value)) return 0;
  const Node& node = context.graph[value];
  if (const auto* conv = node.As<op::Conv>()) return conv->windows[0].size * conv->windows[1].size;
  int64_t taps = 0;
  for (const ValueId input : node.inputs) taps += FusedTaps(context, input);
  return taps;
}

bool HasHalfOperands(const TaskContext& context) {
  const auto is_narrow = [&](int side) {
    const ValueId value = context.root().inputs[side];
    if (!context.graph[value].Is<op::Constant>() || side == 0) return !context.is_wide[value];
    return WeightPacking(context, StorageKind::kBuffer, 1, 1, kLanes)->scalar ==
           ScalarType::kFloat16;
  };
  return context.options.allow_precision_loss && IsFloat(context.root().type.scalar) &&
         is_narrow(0) && is_narrow(1);
}

// Whether a few products may be added up in half precision, before they join the whole sum.
bool SuitsHalfArithmetic(const TaskContext& context) {
  const GpuInfo& info = context.info;
  return HasHalfOperands(context) && !context.is_wide[context.task.output()] &&
         (info.api == GpuApi::kOpenGl || info.extensions.contains(kHalfArithmetic));
}

bool SuitsTensorCores(const TaskContext& context) {
  return HasHalfOperands(context) && context.info.extensions.contains(kInlinePtx) &&
         WeightStorages(context)[0] == StorageKind::kBuffer;
}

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
  args.AddConstant("ON_HOPPER", absl::StrCat("\"", kHopperCover, "\""));
  args.AddConstant("RESIDENT", ResidentGroups(tiling));
  args.AddConstant("AHEAD", StepsAhead(size, tiling));
  args.AddConstant("UNFINISHED", tiling.stages - StepsAhead(size, tiling) != 1);
  candidate.extensions.emplace_back(kHopperPtx);
}

// For tensor_core_direct.cl. About twenty octets in flight fill the registers that the sums leave.
int64_t StepsInRegisters(const ProductSize& size, const Tiling& tiling, int64_t steps) {
  const int64_t octets_in_step = tiling.rows * (1 + size.left_taps) + int64_t{2} * tiling.slices;
  return std::clamp<int64_t>(20 / octets_in_step, 1, steps);
}

std::string SourceOf(const Tiling& tiling) {
  const bool is_staged = tiling.stage_depth > 0;
  const std::string block = absl::StrCat(sources::kMatmulTile, sources::kMatmulBlock);
  if (!tiling.on_tensor_cores()) {
    const char* direct = tiling.in_halves() ? sources::kMatmulHalves : sources::kMatmulDirect;
    return absl::StrCat(block, sources::kMatmulSquare, is_staged ? sources::kMatmulStaged : direct);
  }
  const std::string start = absl::StrCat(sources::kPtx, block, sources::kTensorCore);
  if (!is_staged) return start + sources::kTensorCoreDirect;
  return absl::StrCat(
      start, sources::kTensorCoreStage,
      tiling.in_warp_groups() ? sources::kTensorCoreGroups : sources::kTensorCoreStaged);
}

Candidate MakeCandidate(const TaskContext& context, const ProductSize& size, const Tiling& tiling,
                        StorageKind storage) {
  const TensorType& type = context.root().type;
  const int64_t tiles_m = DivideRoundUp(size.rows, tiling.tile_rows());
  const int64_t tiles_n = DivideRoundUp(size.slices, tiling.tile_slices());
  const int64_t steps = DivideRoundUp(size.depth, tiling.step_depth());
  Candidate candidate = {
      .name = NameOf(tiling, storage),
      .source = SourceOf(tiling),
      .threads = tiling.threads(),
      .tiles = size.matrices * tiles_m * tiles_n,
      .loop_iterations = tiling.LoopIterations(size),
      .flops = 2 * ElementCount(context.input_shape(0)) * (type.shape[2] + size.left_taps)};

  Arguments& args = candidate.args;
  args.SetElementType(type.scalar);
  AddTiling(args, tiling);
  AddStaging(args, tiling, !context.info.is_software);
  args.AddInt("tiles_m", tiles_m);
  args.AddInt("tiles_n", tiles_n);
  args.AddInt("steps", steps);
  args.AddInt("last_row", size.rows - 1);
  args.AddInt("last_slice", size.slices - 1);
  args.AddObject("scratch", BufferDescriptor::Local(type.scalar, tiling.local_vectors()));

  const auto axes = MatrixAxes();
  const Shape written = {0, tiles_m * tiling.tile_rows(), tiles_n * tiling.tile_slices()};
  args.AddObject("dst", context.Destination({axes, 2, kLanes, written}));
  const int64_t depth = steps * tiling.step_depth();
  if (tiling.on_tensor_cores()) {
    candidate.on_tensor_cores = true;
    candidate.extensions = {kInlinePtx};
    if (tiling.in_warp_groups()) {
      AddWarpGroups(candidate, size, tiling);
    } else {
      args.AddConstant("AHEAD", StepsInRegisters(size, tiling, steps));
    }
    // A thread beyond the result prepares its last row or slice instead. In place, that read may
    // race with the owner's write, but what it gives is dropped.
    args.AddObject("inside", context.Destination({axes, 2}));
    args.AddInt("last_column", type.shape[2] - 1);
    const std::vector<ValueId>& sides = context.root().inputs;
    AddOctets(args, context, "lhs", "LEFT_IS_HALF", sides[0], {axes, 2, kLanes, {0, 0, depth}});
    AddOctets(args, context, "rhs", "RIGHT_IS_HALF", sides[1],
              {{{0}, {2}, {1}}, 1, kLanes, {0, 0, depth}},
              WeightPacking(context, StorageKind::kBuffer, 1, 1,
                            (tiling.in_warp_groups() ? 2 : 1) * kTensorCoreDepth * kLanes));
  } else {
    args.AddObject("lhs", context.Input(0, {axes, 2, kLanes, {0, 0, depth}}));
    AddSquares(args, context, context.root().inputs[1], depth,
               SquarePacking(context, size, tiling, storage));
    if (tiling.in_halves() && context.info.api == GpuApi::kOpenCl) {
      candidate.extensions = {kHalfArithmetic};
    }
  }
  return candidate;
}

}  // namespace

void AddTiling(Arguments& args, const Tiling& tiling) {
  args.AddConstant("THREADS", tiling.threads());
  args.AddConstant("ROWS", tiling.rows);
  args.AddConstant("SLICES", tiling.slices);
  args.AddConstant("THREADS_M", tiling.threads_m);
  args.AddConstant("THREADS_N", tiling.threads_n);
  args.AddConstant("SPLIT", tiling.split);
  args.AddConstant("IS_SPLIT", tiling.split > 1);
  args.AddConstant("IN_WARPS", tiling.on_tensor_cores());
  args.AddConstant("PART_STRIDE", tiling.on_tensor_cores() ? 32 : tiling.threads_n);
}

void AddSquares(Arguments& args, const TaskContext& context, ValueId value, int64_t depth,
                const std::optional<TensorLayout>& packing) {
  const bool is_transposed = !packing && context.ContiguousAxis(value) == 1;
  const int64_t columns = RoundUp(context.graph[value].type.shape[2], kLanes);
  const auto axes = MatrixAxes();
  args.AddConstant("RIGHT_IS_TRANSPOSED", is_transposed);
  args.AddObject("rhs",
                 is_transposed
                     ? context.Source(value, {axes, 1, kLanes, {0, depth, columns}})
                     : context.Source(value, {axes, 2, kLanes, {0, depth * kLanes}}, packing));
}

void AddOctets(Arguments& args, const TaskContext& context, const std::string& name,
               const std::string& is_half_name, ValueId value, const Addressing& slices,
               const std::optional<TensorLayout>& packing) {
  Addressing octets = slices;
  octets.lanes = 2 * kLanes;
  octets.reach.back() /= 2;
  const bool is_half = context.HasPointersToHalves(value, octets, packing);
  args.AddConstant(is_half_name, is_half);
  args.AddObject(name, context.Source(value, is_half ? octets : slices, packing));
}

std::vector<Candidate> MatMulCandidates(const TaskContext& context, int limit) {
  const Shape& shape = context.root().type.shape;
  const ProductSize size = {.matrices = shape[0],
                            .rows = shape[1],
                            .depth = DivideRoundUp(context.input_shape(0)[2], kLanes),
                            .slices = DivideRoundUp(shape[2], kLanes),
                            .is_half_precision = context.options.allow_precision_loss,
                            .left_taps = FusedTaps(context, context.root().inputs[0])};
  const std::vector<Tiling> tilings = SuitsTensorCores(context)
                                          ? RankTensorCoreTilings(size, context.info)
                                          : RankTilings(size, context.info);
  const std::vector<StorageKind> storages = WeightStorages(context);

  std::vector<Candidate> candidates;
  for (int i = 0; i < tilings.size() && candidates.size() < limit; ++i) {
    if (i == kOtherStoragePlace && storages.size() > 1 && !tilings[0].on_tensor_cores()) {
      candidates.push_back(MakeCandidate(context, size, tilings[0], storages[1]));
    }
    candidates.push_back(MakeCandidate(context, size, tilings[i], storages[0]));
    if (i < kHalfArithmeticTries && !tilings[i].on_tensor_cores() && SuitsHalfArithmetic(context)) {
      candidates.push_back(MakeCandidate(context, size, InHalves(tilings[i]), storages[0]));
    }
  }
  return candidates;
}

}  // namespace ingot
