#ifndef INGOT_GPU_COMMON_BASE_HASH_H_
#define INGOT_GPU_COMMON_BASE_HASH_H_

#include <compare>
#include <cstdint>
#include <memory>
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

// HashOf, for bytes that come in parts.
class Hasher {
 public:
  Hasher();
  ~Hasher();

  void Add(absl::Span<const uint8_t> bytes);
  Digest digest() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_BASE_HASH_H_
