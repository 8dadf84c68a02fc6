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

// What becomes of a picture whose proportions are not the input's. Each keeps it centred.
enum class Resize { kStretch, kCrop, kPad };

struct PictureOptions {
  Normalization normalization;  // In the model's order of channels.
  Resize resize = Resize::kStretch;
  bool is_bgr = false;  // Whether the model has blue first.
};

struct PictureAxes {
  int row = 0;  // Columns follow rows.
  int channel = 0;
};

// Of a shape [1x]HxWxC or [1x]CxHxW with 1, 3 or 4 channels.
absl::StatusOr<PictureAxes> FindPictureAxes(const Shape& shape);

// Where the model has a channel of an RGB or RGBA picture.
inline int64_t ModelChannel(int64_t channel, int64_t channels, bool is_bgr) {
  return is_bgr && channels >= 3 && channel < 3 ? 2 - channel : channel;
}

// Whether the bytes start as a PNG or JPEG file does.
bool IsPicture(absl::Span<const uint8_t> file);

// Turns the picture upright, and resizes it to `type`. A negative size is open, and becomes the
// picture's own. Integer types take the pixels as they are, less 128 for int8. Errors do not name
// the file.
absl::StatusOr<Tensor> DecodePicture(absl::Span<const uint8_t> file, TensorType type,
                                     const PictureOptions& options);

}  // namespace ingot::cli

#endif  // INGOT_TOOLS_CLI_PICTURE_H_
