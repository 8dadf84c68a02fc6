#ifndef INGOT_SERIALIZATION_CACHE_H_
#define INGOT_SERIALIZATION_CACHE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/hash.h"
#include "serialization/plan.h"
#include "serialization/tuning_file.h"

namespace ingot::plan {

// A folder of .ingot files named by key, and one file of tuning results. Any number of threads and
// processes may use it at once. docs/cache.md has the rules.
class Cache {
 public:
  struct Entry {
    std::string path;
    int64_t bytes = 0;
    int64_t last_used_ns = 0;
  };

  // An empty `folder` is the user's default; that fails without a home. Nothing is created yet.
  static absl::StatusOr<Cache> At(std::string folder, int64_t max_bytes);

  std::string PathOf(const Digest& key) const;

  // Maps the entry, and notes that it was used. kNotFound if there is none.
  absl::StatusOr<SharedBytes> Find(const Digest& key) const;

  // Replaces the entry, and evicts others as far as the size limit asks.
  absl::Status Store(const Digest& key, const Variant& variant) const;

  TuningResults FindTuning() const;  // None where the file is missing or damaged.
  absl::Status AddTuning(const TuningResults& results) const;

  absl::StatusOr<std::vector<Entry>> List() const;  // Most recently used first.
  absl::Status Clear() const;

 private:
  Cache(std::string folder, int64_t max_bytes);

  std::string TuningPath() const;
  absl::StatusOr<std::vector<std::string>> FileNames() const;
  void RemoveLeftovers() const;
  void Evict() const;

  std::string folder_;
  int64_t max_bytes_;
};

}  // namespace ingot::plan

#endif  // INGOT_SERIALIZATION_CACHE_H_
