#ifndef INGOT_SERIALIZATION_HEADER_H_
#define INGOT_SERIALIZATION_HEADER_H_

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/hash.h"

namespace ingot::plan {

inline constexpr std::array<uint8_t, 8> kMagic = {0x89, 'I', 'N', 'G', 'O', 'T', '\r', '\n'};
inline constexpr uint64_t kFormatVersion = 2;  // The newest. Features take the place of a third.
// What a variant of format 2 may need of its reader. docs/file-format.md says when to add one.
inline constexpr char kSizesFeature[] = "sizes";
inline constexpr char kStepsFeature[] = "steps";
inline constexpr char kStateFeature[] = "state";
inline constexpr char kFunctionsFeature[] = "functions";
inline constexpr char kVulkanFeature[] = "vulkan";
inline constexpr std::array kFeatures = {kSizesFeature, kStepsFeature, kStateFeature,
                                         kFunctionsFeature, kVulkanFeature};

inline constexpr int64_t kBlobAlignment = 64;

// The first bytes of a file. Every version of the format keeps this layout.
struct Header {
  std::array<uint8_t, 8> magic = kMagic;
  uint64_t version = kFormatVersion;
  uint64_t file_bytes = 0;
  uint64_t plan_bytes = 0;
  Digest plan_checksum;
  Digest checksum;

  Digest ComputeChecksum() const {
    return HashOf({reinterpret_cast<const uint8_t*>(this), offsetof(Header, checksum)});
  }
  uint64_t data_offset() const {
    return RoundUp(static_cast<int64_t>(sizeof(Header) + plan_bytes), kBlobAlignment);
  }
};

static_assert(sizeof(Header) == 64 && std::endian::native == std::endian::little);

}  // namespace ingot::plan

#endif  // INGOT_SERIALIZATION_HEADER_H_
