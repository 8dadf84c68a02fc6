#include "gpu/common/kernels/processor/wide_depthwise.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/kernels/processor/sources.h"
#include "gpu/common/kernels/processor/wide_vectors.h"
#include "gpu/common/target/vector_lanes.h"
#include "gpu/common/task/buffer_descriptor.h"
#include "gpu/common/task/weight_packing.h"

namespace ingot {
namespace {

constexpr int64_t kFewestMultiplies = 1 << 18;
constexpr int64_t kMostTaps = 81;  // They are unrolled.
constexpr int64_t kTileSlices = 16;
constexpr int64_t kTileSide = 14;  // In pixels of the input.
// Beyond this, most of a patch would be copied for nothing.
constexpr int64_t kMostCopiesForTap = 2;

int64_t TileSide(const op::Window& window) { return DivideRoundUp(kTileSide, window.stride); }
int64_t PatchSide(const op::Window& window) {
  return (TileSide(window) - 1) * window.stride + window.span();
}

// Gives the tiles along this axis.
Size AddWindow(Arguments& args, const char* suffix, const op::Window& window, const Size& size) {
  args.AddConstant(absl::StrCat("TILE_", suffix), TileSide(window));
  args.AddConstant(absl::StrCat("PATCH_", suffix), PatchSide(window));
  args.AddConstant(absl::StrCat("WINDOW_", suffix), window.size);
  args.AddConstant(absl::StrCat("SPAN_", suffix), window.span());
  args.AddConstant(absl::StrCat("STRIDE_", suffix), window.stride);
  args.AddConstant(absl::StrCat("DILATION_", suffix), window.dilation);
  return DivideRoundUp(size, TileSide(window));
}

}  // namespace

std::vector<Candidate> WideDepthwiseCandidates(const TaskContext& context) {
  const int lanes = VectorLanes(context.info);
  const ValueType& type = context.root().type;
  const op::Window& rows = context.root().As<op::Conv>()->windows[0];
  const op::Window& columns = context.root().As<op::Conv>()->windows[1];
  const int64_t in_vector = lanes / kLanes;
  const int64_t taps = rows.size * columns.size;
  if (lanes == kLanes || !IsFloat(type.scalar) || 2 * type.shape[3].max() <= lanes ||
      taps > kMostTaps || ElementCount(type.shape).max() * taps < kFewestMultiplies ||
      std::max(PatchSide(rows), PatchSide(columns)) > context.info.limits.local_memory_bytes) {
    return {};
  }
  const int64_t patch = PatchSide(rows) * PatchSide(columns);
  if (patch > kMostCopiesForTap * taps * TileSide(rows) * TileSide(columns) ||
      16 * (patch * kTileSlices + taps * in_vector) > context.info.limits.local_memory_bytes) {
    return {};
  }

  Candidate candidate = {.name = "depthwise_wide",
                         .source = absl::StrCat(sources::kWideVectors, sources::kWideDepthwise),
                         .flops = 2 * taps * ElementCount(type.shape)};
  Arguments& args = candidate.args;
  const Size slices = RoundUp(DivideRoundUp(type.shape[3], kLanes), in_vector);
  const Size tiles_y = AddWindow(args, "H", rows, type.shape[1]);
  const Size tiles_x = AddWindow(args, "W", columns, type.shape[2]);
  const Size tiles_c = DivideRoundUp(slices, kTileSlices);
  candidate.tiles = type.shape[0] * tiles_y * tiles_x * tiles_c;
  AddWideVectors(args, lanes);
  args.AddConstant("SLICES", kTileSlices);
  args.AddConstant("TAPS", taps);
  args.AddInt("height", type.shape[1]);
  args.AddInt("width", type.shape[2]);
  args.AddInt("slices", slices);
  args.AddObject("patch", BufferDescriptor::Local(type.scalar, patch * kTileSlices));
  args.AddObject("filter", BufferDescriptor::Local(type.scalar, taps * in_vector));

  const Addressing image = {
      .axes = {{0}, {1}, {2}, {3}}, .lane_axis = 3, .reach = {0, 0, 0, slices}};
  args.AddObject("src", context.Input(0, image));
  args.AddObject("dst", context.Destination(image));
  args.AddObject("weights",
                 context.Source(context.root().inputs[1],
                                {.axes = {{1, 2}, {0}}, .lane_axis = 0, .reach = {0, slices}},
                                WeightPacking(context, WeightStorages(context)[0], 0, 3, kLanes)));
  return {candidate};
}

}  // namespace ingot
