#ifndef INGOT_TOOLS_CLI_PICTURE_H_
#define INGOT_TOOLS_CLI_PICTURE_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/tensor.h"

namespace ingot::cli {

// value = (pixel / 255 - mean) / deviation. Each has one number, or one for each channel.
struct Normalization {
  std::vector<double> mean = {0};
  std::vector<double> deviation = {1};

  bool operator==(const Normalization&) const = default;
};

// Whether the bytes start as a PNG or JPEG file does.
bool IsPicture(absl::Span<const uint8_t> file);

// Turns the picture upright, and stretches it to `type`, whose shape is [1x]HxWxC or [1x]CxHxW with
// 1, 3 or 4 channels. A negative size is open, and becomes the picture's own. Integer types take
// the pixels as they are, less 128 for int8. Errors do not name the file.
absl::StatusOr<Tensor> DecodePicture(absl::Span<const uint8_t> file, TensorType type,
                                     const Normalization& normalization);

}  // namespace ingot::cli

#endif  // INGOT_TOOLS_CLI_PICTURE_H_
