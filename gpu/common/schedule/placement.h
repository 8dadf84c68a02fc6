#ifndef INGOT_GPU_COMMON_SCHEDULE_PLACEMENT_H_
#define INGOT_GPU_COMMON_SCHEDULE_PLACEMENT_H_

#include <cstdint>
#include <vector>

#include "gpu/api/tensor.h"
#include "gpu/common/task/tensor_layout.h"

namespace ingot {

// The room that a tensor takes, or that an allocation has.
struct Footprint {
  static Footprint Of(const TensorLayout& layout);

  int64_t bytes = 0;
  int32_t width = 0;  // In texels; 0 for a buffer.
  int32_t height = 0;
  ScalarType texel = ScalarType::kFloat32;

  bool is_texture() const { return width > 0; }
};

// A tensor that holds a value from launch `first` to launch `last`, both included.
struct Lifetime {
  Footprint needs;
  int first = 0;
  int last = 0;
};

struct Place {
  int memory = 0;
  int64_t offset = 0;
};

struct Placement {
  std::vector<Footprint> memories;
  std::vector<Place> places;  // One for each tensor.
};

// Lets tensors whose lifetimes do not overlap share memory. Buffers get offsets in arenas of at
// most `max_arena_bytes`, unless one alone is larger; textures take turns in whole textures.
Placement PlaceByLifetime(const std::vector<Lifetime>& tensors, int64_t alignment,
                          int64_t max_arena_bytes);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_SCHEDULE_PLACEMENT_H_
