#ifndef INGOT_GPU_COMMON_BASE_PAGES_H_
#define INGOT_GPU_COMMON_BASE_PAGES_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/types/span.h"
#include "gpu/common/base/bytes.h"

// Memory for weights, which goes back to the system as soon as it can. All is thread-safe.
namespace ingot {

struct NewBytes {
  uint8_t* data = nullptr;  // To fill them through, before `shared` is passed on.
  SharedBytes shared;
};

// The heap would keep what is freed, and clear it on one thread.
NewBytes AllocateZeros(size_t size);

// The start of an open file, read-only. Where it is absent, `errno` says why.
std::optional<SharedBytes> MapPages(int file, size_t size);

// These take the pages of mapped files out of the process, which gets them back if it reads them
// again. The first leaves bytes alone that are not from MapPages.
void ReleaseMappedPages(absl::Span<const uint8_t> bytes);
void ReleaseAllMappedPages();

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_BASE_PAGES_H_
