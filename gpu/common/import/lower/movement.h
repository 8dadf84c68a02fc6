#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_MOVEMENT_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_MOVEMENT_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/value_type.h"

// Operators that move elements and compute nothing.
namespace ingot::lower {

// One size may be -1, for whatever is left.
Value ReshapeInferring(Value x, Sizes shape);
// Without axes, removes all of size 1, and refuses one that is 1 only in some runs.
Value Squeeze(Value x, absl::Span<const int64_t> axes);
// The axes are those of the result.
Value Unsqueeze(Value x, absl::Span<const int64_t> axes);

// There is at least one part.
Value Concat(const std::vector<Value>& parts, int64_t axis);
Value Stack(std::vector<Value> parts, int64_t axis);
std::vector<Value> Split(Value x, int64_t axis, const Sizes& sizes);

// As Python's x[start:end:step] along one axis.
Value SliceBetween(Value x, int64_t axis, const Size& start, const Size& end, int64_t step);
Value Reverse(Value x, int64_t axis);
Value Tile(Value x, const Sizes& repeats);
// `fill` has one element, which need not be constant.
Value PadWith(Value x, const Sizes& before, const Sizes& after, const std::optional<Value>& fill);

// Splits the axes as `split`, transposes, and merges them as `merged`.
Value Shuffle(Value x, const Sizes& split, absl::Span<const int64_t> order, const Sizes& merged);

// As NumPy's take. The first `batch_rank` axes of data and indices go together.
Value Take(Value data, Value indices, int64_t axis, int64_t batch_rank = 0);
// The last axis of `indices` holds coordinates on the leading axes of `data`, after the batch.
Value GatherNd(Value data, Value indices, int64_t batch_rank = 0);
// `scatter.axis` is ignored.
Value ScatterNd(Value data, Value indices, Value updates, op::Scatter scatter);

// Reverses the first `lengths[b]` steps of each row b.
Value ReverseSequence(Value x, Value lengths, int64_t time_axis, int64_t batch_axis);
// The bools `indices == i`, for i below `depth` along a new axis.
Value OneHot(Value indices, const Size& depth, int64_t axis);
// For each element of a matrix, its column minus its row.
Value DiagonalOffsets(Lowering& graph, const Size& rows, const Size& columns);
// Adds `size` to the negative ones.
Value FromStart(Value indices, const Size& size);
Size FromStart(const Size& index, const Size& size);

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_MOVEMENT_H_
