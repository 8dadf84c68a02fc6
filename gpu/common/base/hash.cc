#include "gpu/common/base/hash.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/bytes.h"
#include "xxhash.h"

namespace ingot {

std::string Digest::Hex() const {
  return absl::StrCat(absl::Hex(high, absl::kZeroPad16), absl::Hex(low, absl::kZeroPad16));
}

Digest HashOf(absl::Span<const uint8_t> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {.low = hash.low64, .high = hash.high64};
}

Digest HashOf(absl::string_view text) { return HashOf(AsBytes(text)); }

}  // namespace ingot
