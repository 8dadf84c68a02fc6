#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/computed_sizes.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/tflite/node.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/import/tflite/tensors.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/ir/value_type.h"

// Operators that make, reshape, cut and index tensors.
namespace ingot::tflite {
namespace {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.
using Code = schema::Builtin;

struct Margins {
  Sizes before;
  Sizes after;
};

// From a matrix with a row for each axis.
Margins ReadMargins(Value pairs) {
  return {.before = pairs.Reshape({pairs.size(0), 2}).At(1, 0).AsSizes(),
          .after = pairs.At(1, 1).AsSizes()};
}

Results ImportShape(Node& node) { return node.graph().SizeList(node[0].shape()); }
Results ImportRank(Node& node) { return node.graph().Integers({node[0].rank()}).Reshape({}); }
Results ImportZerosLike(Node& node) { return node.graph().Filled(node[0].type(), 0); }
Results ImportFill(Node& node) { return node[1].Reshape({}).Broadcast(node[0].AsSizes()); }
Results ImportRange(Node& node) { return Range(node[0], node[1], node[2]); }
Results ImportBroadcastTo(Node& node) { return node[0].Broadcast(node[1].AsSizes()); }
Results ImportExpandDims(Node& node) { return Unsqueeze(node[0], {node[1].Int()}); }
Results ImportTranspose(Node& node) { return node[0].Transpose(node[1].Ints()); }
Results ImportTile(Node& node) { return Tile(node[0], node[1].AsSizes()); }
Results ImportGatherNd(Node& node) { return GatherNd(node[0], node[1]); }
Results ImportEmbeddingLookup(Node& node) { return Take(node[1], node[0], 0); }

Results ImportBroadcastArgs(Node& node) {
  Lowering& graph = node.graph();
  return graph.SizeList(graph.builder().BroadcastShapes(node[0].AsSizes(), node[1].AsSizes()));
}

Results ImportReshape(Node& node) {
  if (node.Has(1) && node[1].rank() == 1) return ReshapeInferring(node[0], node[1].AsSizes());
  const Sizes shape = ToVector(node.Options<schema::ReshapeOptions>().shape());
  // Old converters spell a scalar's shape so.
  return ReshapeInferring(node[0], shape == Sizes{0} ? Sizes{} : shape);
}

Results ImportSqueeze(Node& node) {
  return Squeeze(node[0], ToVector(node.Options<schema::SqueezeOptions>().axes()));
}

Results ImportConcatenation(Node& node) {
  if (!node.Has(0)) return node[0];
  const auto& options = node.Options<schema::ConcatenationOptions>();
  std::vector<Value> parts = node.Inputs();
  for (Value& part : parts) part = part.WithRank(1);
  return Activate(Concat(parts, options.axis()), options.activation());
}

Results ImportPack(Node& node) {
  if (!node.Has(0)) return node[0];
  return Stack(node.Inputs(), node.Options<schema::PackOptions>().axis());
}

Results ImportUnpack(Node& node) {
  const int axis = node.Options<schema::UnpackOptions>().axis();
  std::vector<Value> parts = Split(node[0], axis, Sizes(node.output_count(), 1));
  for (Value& part : parts) part = Squeeze(part, {axis});
  return parts;
}

Results ImportSplit(Node& node) {
  const int64_t axis = node[0].Int();
  return Split(node[1], axis, Sizes(node.output_count(), node[1].size(axis) / node.output_count()));
}

Results ImportSplitV(Node& node) {
  const int64_t axis = node[2].Int();
  Sizes sizes = node[1].AsSizes();
  if (const auto open = std::find(sizes.begin(), sizes.end(), -1); open != sizes.end()) {
    *open = node[0].size(axis) - std::accumulate(sizes.begin(), sizes.end(), Size(1));
  }
  return Split(node[0], axis, sizes);
}

// An element of a list. It is known while importing if it can be, even where the others are not.
Value Entry(Value list, int index) {
  Lowering& graph = list.graph();
  const Value entry = list.At(0, index);
  const std::optional<Sizes> known = graph.reader().SizesOf(entry.id(), std::nullopt);
  return known && known->size() == 1 ? graph.SizeValue((*known)[0], entry.scalar()) : entry;
}

// Where only a run knows the start, a gather spares it from reading that.
Value SliceFrom(Value x, int axis, Value start, const Size& size) {
  if (start.IsSizes()) return x.Slice(axis, start.AsSize(), size);
  if (size == x.size(axis)) return x;
  return Take(x, x.graph().Iota(size) + start.Cast(ScalarType::kInt32), axis);
}

Results ImportSlice(Node& node) {
  Value x = node[0];
  if (!node.graph().RequireEqual(node[2].shape(), {x.rank()}, "the sizes do not match the axes"))
    return node.Failed();
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Size whole = x.size(axis);
    const Value start = Entry(node[1], axis);
    const Value wanted = Entry(node[2], axis);
    const bool is_given = wanted.IsSizes() && wanted.AsSize() != -1;
    if (!is_given && wanted.IsSizes()) {
      const Size first = start.AsCount(whole);
      x = x.Slice(axis, first, whole - first);
    } else {
      const Size size = is_given ? wanted.AsSize()
                                 : Select(Equal(wanted, -1), whole - start, wanted).AsCount(whole);
      x = SliceFrom(x, axis, start, size);
    }
  }
  return x;
}

Results ImportStridedSlice(Node& node) {
  const auto& options = node.Options<schema::StridedSliceOptions>();
  const Shape steps = node[3].Ints();
  const int count = static_cast<int>(steps.size());
  if (!node.Require(
          node[1].shape() == Sizes{count} && node[2].shape() == Sizes{count} && count <= kMaxRank,
          "the begins, ends and strides differ in length")) {
    return node.Failed();
  }
  const auto has = [](int mask, int entry) { return ((mask >> entry) & 1) != 0; };
  Value x = node[0];
  Sizes shape;
  int axis = 0;
  for (int i = 0; i < count; ++i) {
    if (has(options.ellipsis_mask(), i)) {
      int end = x.rank();
      for (int later = i + 1; later < count; ++later)
        end -= has(options.new_axis_mask(), later) ? 0 : 1;
      for (; axis < end; ++axis) shape.push_back(x.size(axis));
    } else if (has(options.new_axis_mask(), i)) {
      shape.push_back(1);
    } else if (has(options.shrink_mask(), i)) {
      const Value place = Entry(node[1], i);
      x = has(options.begin_mask(), i) ? x.Slice(axis, 0, 1)
          : place.IsSizes()            ? x.Slice(axis, FromStart(place.AsSize(), x.size(axis)), 1)
                                       : Take(x, place.Reshape({1}), axis);
      ++axis;
    } else {
      const int64_t far = steps[i] > 0 ? kMaxElements + 1 : -kMaxElements - 1;
      const auto position = [&](Value entry) {
        const Sizes read = entry.AsPositions(x.size(axis).max());
        return read.empty() ? Size() : read[0];
      };
      const Value first = Entry(node[1], i);
      const Value last = Entry(node[2], i);
      const Size begin = has(options.begin_mask(), i) ? -far : position(first);
      const Size end = has(options.end_mask(), i)
                           ? far
                           : position(options.end_is_offset() ? first + last : last);
      x = SliceBetween(x, axis, begin, end, steps[i]);
      shape.push_back(x.size(axis++));
    }
  }
  return x.Reshape(Join({shape, x.sizes(axis)}));
}

Results ImportReverse(Node& node) {
  Value x = node[0];
  for (int axis : x.Axes(node[1].Ints())) x = Reverse(x, axis);
  return x;
}

Results ImportReverseSequence(Node& node) {
  const auto& options = node.Options<schema::ReverseSequenceOptions>();
  return ReverseSequence(node[0], node[1], options.time_axis(), options.batch_axis());
}

Results ImportPad(Node& node) {
  const Margins margins = ReadMargins(node[1]);
  return PadWith(node[0], margins.before, margins.after, node.Optional(2));
}

Results ImportMirrorPad(Node& node) {
  const Margins margins = ReadMargins(node[1]);
  const bool symmetric = node.Options<schema::MirrorPadOptions>().symmetric();
  return node[0].Pad(margins.before, margins.after,
                     symmetric ? op::Border::kSymmetric : op::Border::kReflect);
}

Results ImportSpaceToDepth(Node& node) {
  const int64_t block = node.Options<schema::SpaceToDepthOptions>().block();
  if (!node.Require(block > 0 && block * block <= kMaxElements, "the block size is out of range"))
    return node.Failed();
  const Value x = node[0];
  const Size height = x.size(1) / block;
  const Size width = x.size(2) / block;
  return Shuffle(x, {x.size(0), height, block, width, block, x.size(3)}, {0, 1, 3, 2, 4, 5},
                 {x.size(0), height, width, block * block * x.size(3)});
}

Results ImportDepthToSpace(Node& node) {
  const int64_t block = node.Options<schema::DepthToSpaceOptions>().block();
  if (!node.Require(block > 0 && block * block <= kMaxElements, "the block size is out of range"))
    return node.Failed();
  const Value x = node[0];
  const Size depth = x.size(3) / (block * block);
  return Shuffle(x, Join({x.sizes(0, 3), {block, block, depth}}), {0, 1, 3, 2, 4, 5},
                 {x.size(0), x.size(1) * block, x.size(2) * block, depth});
}

// The block of a move between space and batch, and its margins for all axes of the input.
std::pair<Shape, Margins> ReadBlock(Node& node) {
  const Shape block = node[1].Ints();
  const Margins margins = ReadMargins(node[2]);
  if (!node.Require(
          CheckShape(block).ok() && ElementCount(block) > 0 && block.size() < node[0].rank(),
          "the block does not fit the input")) {
    return {};
  }
  const Sizes rest(node[0].rank() - 1 - block.size(), 0);
  return {block,
          {.before = Join({{0}, margins.before, rest}), .after = Join({{0}, margins.after, rest})}};
}

Results ImportSpaceToBatch(Node& node) {
  const auto [block, margins] = ReadBlock(node);
  const Value x = node[0].Pad(margins.before, margins.after);
  const int count = static_cast<int>(block.size());
  Sizes split = {x.size(0)};
  Sizes merged = {x.size(0) * ElementCount(block)};
  std::vector<int64_t> order;
  std::vector<int64_t> outer;
  for (int i = 0; i < count; ++i) {
    merged.push_back(x.size(i + 1) / block[i]);
    split.insert(split.end(), {merged.back(), block[i]});
    outer.push_back(2 * i + 1);
    order.push_back(2 * i + 2);
  }
  split.push_back(ElementCount(x.sizes(count + 1)));
  order.push_back(0);
  order.insert(order.end(), outer.begin(), outer.end());
  order.push_back(-1);
  return Shuffle(x, split, order, Join({merged, x.sizes(count + 1)}));
}

Results ImportBatchToSpace(Node& node) {
  auto [block, crops] = ReadBlock(node);
  const Value x = node[0];
  const int count = static_cast<int>(block.size());
  const Size batch = x.size(0) / ElementCount(block);
  Sizes merged = {batch};
  std::vector<int64_t> order = {count};
  for (int i = 0; i < count; ++i) {
    merged.push_back(x.size(i + 1) * block[i]);
    order.insert(order.end(), {count + 1 + i, i});
  }
  order.push_back(-1);
  for (Size& crop : crops.before) crop = -crop;
  for (Size& crop : crops.after) crop = -crop;
  const Sizes rest = x.sizes(count + 1);
  return Shuffle(x, Join({block, {batch}, x.sizes(1, count + 1), {ElementCount(rest)}}), order,
                 Join({merged, rest}))
      .Pad(crops.before, crops.after);
}

Results ImportGather(Node& node) {
  const auto& options = node.Options<schema::GatherOptions>();
  const int batch_rank = options.batch_rank() + (options.batch_rank() < 0 ? node[1].rank() : 0);
  return Take(node[0], node[1], options.axis(), batch_rank);
}

Results ImportScatterNd(Node& node) {
  const Value zeros = node.graph().Filled({node[1].scalar(), node[2].AsSizes()}, 0);
  const bool bools = zeros.scalar() == ScalarType::kBool;
  return ScatterNd(zeros, node[0], node[1],
                   {.replaces = false, .combine = bools ? op::Combine::kMax : op::Combine::kSum});
}

Results ImportSparseToDense(Node& node) {
  const Value indices = node[0].rank() < 2 ? node[0].Along(0, 2) : node[0];
  return ScatterNd(node[3].Reshape({}).Broadcast(node[1].AsSizes()), indices,
                   node[2].Broadcast({indices.size(0)}), {});
}

Results ImportDynamicUpdateSlice(Node& node) {
  const Value x = node[0];
  Value update = node[1];
  Value inside = node.graph().Filled({ScalarType::kBool, {}}, 1);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Size room = x.size(axis) - update.size(axis);
    if (room == 0) continue;
    node.graph().RequireAtMost(0, room, "the update is larger than the tensor");
    const Value start = Clamp(node[2].At(0, axis).Cast(ScalarType::kInt32), 0, room);
    const Value at = (node.graph().Iota(x.size(axis)) - start).Along(axis, x.rank());
    inside = inside & GreaterEqual(at, 0) & Less(at, update.size(axis));
    if (update.size(axis) == 1) continue;
    // A gather needs something to read, even where none of it is used.
    const Sizes none(x.rank(), 0);
    const int64_t spare = update.size(axis).min() > 0 ? 0 : 1;
    update = update.Pad(none, WithSize(none, axis, spare)).Apply(op::Gather{axis}, {at});
  }
  return Select(inside, update, x);
}

Results ImportOneHot(Node& node) {
  const int axis = node.Options<schema::OneHotOptions>().axis();
  return Select(OneHot(node[0], node[1].AsSize(), axis), node[2], node[3]);
}

Results ImportWhere(Node& node) {
  const Value rows = TrueCoordinates(node[0]).Transpose({1, 0});
  return rows.Slice(1, 0, node[0].rank());
}

Results ImportUnique(Node& node) {
  if (!node[0].RequireRank(1)) return node.Failed();
  const Distinct distinct = Unique(node[0], /*sorted=*/false);
  return {distinct.values, distinct.places};
}

Results ImportMatrixDiag(Node& node) {
  const Size size = node[0].size(-1);
  return Select(Equal(DiagonalOffsets(node.graph(), size, size), 0), Unsqueeze(node[0], {-1}), 0);
}

Results ImportMatrixSetDiag(Node& node) {
  const Size rows = node[0].size(-2);
  const Sizes none(node[1].rank(), 0);
  const Value diagonal =
      node[1].Pad(none, WithSize(none, node[1].rank() - 1, rows - node[1].size(-1)));
  return Select(Equal(DiagonalOffsets(node.graph(), rows, node[0].size(-1)), 0),
                Unsqueeze(diagonal, {-1}), node[0]);
}

constexpr Operator kOperators[] = {
    {Code::BATCH_TO_SPACE_ND, ImportBatchToSpace},
    {Code::BROADCAST_ARGS, ImportBroadcastArgs},
    {Code::BROADCAST_TO, ImportBroadcastTo},
    {Code::CONCATENATION, ImportConcatenation},
    {Code::DEPTH_TO_SPACE, ImportDepthToSpace},
    {Code::DYNAMIC_UPDATE_SLICE, ImportDynamicUpdateSlice},
    {Code::EMBEDDING_LOOKUP, ImportEmbeddingLookup},
    {Code::EXPAND_DIMS, ImportExpandDims},
    {Code::FILL, ImportFill},
    {Code::GATHER, ImportGather},
    {Code::GATHER_ND, ImportGatherNd},
    {Code::MATRIX_DIAG, ImportMatrixDiag},
    {Code::MATRIX_SET_DIAG, ImportMatrixSetDiag},
    {Code::MIRROR_PAD, ImportMirrorPad},
    {Code::ONE_HOT, ImportOneHot},
    {Code::PACK, ImportPack},
    {Code::PAD, ImportPad},
    {Code::PADV2, ImportPad},
    {Code::RANGE, ImportRange},
    {Code::RANK, ImportRank},
    {Code::RESHAPE, ImportReshape},
    {Code::REVERSE_SEQUENCE, ImportReverseSequence},
    {Code::REVERSE_V2, ImportReverse},
    {Code::SCATTER_ND, ImportScatterNd},
    {Code::SHAPE, ImportShape},
    {Code::SLICE, ImportSlice},
    {Code::SPACE_TO_BATCH_ND, ImportSpaceToBatch},
    {Code::SPACE_TO_DEPTH, ImportSpaceToDepth},
    {Code::SPARSE_TO_DENSE, ImportSparseToDense},
    {Code::SPLIT, ImportSplit},
    {Code::SPLIT_V, ImportSplitV},
    {Code::SQUEEZE, ImportSqueeze},
    {Code::STRIDED_SLICE, ImportStridedSlice},
    {Code::TILE, ImportTile},
    {Code::TRANSPOSE, ImportTranspose},
    {Code::UNIQUE, ImportUnique, "Up to 46,340 elements."},
    {Code::UNPACK, ImportUnpack},
    {Code::WHERE, ImportWhere},
    {Code::ZEROS_LIKE, ImportZerosLike},
};

}  // namespace

absl::Span<const Operator> MovementOperators() { return kOperators; }

}  // namespace ingot::tflite
