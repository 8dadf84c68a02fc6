#include "gpu/common/schedule/placement.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <vector>

#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/tensor_type.h"

namespace ingot {
namespace {

class Placer {
 public:
  explicit Placer(const std::vector<Lifetime>& tensors)
      : tensors_(tensors), places_(tensors.size()) {}

  // Takes the lowest gap that is large enough, in the first arena that has one.
  void PlaceBuffer(int tensor, int64_t alignment, int64_t max_arena_bytes) {
    const int64_t bytes = RoundUp(tensors_[tensor].needs.bytes, alignment);
    std::map<int, std::map<int64_t, int64_t>> taken;  // For each memory, from start to end.
    for (const int other : PlacedDuring(tensors_[tensor])) {
      int64_t& end = taken[places_[other].memory][places_[other].offset];
      end = std::max(end, places_[other].offset + RoundUp(tensors_[other].needs.bytes, alignment));
    }
    for (const int arena : arenas_) {
      int64_t offset = 0;
      for (const auto& [start, end] : taken[arena]) {
        if (start >= offset + bytes) break;
        offset = std::max(offset, end);
      }
      if (offset + bytes > max_arena_bytes) continue;
      memories_[arena].bytes = std::max(memories_[arena].bytes, offset + bytes);
      return Record(tensor, {.memory = arena, .offset = offset});
    }
    arenas_.push_back(Add({.bytes = bytes}));
    Record(tensor, {.memory = arenas_.back(), .offset = 0});
  }

  // Takes the free texture that has to grow least, if that beats a new one.
  void PlaceTexture(int tensor) {
    const Footprint& needs = tensors_[tensor].needs;
    std::set<int> taken;
    for (const int other : PlacedDuring(tensors_[tensor])) taken.insert(places_[other].memory);
    int best = -1;
    int64_t least_growth = needs.bytes;
    for (const int texture : textures_) {
      if (taken.contains(texture) || memories_[texture].texel != needs.texel) continue;
      const int64_t growth = Covering(memories_[texture], needs).bytes - memories_[texture].bytes;
      if (growth < least_growth) std::tie(best, least_growth) = std::tuple(texture, growth);
    }
    if (best < 0) best = textures_.emplace_back(Add(needs));
    memories_[best] = Covering(memories_[best], needs);
    Record(tensor, {.memory = best, .offset = 0});
  }

  Placement placement() const { return {.memories = memories_, .places = places_}; }

 private:
  static Footprint Covering(Footprint a, const Footprint& b) {
    a.width = std::max(a.width, b.width);
    a.height = std::max(a.height, b.height);
    a.bytes = int64_t{a.width} * a.height * 4 * SizeOf(a.texel);
    return a;
  }

  int Add(const Footprint& memory) {
    memories_.push_back(memory);
    return static_cast<int>(memories_.size()) - 1;
  }

  std::vector<int> PlacedDuring(const Lifetime& lifetime) {
    std::vector<int> found = alive_at_[lifetime.first];
    for (auto later = born_at_.upper_bound(lifetime.first);
         later != born_at_.end() && later->first <= lifetime.last; ++later) {
      found.push_back(later->second);
    }
    return found;
  }

  void Record(int tensor, Place place) {
    places_[tensor] = place;
    born_at_.emplace(tensors_[tensor].first, tensor);
    for (int launch = tensors_[tensor].first; launch <= tensors_[tensor].last; ++launch) {
      alive_at_[launch].push_back(tensor);
    }
  }

  const std::vector<Lifetime>& tensors_;
  std::vector<Footprint> memories_;
  std::vector<Place> places_;
  std::vector<int> arenas_;
  std::vector<int> textures_;
  std::map<int, std::vector<int>> alive_at_;
  std::multimap<int, int> born_at_;
};

}  // namespace

Footprint Footprint::Of(const TensorLayout& layout) {
  if (layout.storage != StorageKind::kTexture) return {.bytes = layout.bytes()};
  return {.bytes = layout.bytes(),
          .width = static_cast<int32_t>(layout.texture_width()),
          .height = static_cast<int32_t>(layout.texture_height()),
          .texel = layout.scalar};
}

// Largest first: small tensors then fill the gaps that large ones leave.
Placement PlaceByLifetime(const std::vector<Lifetime>& tensors, int64_t alignment,
                          int64_t max_arena_bytes) {
  std::vector<int> order(tensors.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return tensors[a].needs.bytes > tensors[b].needs.bytes; });
  Placer placer(tensors);
  for (const int tensor : order) {
    if (tensors[tensor].needs.is_texture()) {
      placer.PlaceTexture(tensor);
    } else {
      placer.PlaceBuffer(tensor, alignment, max_arena_bytes);
    }
  }
  return placer.placement();
}

}  // namespace ingot
