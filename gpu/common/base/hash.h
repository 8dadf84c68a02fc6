#ifndef INGOT_GPU_COMMON_BASE_HASH_H_
#define INGOT_GPU_COMMON_BASE_HASH_H_

#include <compare>
#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace ingot {

// XXH3, 128 bits: the same on every machine and in every version. It catches accidents, not malice.
struct Digest {
  uint64_t low = 0;
  uint64_t high = 0;

  std::string Hex() const;  // 32 lower-case digits.
  auto operator<=>(const Digest&) const = default;
};

Digest HashOf(absl::Span<const uint8_t> bytes);
Digest HashOf(absl::string_view text);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_BASE_HASH_H_
