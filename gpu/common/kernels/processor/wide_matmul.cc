#include "gpu/common/kernels/processor/wide_matmul.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/kernels/matmul/matmul.h"
#include "gpu/common/kernels/matmul/sources.h"
#include "gpu/common/kernels/matmul/tiling.h"
#include "gpu/common/kernels/processor/sources.h"
#include "gpu/common/kernels/processor/wide_vectors.h"
#include "gpu/common/target/vector_lanes.h"
#include "gpu/common/task/buffer_descriptor.h"
#include "gpu/common/task/weight_packing.h"

namespace ingot {
namespace {

constexpr int64_t kFewestRows = 6;
constexpr int64_t kFewestMultiplies = 1 << 18;
constexpr int64_t kTilesForUnit = 2;

// The sums that registers hold.
struct Block {
  int rows = 1;
  int vectors = 1;
  int lanes = kLanes;

  int64_t slices() const { return vectors * lanes / kLanes; }
};

// The most that local memory holds. A panel of the right side then stays in the first-level cache,
// and the rest in the second. Depth and width are in slices.
struct Room {
  int64_t rows = 0;
  int64_t depth = 48;
  int64_t slices = 64;

  // The gap keeps rows in different sets of the cache.
  int64_t left_stride() const { return depth + kLanes; }
  int64_t sums_stride() const { return slices + kLanes; }
  int64_t bytes(const Block& block) const {
    return 16 * (rows * (left_stride() + sums_stride()) + kLanes * depth * block.slices());
  }
};

Room RoomFor(const Block& block, const GpuInfo& info) {
  Room room = {.rows = int64_t{112} / block.rows * block.rows};
  while (room.bytes(block) > info.limits.local_memory_bytes && room.slices > block.slices()) {
    room = {.rows = RoundUp(room.rows / 2, block.rows),
            .depth = room.depth / 2,
            .slices = room.slices / 2};
  }
  return room;
}

// The least multiple of `unit` that cuts `size` into `parts`.
int64_t PartOf(int64_t size, int64_t parts, int64_t unit) {
  return RoundUp(DivideRoundUp(size, parts), unit);
}

Candidate MakeCandidate(const TaskContext& context, const ProductSize& size, const Block& block) {
  const Room room = RoomFor(block, context.info);
  int64_t parts_m = DivideRoundUp(size.rows, room.rows);
  int64_t parts_n = DivideRoundUp(size.slices, room.slices);
  // Each cut makes the other side be copied once more.
  while (size.matrices * parts_m * parts_n < kTilesForUnit * context.info.compute_units) {
    ++(size.rows / parts_m > kLanes * size.slices / parts_n ? parts_m : parts_n);
  }
  const int64_t tile_rows = PartOf(size.rows, parts_m, block.rows);
  const int64_t tile_slices = PartOf(size.slices, parts_n, block.slices());
  const int64_t step_depth = PartOf(size.depth, DivideRoundUp(size.depth, room.depth), 1);

  const Sizes& shape = context.root().type.shape;
  const Size slices = DivideRoundUp(shape[2], kLanes);
  const Size depth = Size::Max(DivideRoundUp(context.input_shape(0)[2], kLanes), 1);
  const Size tiles_m = DivideRoundUp(shape[1], tile_rows);
  const Size tiles_n = DivideRoundUp(slices, tile_slices);
  Candidate candidate = {
      .name = absl::StrCat("matmul_wide_", block.rows, "x", block.vectors * block.lanes),
      .source = absl::StrCat(sources::kMatmulBlock, sources::kWideVectors, sources::kWideMatmul),
      .tiles = shape[0] * tiles_m * tiles_n,
      .flops = 2 * ElementCount(context.input_shape(0)) * (shape[2] + size.left_taps)};
  Arguments& args = candidate.args;
  args.SetElementType(ScalarType::kFloat32);
  AddWideVectors(args, block.lanes);
  args.AddConstant("ROWS", block.rows);
  args.AddConstant("VECTORS", block.vectors);
  args.AddConstant("PANEL", block.slices());
  args.AddConstant("LEFT_STRIDE", room.left_stride());
  args.AddConstant("SUMS_STRIDE", room.sums_stride());
  const ValueId right = context.root().inputs[1];
  args.AddInt("tiling", tile_rows << 16 | tile_slices << 8 | step_depth);
  args.AddInt("last_row", shape[1] - 1);
  args.AddInt("slices", slices);
  args.AddInt("depth", depth);
  const auto add_local = [&](const char* name, int64_t vectors) {
    args.AddObject(name, BufferDescriptor::Local(ScalarType::kFloat32, vectors));
  };
  add_local("left", room.rows * room.left_stride());
  add_local("right", kLanes * room.depth * block.slices());
  add_local("sums", room.rows * room.sums_stride());

  const auto axes = MatrixAxes();
  args.AddObject("lhs", context.Input(0, {.axes = axes, .lane_axis = 2, .reach = {0, 0, depth}}));
  AddRightBlocks(args, context, right, depth,
                 BlockPacking(context, size, block.slices(), WeightStorages(context)[0]),
                 RoundUp(slices, block.slices()));
  args.AddObject("dst", context.Destination(
                            {.axes = axes, .lane_axis = 2, .reach = {0, 0, RoundUp(slices, 2)}}));
  return candidate;
}

}  // namespace

std::vector<Candidate> WideMatMulCandidates(const TaskContext& context) {
  const int lanes = VectorLanes(context.info);
  if (lanes == kLanes || !IsFloat(context.root().type.scalar)) return {};
  const ProductSize size = SizeOfProduct(context);
  // Processors with sixteen lanes have 32 registers, and the others 16.
  Block block = {.rows = lanes == 16 ? 8 : 6, .vectors = 2, .lanes = lanes};
  if (size.slices <= lanes / kLanes) block = {.rows = 12, .vectors = 1, .lanes = lanes};
  if (RoomFor(block, context.info).bytes(block) > context.info.limits.local_memory_bytes) return {};
  return {MakeCandidate(context, size, block)};
}

bool FillsWideVectors(const TaskContext& context) {
  const ProductSize size = SizeOfProduct(context);
  return size.rows >= kFewestRows && size.slices > 2 &&
         size.matrices * size.rows * size.depth * size.slices >=
             kFewestMultiplies / (int64_t{kLanes} * kLanes);
}

}  // namespace ingot
