#include "gpu/common/base/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace ingot {
namespace {

constexpr size_t kLeastOwnPagesBytes = 64 << 10;
// Up to this size, one call maps a file faster than a fault for every few pages.
constexpr size_t kSmallFileBytes = 64 << 20;

// The large mapped files. Releasing any other pages would lose their contents.
struct Mappings {
  std::mutex mutex;
  std::map<const uint8_t*, size_t> sizes;
};

Mappings& LargeMappings() {
  static auto* const mappings = new Mappings;
  return *mappings;
}

bool IsInLargeMapping(absl::Span<const uint8_t> bytes) {
  Mappings& mappings = LargeMappings();
  const std::lock_guard lock(mappings.mutex);
  auto mapping = mappings.sizes.upper_bound(bytes.data());
  return mapping != mappings.sizes.begin() &&
         (--mapping, bytes.end() <= mapping->first + mapping->second);
}

void Release(const uint8_t* start, size_t size) {
  const size_t before = reinterpret_cast<uintptr_t>(start) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<uint8_t*>(start - before), before + size, MADV_DONTNEED);
}

}  // namespace

NewBytes AllocateZeros(size_t size) {
  void* pages = size < kLeastOwnPagesBytes ? MAP_FAILED
                                           : mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) {
    const auto heap = std::make_shared<std::vector<uint8_t>>(size);
    return {.data = heap->data(), .shared = {heap, *heap}};
  }
  madvise(pages, size, MADV_HUGEPAGE);
  auto* const data = static_cast<uint8_t*>(pages);
  const std::shared_ptr<void> owner(pages, [size](void* start) { munmap(start, size); });
  return {.data = data, .shared = {owner, {data, size}}};
}

std::optional<SharedBytes> MapPages(int file, size_t size) {
  const bool is_small = size <= kSmallFileBytes;
  void* pages =
      mmap(nullptr, size, PROT_READ, MAP_PRIVATE | (is_small ? MAP_POPULATE : 0), file, 0);
  if (pages == MAP_FAILED) return std::nullopt;
  const auto* const data = static_cast<const uint8_t*>(pages);
  const std::shared_ptr<void> owner(pages, [=](void* start) {
    if (!is_small) {
      const std::lock_guard lock(LargeMappings().mutex);
      LargeMappings().sizes.erase(data);
    }
    munmap(start, size);
  });
  if (!is_small) {
    const std::lock_guard lock(LargeMappings().mutex);
    LargeMappings().sizes[data] = size;
  }
  return SharedBytes(owner, {data, size});
}

void ReleaseMappedPages(absl::Span<const uint8_t> bytes) {
  if (!bytes.empty() && IsInLargeMapping(bytes)) Release(bytes.data(), bytes.size());
}

void ReleaseAllMappedPages() {
  const std::lock_guard lock(LargeMappings().mutex);
  for (const auto& [start, size] : LargeMappings().sizes) Release(start, size);
}

}  // namespace ingot
