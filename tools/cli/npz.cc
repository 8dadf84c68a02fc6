#include "tools/cli/npz.h"

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_NO_LINEAR
#define STBI_NO_STDIO
#define STBI_ONLY_ZLIB
#define STBI_SUPPORT_ZLIB
#include <stb/stb_image.h>

#include <array>
#include <climits>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"

namespace ingot::cli {
namespace {

// The offsets below are those of ZIP's records, which start with these.
constexpr absl::string_view kMember = "PK\3\4";
constexpr absl::string_view kEntry = "PK\1\2";
constexpr absl::string_view kEnd = "PK\5\6";
constexpr uint64_t kMemberBytes = 30;
constexpr uint64_t kEntryBytes = 46;
constexpr uint64_t kStored = 0;
constexpr uint64_t kDeflated = 8;
constexpr uint64_t kMostCompression = 1032;  // That deflate can reach.

// What lies outside the text reads as nothing, or as zeros.
absl::string_view Part(absl::string_view text, uint64_t start, uint64_t length = UINT64_MAX) {
  return start > text.size() ? absl::string_view() : text.substr(start, length);
}

uint64_t Number(absl::string_view record, uint64_t start, int bytes) {
  uint64_t number = 0;
  for (int shift = 0; const uint8_t byte : Part(record, start, bytes)) {
    number |= uint64_t{byte} << 8 * shift++;
  }
  return number;
}

uint32_t Crc32(absl::Span<const uint8_t> bytes) {
  std::array<uint32_t, 256> table = {};
  for (uint32_t index = 0; index < table.size(); ++index) {
    uint32_t& rest = table[index] = index;
    for (int bit = 0; bit < 8; ++bit) rest = rest >> 1 ^ (rest & 1 ? 0xedb88320 : 0);
  }
  uint32_t crc = UINT32_MAX;
  for (const uint8_t byte : bytes) crc = crc >> 8 ^ table[(crc ^ byte) & 0xff];
  return ~crc;
}

absl::Status Damaged() {
  return absl::DataLossError(
      "the .npz archive is damaged, or above 2 GiB. Save it again, or give .npy files");
}

}  // namespace

bool IsNpz(absl::Span<const uint8_t> file) {
  const absl::string_view text = AsText(file);
  return absl::StartsWith(text, kMember) &&
         absl::EndsWith(Part(text, kMemberBytes, Number(text, 26, 2)), ".npy");
}

absl::StatusOr<std::vector<NpzMember>> ListNpz(const SharedBytes& file) {
  const absl::string_view text = AsText(file.span());
  const absl::string_view end = Part(text, text.rfind(kEnd));
  absl::string_view entry = Part(text, Number(end, 16, 4));
  std::vector<NpzMember> members(Number(end, 10, 2));
  for (NpzMember& member : members) {
    const uint64_t offset = Number(entry, 42, 4);
    const absl::string_view header = Part(text, offset);
    const uint64_t start = offset + kMemberBytes + Number(header, 26, 2) + Number(header, 28, 2);
    const uint64_t stored = Number(entry, 20, 4);
    const uint64_t method = Number(entry, 10, 2);
    if (!absl::StartsWith(entry, kEntry) || !absl::StartsWith(header, kMember) ||
        start + stored > text.size() || (method != kStored && method != kDeflated)) {
      return Damaged();
    }
    const absl::string_view name = Part(entry, kEntryBytes, Number(entry, 28, 2));
    member = {.name = std::string(absl::StripSuffix(name, ".npy")),
              .stored = file.Part(start, stored),
              .is_deflated = method == kDeflated,
              .bytes = Number(entry, 24, 4),
              .checksum = static_cast<uint32_t>(Number(entry, 16, 4))};
    entry = Part(entry, kEntryBytes + name.size() + Number(entry, 30, 2) + Number(entry, 32, 2));
  }
  if (members.empty()) return Damaged();
  return members;
}

absl::StatusOr<SharedBytes> Extract(const NpzMember& member) {
  SharedBytes content = member.stored;
  if (member.is_deflated) {
    if (member.bytes > INT_MAX || content.size() > INT_MAX / 2 ||
        member.bytes > kMostCompression * content.size()) {
      return Damaged();
    }
    // The decoder reads ahead, past the end of the stream.
    std::string deflated(AsText(content.span()));
    deflated.append(sizeof(uint64_t), '\0');
    std::vector<uint8_t> inflated(member.bytes);
    stbi_zlib_decode_noheader_buffer(reinterpret_cast<char*>(inflated.data()),
                                     static_cast<int>(inflated.size()), deflated.data(),
                                     static_cast<int>(deflated.size()));
    content = SharedBytes::Own(std::move(inflated));
  }
  if (Crc32(content.span()) != member.checksum) return Damaged();
  return content;
}

}  // namespace ingot::cli
