#ifndef INGOT_GPU_COMMON_BASE_BYTES_H_
#define INGOT_GPU_COMMON_BASE_BYTES_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace ingot {

inline absl::Span<const uint8_t> AsBytes(absl::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline absl::string_view AsText(absl::Span<const uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Immutable bytes that keep their owner, such as a mapped file, alive. Copies share them.
class SharedBytes {
 public:
  SharedBytes() = default;
  SharedBytes(std::shared_ptr<const void> owner, absl::Span<const uint8_t> bytes)
      : owner_(std::move(owner)), bytes_(bytes) {}

  template <typename T>
  static SharedBytes Own(std::vector<T> values) {
    auto owner = std::make_shared<const std::vector<T>>(std::move(values));
    return {owner, {reinterpret_cast<const uint8_t*>(owner->data()), owner->size() * sizeof(T)}};
  }

  const uint8_t* data() const { return bytes_.data(); }
  size_t size() const { return bytes_.size(); }
  bool empty() const { return bytes_.empty(); }
  absl::Span<const uint8_t> span() const { return bytes_; }

  // The caller has checked that the range lies inside.
  SharedBytes Part(size_t offset, size_t size) const { return {owner_, {data() + offset, size}}; }

 private:
  std::shared_ptr<const void> owner_;
  absl::Span<const uint8_t> bytes_;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_BASE_BYTES_H_
