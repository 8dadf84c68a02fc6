#include "gpu/common/compiler/constant_pool.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/hash.h"
#include "gpu/common/base/pages.h"
#include "gpu/common/base/parallel.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/compiler/packing.h"

namespace ingot::compiler {
namespace {

constexpr int64_t kLargeBytes = 1 << 20;

// The hashes of its parts, which threads can share. No file holds it.
std::string KeyOf(absl::Span<const uint8_t> bytes) {
  std::vector<Digest> parts(DivideRoundUp(std::ssize(bytes), kLargeBytes));
  ParallelRanges(std::ssize(bytes), kLargeBytes, [&](int64_t first, int64_t end) {
    parts[first / kLargeBytes] = HashOf(bytes.subspan(first, end - first));
  });
  return HashOf(SharedBytes::Own(std::move(parts)).span()).Hex();
}

}  // namespace

absl::StatusOr<SharedBytes> ConstantPool::Get(const Graph& graph, const Contents& contents) {
  const auto [first, end] = by_value_.equal_range(contents.tensor);
  for (auto known = first; known != end && contents.tensor != Contents::kNoTensor; ++known) {
    if (known->second.first == contents.layout) return known->second.second;
  }
  ASSIGN_OR_RETURN(const SharedBytes packed, Pack(graph, contents));
  const SharedBytes& held = by_hash_.emplace(KeyOf(packed.span()), packed).first->second;
  // The model's file and the packed weights are then never both held whole.
  if (packed.size() >= kLargeBytes) ReleaseAllMappedPages();
  by_value_.emplace(contents.tensor, std::pair(contents.layout, held));
  return held;
}

Place ConstantPool::PlaceInBuffer(const SharedBytes& data, int64_t bytes, int64_t alignment,
                                  int64_t capacity) {
  const auto [known, is_new] = places_.try_emplace({data.data(), data.size()});
  if (!is_new) return known->second;
  if (buffers_.empty() || RoundUp(buffers_.back().bytes, alignment) + bytes > capacity)
    buffers_.emplace_back();
  plan::Memory& buffer = buffers_.back();
  const int64_t offset = RoundUp(buffer.bytes, alignment);
  buffer.bytes = offset + bytes;
  buffer.pieces.push_back({.offset = offset, .data = data});
  return known->second = {.memory = static_cast<int>(buffers_.size()) - 1, .offset = offset};
}

void ConstantPool::Complete(plan::Variant& variant) const {
  std::set<int> bound_whole;
  for (const plan::Dispatch& dispatch : variant.dispatches) {
    for (const plan::Binding& binding : dispatch.bindings) {
      if (binding.kind != plan::BindingKind::kBuffer) bound_whole.insert(binding.memory);
    }
  }
  for (int number = 0; number < variant.memories.size(); ++number) {
    plan::Memory& memory = variant.memories[number];
    if (!memory.is_shared() || bound_whole.contains(number)) continue;
    const SharedBytes& first = memory.pieces[0].data;
    const auto place = places_.find({first.data(), first.size()});
    if (place == places_.end() || place->second.offset != 0) continue;
    memory = buffers_[place->second.memory];
    variant.needed_limits.buffer_bytes = std::max(variant.needed_limits.buffer_bytes, memory.bytes);
  }
}

}  // namespace ingot::compiler
