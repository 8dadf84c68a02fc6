#ifndef INGOT_SERIALIZATION_BLOB_HASHES_H_
#define INGOT_SERIALIZATION_BLOB_HASHES_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/hash.h"
#include "gpu/common/base/parallel.h"

namespace ingot::plan {

// Hashes blobs on several threads, each once however often it is listed. They must outlive it.
class BlobHashes {
 public:
  explicit BlobHashes(absl::Span<const SharedBytes> blobs) {
    constexpr size_t kLeastBytesForThread = 8 << 20;
    std::vector<std::pair<const Place, Digest>*> entries;
    size_t bytes = 0;
    for (const SharedBytes& blob : blobs) {
      const auto [entry, is_new] = known_.try_emplace({blob.data(), blob.size()});
      if (!is_new) continue;
      entries.push_back(&*entry);
      bytes += blob.size();
    }
    const auto threads =
        static_cast<int>(std::min<size_t>(bytes / kLeastBytesForThread, ProcessorCount()));
    ParallelFor(static_cast<int>(entries.size()), threads, [&](int index) {
      auto& [place, hash] = *entries[index];
      hash = HashOf(absl::MakeSpan(place.first, place.second));
      return absl::OkStatus();
    }).IgnoreError();
  }

  // It need not have been listed.
  Digest Of(const SharedBytes& blob) const {
    const auto found = known_.find({blob.data(), blob.size()});
    return found != known_.end() ? found->second : HashOf(blob.span());
  }

 private:
  using Place = std::pair<const uint8_t*, size_t>;

  std::map<Place, Digest> known_;
};

}  // namespace ingot::plan

#endif  // INGOT_SERIALIZATION_BLOB_HASHES_H_
