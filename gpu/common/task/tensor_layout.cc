#include "gpu/common/task/tensor_layout.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/task/index.h"

namespace ingot {
namespace {

int64_t LanesOf(const TensorLayout& layout, int axis) {
  return axis == layout.packed_axis ? layout.lanes : 1;
}

Size BlockCount(const TensorLayout& layout, int first, int end) {
  Size count = 1;
  for (int i = first; i < end; ++i) {
    count *= DivideRoundUp(layout.shape[layout.order[i]], LanesOf(layout, layout.order[i]));
  }
  return count;
}

// The position of a block among those that order[first] to order[end - 1] span.
Index BlockIndex(const TensorLayout& layout, const std::vector<Index>& coordinates, int first,
                 int end) {
  Index block;
  for (int i = first; i < end; ++i) {
    const int axis = layout.order[i];
    block = block * BlockCount(layout, i, i + 1) + coordinates[axis] / LanesOf(layout, axis);
  }
  return block;
}

void MoveAxis(std::vector<int>& order, int axis, int position) {
  order.erase(std::find(order.begin(), order.end(), axis));
  order.insert(order.begin() + position, axis);
}

}  // namespace

TensorLayout TensorLayout::Dense(Sizes shape, ScalarType scalar) {
  std::vector<int> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  return {.shape = std::move(shape), .scalar = scalar, .order = std::move(order)};
}

TensorLayout TensorLayout::SlicesInnermost(Sizes shape, ScalarType scalar, int packed_axis) {
  const int other_axes = static_cast<int>(shape.size()) - 1;
  return SlicesOutermost(std::move(shape), scalar, packed_axis, other_axes);
}

TensorLayout TensorLayout::SlicesOutermost(Sizes shape, ScalarType scalar, int packed_axis,
                                           int outer_axes, int lanes) {
  TensorLayout layout = Dense(std::move(shape), scalar);
  layout.packed_axis = packed_axis;
  layout.lanes = lanes;
  MoveAxis(layout.order, packed_axis, outer_axes);
  return layout;
}

std::optional<TensorLayout> TensorLayout::Texture(Sizes shape, ScalarType scalar, int packed_axis,
                                                  int64_t max_size, int64_t copies) {
  const int rank = static_cast<int>(shape.size());
  TensorLayout layout = SlicesOutermost(std::move(shape), scalar, packed_axis, 0);
  layout.storage = StorageKind::kTexture;
  const bool is_image = rank == 4 && packed_axis != 0;
  if (is_image) MoveAxis(layout.order, 0, rank - 1);

  const auto longer_side = [&](int height_axes) {
    return std::max(BlockCount(layout, 0, height_axes).max() * copies,
                    BlockCount(layout, height_axes, rank).max());
  };
  layout.height_axes = is_image ? 2 : 0;
  if (is_image && longer_side(2) <= max_size) return layout;
  for (int height_axes = 0; height_axes <= rank; ++height_axes) {
    if (longer_side(height_axes) < longer_side(layout.height_axes)) {
      layout.height_axes = height_axes;
    }
  }
  if (longer_side(layout.height_axes) > max_size) return std::nullopt;
  return layout;
}

Index TensorLayout::Offset(const std::vector<Index>& coordinates) const {
  const int rank = static_cast<int>(order.size());
  const Index start =
      row_stride == 0 ? BlockIndex(*this, coordinates, 0, rank) * lanes
                      : BlockIndex(*this, coordinates, 0, height_axes) * row_stride + row_start +
                            BlockIndex(*this, coordinates, height_axes, rank) * lanes;
  return packed_axis == kNoAxis ? start : start + coordinates[packed_axis] % lanes;
}

std::array<Index, 2> TensorLayout::Texel(const std::vector<Index>& coordinates) const {
  const Index block = BlockIndex(*this, coordinates, height_axes, static_cast<int>(order.size()));
  return {block * (lanes / kLanes) + coordinates[packed_axis] % lanes / kLanes,
          BlockIndex(*this, coordinates, 0, height_axes)};
}

Size TensorLayout::size() const { return BlockCount(*this, 0, height_axes) * (row_size() + gap()); }

Size TensorLayout::row_size() const {
  return BlockCount(*this, height_axes, static_cast<int>(order.size())) * lanes;
}

int64_t TensorLayout::bytes() const { return RoundUp(size().max(), kLanes) * SizeOf(scalar); }

int64_t TensorLayout::texture_height() const { return BlockCount(*this, 0, height_axes).max(); }

int TensorLayout::contiguous_axis() const {
  if (packed_axis != kNoAxis && shape[packed_axis].max() > 1) return packed_axis;
  const auto axis =
      std::find_if(order.rbegin(), order.rend(), [&](int a) { return shape[a].max() > 1; });
  return axis == order.rend() ? kNoAxis : *axis;
}

int LastLongAxis(const Sizes& shape) {
  int axis = static_cast<int>(shape.size()) - 1;
  while (axis >= 0 && shape[axis] == 1) --axis;
  return axis;
}

}  // namespace ingot
