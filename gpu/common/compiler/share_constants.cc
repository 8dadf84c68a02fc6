#include "gpu/common/compiler/share_constants.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/hash.h"

namespace ingot::compiler {
namespace {

// Where an earlier variant holds some bytes.
struct Home {
  const plan::Memory* memory = nullptr;
  int64_t offset = 0;
};
using Homes = std::map<Digest, Home>;

struct Place {
  int32_t memory = 0;
  int64_t offset = 0;

  auto operator<=>(const Place&) const = default;
};

// For each memory: whether it has constants that only bindings of their own reach.
std::vector<bool> FindMovable(const plan::Variant& variant) {
  std::vector<bool> is_movable;
  std::map<Place, int64_t> sizes;
  for (int32_t index = 0; index < variant.memories.size(); ++index) {
    is_movable.push_back(variant.memories[index].is_shared());
    for (const plan::Piece& piece : variant.memories[index].pieces) {
      sizes[{.memory = index, .offset = piece.offset}] = std::ssize(piece.data.span());
    }
  }
  for (const plan::Dispatch& dispatch : variant.dispatches) {
    for (const plan::Binding& binding : dispatch.bindings) {
      const auto piece = sizes.find({.memory = binding.memory, .offset = binding.offset});
      if (binding.kind != plan::BindingKind::kBuffer || piece == sizes.end() ||
          binding.bytes > piece->second) {
        is_movable[binding.memory] = false;
      }
    }
  }
  for (const plan::Port& port : variant.outputs) is_movable[port.memory] = false;
  for (const plan::Step& step : variant.steps) {
    if (step.kind == plan::Step::Kind::kRead) is_movable[step.memory] = false;
  }
  return is_movable;
}

void MoveIn(const Homes& homes, plan::Variant& variant) {
  const std::vector<bool> is_movable = FindMovable(variant);
  const int64_t alignment = variant.needed_limits.buffer_alignment;
  std::map<const plan::Memory*, int32_t> borrowed;
  std::map<Place, Place> moves;
  for (int32_t index = 0; index < is_movable.size(); ++index) {
    if (!is_movable[index]) continue;
    plan::Memory rest;
    for (plan::Piece& piece : std::exchange(variant.memories[index].pieces, {})) {
      Place& place = moves[{.memory = index, .offset = piece.offset}];
      const auto home = homes.find(HashOf(piece.data.span()));
      if (home == homes.end()) {
        place = {.memory = index, .offset = RoundUp(rest.bytes, alignment)};
        rest.bytes = place.offset + std::ssize(piece.data.span());
        rest.pieces.push_back({.offset = place.offset, .data = std::move(piece.data)});
        continue;
      }
      const auto [known, is_new] = borrowed.emplace(home->second.memory, variant.memories.size());
      if (is_new) variant.memories.push_back(*home->second.memory);
      place = {.memory = known->second, .offset = home->second.offset};
      variant.needed_limits.buffer_bytes =
          std::max(variant.needed_limits.buffer_bytes, home->second.memory->bytes);
    }
    variant.memories[index] = std::move(rest);
  }
  for (plan::Dispatch& dispatch : variant.dispatches) {
    for (plan::Binding& binding : dispatch.bindings) {
      const auto move = moves.find({.memory = binding.memory, .offset = binding.offset});
      if (move == moves.end()) continue;
      binding.memory = move->second.memory;
      binding.offset = move->second.offset;
    }
  }
}

}  // namespace

void ShareConstants(absl::Span<plan::Variant> variants) {
  Homes homes;
  for (size_t index = 1; index < variants.size(); ++index) {
    for (const plan::Memory& memory : variants[index - 1].memories) {
      if (memory.kind != plan::MemoryKind::kBuffer) continue;
      for (const plan::Piece& piece : memory.pieces) {
        homes.emplace(HashOf(piece.data.span()), Home{.memory = &memory, .offset = piece.offset});
      }
    }
    MoveIn(homes, variants[index]);
  }
}

}  // namespace ingot::compiler
