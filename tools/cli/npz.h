#ifndef INGOT_TOOLS_CLI_NPZ_H_
#define INGOT_TOOLS_CLI_NPZ_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/common/base/bytes.h"

// NumPy's .npz format: a ZIP archive of .npy files. Errors do not name the file.
namespace ingot::cli {

struct NpzMember {
  std::string name;  // Without ".npy".
  SharedBytes stored;
  bool is_deflated = false;
  uint64_t bytes = 0;
  uint32_t checksum = 0;
};

bool IsNpz(absl::Span<const uint8_t> file);

// In the archive's order.
absl::StatusOr<std::vector<NpzMember>> ListNpz(const SharedBytes& file);

// The member's .npy file.
absl::StatusOr<SharedBytes> Extract(const NpzMember& member);

}  // namespace ingot::cli

#endif  // INGOT_TOOLS_CLI_NPZ_H_
