#include "gpu/cl/pocl_binary.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "gpu/common/base/hash.h"

namespace ingot::cl {
namespace {

constexpr uint32_t kKnownVersion = 9;  // PoCL 3.1's.
constexpr absl::string_view kBitcodeName = "/program.bc";

// A binary's start, up to the content of its first file. The kernels follow that file.
struct [[gnu::packed]] Start {
  char magic[8];
  uint64_t device;
  uint32_t version;
  uint32_t kernel_count;
  uint64_t flags;
  uint32_t file_count;
  char folder[41];

  uint64_t file_bytes;  // Of the next three fields and the content.
  uint32_t name_bytes;
  char name[kBitcodeName.size()];
  uint32_t content_bytes;
};

constexpr size_t kFileHeaderBytes = sizeof(Start) - offsetof(Start, name_bytes);

std::optional<Start> ReadStart(absl::Span<const uint8_t> binary) {
  Start start = {};
  if (binary.size() < sizeof(start)) return std::nullopt;
  std::memcpy(&start, binary.data(), sizeof(start));
  if (std::memcmp(start.magic, "poclbin", sizeof(start.magic)) != 0 ||
      start.version != kKnownVersion || start.file_count != 1) {
    return std::nullopt;
  }
  return start;
}

void SetFolder(const Digest& digest, Start& start) {
  const std::string folder = absl::StrCat("IN/GOT__", digest.Hex());  // PoCL's pattern and length.
  std::memcpy(start.folder, folder.c_str(), sizeof(start.folder));
}

SharedBytes Join(const Start& start, size_t zeros, absl::Span<const uint8_t> rest) {
  std::vector<uint8_t> bytes(sizeof(start) + zeros);
  std::memcpy(bytes.data(), &start, sizeof(start));
  bytes.insert(bytes.end(), rest.begin(), rest.end());
  return SharedBytes::Own(std::move(bytes));
}

}  // namespace

SharedBytes MakePoclBinaryReproducible(SharedBytes binary) {
  std::optional<Start> start = ReadStart(binary.span());
  if (!start || absl::string_view(start->name, sizeof(start->name)) != kBitcodeName ||
      start->file_bytes != kFileHeaderBytes + start->content_bytes ||
      start->content_bytes > binary.size() - sizeof(Start)) {
    return binary;
  }
  const absl::Span<const uint8_t> kernels =
      binary.span().subspan(sizeof(Start) + start->content_bytes);
  SetFolder(HashOf(kernels), *start);
  // PoCL insists on a file here, so one byte under another name takes the bitcode's place.
  std::memcpy(start->name, "/no_bitcode", sizeof(start->name));
  start->content_bytes = 1;
  start->file_bytes = kFileHeaderBytes + 1;
  return Join(*start, 1, kernels);
}

SharedBytes MakePoclBinarySafeToLoad(SharedBytes binary) {
  const char* uses_cache = std::getenv("POCL_KERNEL_CACHE");
  std::optional<Start> start = ReadStart(binary.span());
  if (!start || uses_cache == nullptr || uses_cache[0] == '1') return binary;
  static std::atomic<int> loads = 0;
  const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
  SetFolder(HashOf(absl::StrCat(getpid(), " ", loads++, " ", now)), *start);
  return Join(*start, 0, binary.span().subspan(sizeof(Start)));
}

}  // namespace ingot::cl
