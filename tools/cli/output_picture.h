#ifndef INGOT_TOOLS_CLI_OUTPUT_PICTURE_H_
#define INGOT_TOOLS_CLI_OUTPUT_PICTURE_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/api/runtime.h"
#include "gpu/common/ir/tensor.h"

// `ingot run --picture`.
namespace ingot::cli {

struct OutputPicture {
  std::string file;         // Its bytes.
  std::string description;  // Which output it shows, and which values became black and white.
};

enum class PictureFormat { kPng, kJpeg };

// Of the first output whose shape is HxW, [1x]HxWxC or [1x]CxHxW, with 1, 3 or 4 channels.
absl::StatusOr<OutputPicture> EncodePicture(absl::Span<const TensorInfo> infos,
                                            absl::Span<const Tensor> outputs, PictureFormat format,
                                            bool is_bgr);

}  // namespace ingot::cli

#endif  // INGOT_TOOLS_CLI_OUTPUT_PICTURE_H_
