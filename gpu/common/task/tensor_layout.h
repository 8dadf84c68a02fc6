#ifndef INGOT_GPU_COMMON_TASK_TENSOR_LAYOUT_H_
#define INGOT_GPU_COMMON_TASK_TENSOR_LAYOUT_H_

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/task/index.h"

namespace ingot {

// Kernels work on four neighbours along one axis at a time: the lanes of a slice.
inline constexpr int kLanes = 4;
inline constexpr int kNoAxis = -1;

enum class StorageKind { kBuffer, kConstantBuffer, kTexture };

// Where a tensor's elements lie in device memory. NHWC4, NC4HW4, NC16HW16 and HWBC4 are values of
// it.
struct TensorLayout {
  // Row-major, without gaps.
  static TensorLayout Dense(Shape shape, ScalarType scalar);
  // NHWC4 for a packed C.
  static TensorLayout SlicesInnermost(Shape shape, ScalarType scalar, int packed_axis);
  // NC4HW4 or NC16HW16: only the first `outer_axes` axes stay outside the slices.
  static TensorLayout SlicesOutermost(Shape shape, ScalarType scalar, int packed_axis,
                                      int outer_axes, int lanes = kLanes);
  // HWBC4: the batch is folded into the width. Absent if no arrangement keeps within `max_size`
  // texels a side, with `copies` of the tensor one below the other.
  static std::optional<TensorLayout> Texture(Shape shape, ScalarType scalar, int packed_axis,
                                             int64_t max_size, int64_t copies = 1);

  // In scalars.
  Index Offset(const std::vector<Index>& coordinates) const;
  std::array<Index, 2> Texel(const std::vector<Index>& coordinates) const;

  int64_t size()
      const;  // In scalars, with unused lanes. The rows of a dynamic batch lie this far apart.
  int64_t bytes() const;  // Of whole vectors.
  int64_t texture_width() const;
  int64_t texture_height() const { return size() / kLanes / texture_width(); }

  // The axis along which neighbours are adjacent in memory; kNoAxis for one element.
  int contiguous_axis() const;

  bool operator==(const TensorLayout&) const = default;

  Shape shape;
  ScalarType scalar = ScalarType::kFloat32;  // Or kFloat16 or kInt32.
  std::vector<int> order;                    // Outermost first.

  // This axis is cut into blocks of `lanes`, which lie innermost. The last block's unused lanes
  // hold zeros.
  int packed_axis = kNoAxis;
  int lanes = 1;

  StorageKind storage = StorageKind::kBuffer;
  int height_axes = 0;  // How many of `order` count a texture's rows.
};

// The last axis with more than one element, or kNoAxis.
int LastLongAxis(const Shape& shape);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_TENSOR_LAYOUT_H_
