#include "gpu/common/runtime/upload_weights.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <functional>
#include <memory>
#include <mutex>

#include "gpu/common/base/pages.h"
#include "gpu/common/base/parallel.h"
#include "gpu/common/base/status_macros.h"
#include "serialization/plan_file.h"

namespace ingot::runtime {
namespace {

// Reading is what takes the time: one thread hashes and copies a tenth of what a link carries.
constexpr int kMostThreads = 12;
// With less, a thread does not repay pinning its part.
constexpr int64_t kLeastBytesForThread = 32 << 20;
constexpr size_t kPartBytes = 2 << 20;     // Of one transfer.
constexpr size_t kSliceBytes = 128 << 10;  // It stays in the cache between hashing and copying.

// The threads take turns with one queue, as no API lets several write one buffer at once.
class Uploader {
 public:
  explicit Uploader(Queue& queue) : queue_(queue) {}

  // `staging` is null, or has room for a part.
  absl::Status Upload(const WeightUpload& upload, uint8_t* staging) {
    const size_t part_bytes = upload.is_texture ? upload.bytes.size() : kPartBytes;
    if (part_bytes > kPartBytes) staging = nullptr;
    Hasher hasher;
    for (size_t start = 0; start < upload.bytes.size(); start += part_bytes) {
      const absl::Span<const uint8_t> part = upload.bytes.subspan(start, part_bytes);
      for (size_t done = 0; done < part.size(); done += kSliceBytes) {
        const absl::Span<const uint8_t> slice = part.subspan(done, kSliceBytes);
        if (upload.checksum) hasher.Add(slice);
        if (staging != nullptr) std::memcpy(staging + done, slice.data(), slice.size());
      }
      RETURN_IF_ERROR(Send({staging != nullptr ? staging : part.data(), part.size()},
                           *upload.memory, upload.offset + static_cast<int64_t>(start)));
      ReleaseMappedPages(part);
    }
    return upload.checksum ? plan::CheckDigest(hasher.digest(), *upload.checksum)
                           : absl::OkStatus();
  }

 private:
  absl::Status Send(absl::Span<const uint8_t> bytes, Memory& memory, int64_t offset) {
    const std::lock_guard lock(mutex_);
    return queue_.Upload(bytes, memory, offset);
  }

  Queue& queue_;
  std::mutex mutex_;
};

int ThreadsFor(const Device& device, const std::vector<WeightUpload>& uploads) {
  if (device.build_threads() == 1) return 1;
  int64_t bytes = 0;
  for (const WeightUpload& upload : uploads) bytes += std::ssize(upload.bytes);
  const auto most = std::min<int64_t>({ProcessorCount(), kMostThreads, std::ssize(uploads)});
  return static_cast<int>(std::max<int64_t>(std::min(bytes / kLeastBytesForThread, most), 1));
}

}  // namespace

absl::Status UploadWeights(Device& device, std::vector<WeightUpload> uploads) {
  // A hash cannot be divided among threads, so the longest must not come last.
  std::ranges::stable_sort(uploads, std::greater(),
                           [](const WeightUpload& upload) { return upload.bytes.size(); });
  const int threads = ThreadsFor(device, uploads);
  std::shared_ptr<void> pinned;
  if (threads > 1 && device.gains_from_pinning()) {
    pinned = device.AllocatePinned(threads * int64_t{kPartBytes}).value_or(nullptr);
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<Queue> queue, device.NewQueue());
  Uploader uploader(*queue);
  std::atomic<size_t> next = 0;
  RETURN_IF_ERROR(ParallelFor(threads, threads, [&](int thread) {
    uint8_t* staging = pinned ? static_cast<uint8_t*>(pinned.get()) + thread * kPartBytes : nullptr;
    for (size_t index = next++; index < uploads.size(); index = next++) {
      if (absl::Status sent = uploader.Upload(uploads[index], staging); !sent.ok()) {
        next = uploads.size();
        return sent;
      }
    }
    return absl::OkStatus();
  }));
  return queue->Wait();
}

}  // namespace ingot::runtime
