#ifndef INGOT_GPU_COMMON_COMPILER_PLACEMENT_H_
#define INGOT_GPU_COMMON_COMPILER_PLACEMENT_H_

#include <cstdint>
#include <vector>

#include "serialization/plan.h"

namespace ingot::compiler {

// A tensor that holds a value from launch `first` to launch `last`, both included.
struct Lifetime {
  plan::Memory needs;
  int first = 0;
  int last = 0;
};

struct Place {
  int memory = 0;
  int64_t offset = 0;
};

// Lets tensors whose lifetimes do not overlap share memory, and adds that to `memories`. Buffers
// get offsets in arenas of at most `max_arena_bytes`, unless one alone is larger; textures take
// turns in whole textures.
std::vector<Place> PlaceByLifetime(const std::vector<Lifetime>& tensors, int64_t alignment,
                                   int64_t max_arena_bytes, std::vector<plan::Memory>& memories);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_PLACEMENT_H_
