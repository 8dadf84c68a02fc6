#ifndef INGOT_GPU_COMMON_TASK_TENSOR_LAYOUT_H_
#define INGOT_GPU_COMMON_TASK_TENSOR_LAYOUT_H_

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/value_type.h"
#include "gpu/common/target/occupancy.h"
#include "gpu/common/task/index.h"

namespace ingot {

inline constexpr int kNoAxis = -1;

enum class StorageKind { kBuffer, kConstantBuffer, kTexture };

// Where a tensor's elements lie in device memory. NHWC4, NC4HW4, NC16HW16 and HWBC4 are values of
// it.
struct TensorLayout {
  // Row-major, without gaps.
  static TensorLayout Dense(Sizes shape, ScalarType scalar);
  // NHWC4 for a packed C.
  static TensorLayout SlicesInnermost(Sizes shape, ScalarType scalar, int packed_axis);
  // NC4HW4 or NC16HW16: only the first `outer_axes` axes stay outside the slices.
  static TensorLayout SlicesOutermost(Sizes shape, ScalarType scalar, int packed_axis,
                                      int outer_axes, int lanes = kLanes);
  // HWBC4: the batch is folded into the width. Absent if no arrangement keeps within `max_size`
  // texels a side, with `copies` of the tensor one below the other.
  static std::optional<TensorLayout> Texture(Sizes shape, ScalarType scalar, int packed_axis,
                                             int64_t max_size, int64_t copies = 1);

  // In scalars.
  Index Offset(const std::vector<Index>& coordinates) const;
  std::array<Index, 2> Texel(const std::vector<Index>& coordinates) const;

  // In scalars, with unused lanes. The rows of a dynamic batch lie size() apart.
  Size size() const;
  Size row_size() const;  // Without the gap that follows it.
  int64_t gap() const { return row_stride == 0 ? 0 : row_stride - row_size().value(); }

  // These three at the largest sizes.
  int64_t bytes() const;  // Of whole vectors.
  int64_t texture_width() const { return row_size().max() / kLanes; }
  int64_t texture_height() const;

  // The axis along which neighbours are adjacent in memory; kNoAxis for one element.
  int contiguous_axis() const;

  bool operator==(const TensorLayout&) const = default;

  Sizes shape;
  ScalarType scalar = ScalarType::kFloat32;  // Or float16, int32 or a byte; a port may have any.
  std::vector<int> order;                    // Outermost first.

  // This axis is cut into blocks of `lanes`, which lie innermost. The last block's unused lanes
  // are written as `padding`.
  int packed_axis = kNoAxis;
  int lanes = 1;
  float padding = 0;

  StorageKind storage = StorageKind::kBuffer;
  int height_axes = 0;     // How many of `order` count rows.
  int64_t row_stride = 0;  // In a buffer, in scalars; 0 where rows have no gaps, as all that vary.
  int64_t row_start = 0;   // Likewise, where the rows are parts of another tensor's.
};

// The last axis with more than one element, or kNoAxis.
int LastLongAxis(const Sizes& shape);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_TENSOR_LAYOUT_H_
