#include "tools/cli/output_picture.h"

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_WRITE_NO_STDIO
#include <stb/stb_image_write.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "gpu/api/runtime.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/tensor.h"
#include "tools/cli/picture.h"

namespace ingot::cli {
namespace {

constexpr int kJpegQuality = 95;
constexpr int64_t kLongestSide = 65535;   // JPEG's limit.
constexpr int64_t kMostValues = 1 << 29;  // The encoders count in ints.

struct Range {
  double black = 0;
  double white = 0;
};

// No model file says what its values mean. A usual range counts if it holds nearly all of them,
// since generated pictures overshoot a little. A depth map or a map of classes is stretched.
Range RangeOf(const Tensor& tensor, std::vector<double> values, int channels) {
  if (tensor.type().scalar == ScalarType::kInt8) return {.black = -128, .white = 127};
  if (tensor.type().scalar == ScalarType::kUint8) return {.black = 0, .white = 255};
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  std::vector<Range> usual = {{.black = 0, .white = 1}, {.black = -1, .white = 1}};
  if (channels > 1) usual.push_back({.black = 0, .white = 255});
  for (const Range range : usual) {
    const double margin = (range.white - range.black) / 10;
    const auto outside = std::count_if(values.begin(), values.end(), [&](double value) {
      return value < range.black - margin || value > range.white + margin;
    });
    if (outside <= values.size() / 100) return range;
  }
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  return {.black = *least, .white = *most > *least ? *most : *least + 1};
}

void Append(void* file, void* data, int size) {
  static_cast<std::string*>(file)->append(static_cast<const char*>(data), size);
}

absl::StatusOr<OutputPicture> Encode(const std::string& name, const Tensor& tensor,
                                     PictureAxes axes, PictureFormat format, bool is_bgr) {
  const int64_t rows = tensor.shape()[axes.row];
  const int64_t columns = tensor.shape()[axes.row + 1];
  const int channels = tensor.shape()[axes.channel];
  if (std::max(rows, columns) > kLongestSide || tensor.size() > kMostValues) {
    return absl::InvalidArgumentError(
        absl::StrCat("output \"", name, "\" is too large for --picture. Use -o DIR."));
  }
  const std::vector<double> values = tensor.ToDoubles();
  const Range range = RangeOf(tensor, values, channels);
  const Shape strides = RowMajorStrides(tensor.shape());
  std::vector<uint8_t> pixels(values.size());
  for (int64_t index = 0; index < pixels.size(); ++index) {
    const int64_t channel = ModelChannel(index % channels, channels, is_bgr);
    const double value =
        values[index / channels * strides[axes.row + 1] + channel * strides[axes.channel]];
    const double level = (value - range.black) / (range.white - range.black);
    pixels[index] = level > 0 ? std::lround(255 * std::min(level, 1.0)) : 0;  // A NaN is black.
  }

  OutputPicture picture = {
      .description = absl::StrFormat("output \"%s\", %dx%d, with %.4g as black and %.4g as white",
                                     name, columns, rows, range.black, range.white)};
  const int is_done = format == PictureFormat::kJpeg
                          ? stbi_write_jpg_to_func(Append, &picture.file, columns, rows, channels,
                                                   pixels.data(), kJpegQuality)
                          : stbi_write_png_to_func(Append, &picture.file, columns, rows, channels,
                                                   pixels.data(), 0);
  if (is_done == 0) return absl::ResourceExhaustedError("out of memory for the picture");
  return picture;
}

}  // namespace

absl::StatusOr<OutputPicture> EncodePicture(absl::Span<const TensorInfo> infos,
                                            absl::Span<const Tensor> outputs, PictureFormat format,
                                            bool is_bgr) {
  std::vector<std::string> shapes;
  for (int index = 0; index < outputs.size(); ++index) {
    Shape shape = outputs[index].shape();
    shapes.push_back(ShapeText(shape));
    if (shape.size() == 2) shape.push_back(1);
    const absl::StatusOr<PictureAxes> axes = FindPictureAxes(shape);
    if (axes.ok() && outputs[index].size() > 0 && shape[axes->row] > 1 &&
        shape[axes->row + 1] > 1) {
      return Encode(infos[index].name, outputs[index].Reshaped(shape), *axes, format, is_bgr);
    }
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "--picture needs an output of HxW, 1xHxWxC or 1xCxHxW with 1, 3 or 4 channels, not ",
      absl::StrJoin(shapes, " or "), ". Use -o DIR."));
}

}  // namespace ingot::cli
