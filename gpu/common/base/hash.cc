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

struct Hasher::State {
  XXH3_state_t hash;
};

Hasher::Hasher() : state_(std::make_unique<State>()) { XXH3_128bits_reset(&state_->hash); }
Hasher::~Hasher() = default;

void Hasher::Add(absl::Span<const uint8_t> bytes) {
  XXH3_128bits_update(&state_->hash, bytes.data(), bytes.size());
}

Digest Hasher::digest() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(&state_->hash);
  return {.low = hash.low64, .high = hash.high64};
}

}  // namespace ingot
