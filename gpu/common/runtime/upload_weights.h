#ifndef INGOT_GPU_COMMON_RUNTIME_UPLOAD_WEIGHTS_H_
#define INGOT_GPU_COMMON_RUNTIME_UPLOAD_WEIGHTS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "gpu/common/base/hash.h"
#include "gpu/common/runtime/device.h"

namespace ingot::runtime {

struct WeightUpload {
  absl::Span<const uint8_t> bytes;
  std::optional<Digest> checksum;  // Absent where they need no check.
  Memory* memory = nullptr;
  int64_t offset = 0;
  bool is_texture = false;
};

// Checks and uploads in one pass over the bytes, and waits. Those of a mapped file do not stay in
// the process. After an error, the memories must not be used.
absl::Status UploadWeights(Device& device, std::vector<WeightUpload> uploads);

}  // namespace ingot::runtime

#endif  // INGOT_GPU_COMMON_RUNTIME_UPLOAD_WEIGHTS_H_
