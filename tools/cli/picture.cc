#include "tools/cli/picture.h"

#define STB_IMAGE_IMPLEMENTATION
#define STBI_NO_LINEAR
#define STBI_NO_STDIO
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#include <stb/stb_image.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/tensor.h"
#include "tools/cli/orientation.h"

namespace ingot::cli {
namespace {

// Above the 200 million of the largest phone cameras.
constexpr int64_t kMaxPixels = 1 << 28;

struct Pixels {
  int64_t height = 0;
  int64_t width = 0;
  bool has_16_bits = false;      // In the file.
  std::vector<uint16_t> values;  // From 0 to 65535, channels innermost.
};

// As a viewer shows them.
absl::StatusOr<Pixels> ReadPixels(absl::Span<const uint8_t> file, int channels) {
  const int size = std::min<size_t>(file.size(), INT_MAX);
  int width = 0;
  int height = 0;
  if (stbi_info_from_memory(file.data(), size, &width, &height, nullptr) != 0 &&
      int64_t{width} * height > kMaxPixels) {
    return absl::InvalidArgumentError(absl::StrCat("the picture has ", width, "x", height,
                                                   " pixels; the limit is ", kMaxPixels,
                                                   ". Shrink it."));
  }
  int stored_channels = 0;
  const std::unique_ptr<uint16_t, void (*)(void*)> stored(
      stbi_load_16_from_memory(file.data(), size, &width, &height, &stored_channels, channels),
      stbi_image_free);
  if (stored == nullptr) {
    const char* reason = stbi_failure_reason();
    return absl::InvalidArgumentError(absl::StrCat(
        "the picture cannot be decoded (", reason ? reason : "damaged", "). Save it again."));
  }
  const Orientation orientation = ReadOrientation(AsText(file));
  Pixels pixels = {.height = height,
                   .width = width,
                   .has_16_bits = stbi_is_16_bit_from_memory(file.data(), size) != 0};
  if (orientation.transposes) std::swap(pixels.height, pixels.width);
  pixels.values.resize(pixels.height * pixels.width * channels);
  uint16_t* next = pixels.values.data();
  for (int64_t y = 0; y < pixels.height; ++y) {
    for (int64_t x = 0; x < pixels.width; ++x) {
      int64_t row = orientation.transposes ? x : y;
      int64_t column = orientation.transposes ? y : x;
      if (orientation.reverses_rows) row = height - 1 - row;
      if (orientation.reverses_columns) column = width - 1 - column;
      next = std::copy_n(stored.get() + (row * width + column) * channels, channels, next);
    }
  }
  return pixels;
}

// Resizes the middle axis of [any, from, inner] with a triangle filter, which widens when shrinking
// so that every pixel counts.
template <typename Pixel>
std::vector<float> ResizeAxis(absl::Span<const Pixel> pixels, int64_t from, int64_t to,
                              int64_t inner) {
  const int64_t outer = pixels.size() / (from * inner);
  const double scale = static_cast<double>(from) / to;
  const double radius = std::max(scale, 1.0);
  std::vector<float> resized(outer * to * inner);
  for (int64_t line = 0; line < outer * to; ++line) {
    const double centre = (line % to + 0.5) * scale - 0.5;
    const int64_t first = std::max<int64_t>(0, std::ceil(centre - radius));
    const int64_t last = std::min<int64_t>(from - 1, std::floor(centre + radius));
    float* sums = &resized[line * inner];
    float total = 0;
    for (int64_t tap = first; tap <= last; ++tap) {
      const float weight = 1 - std::abs(tap - centre) / radius;
      const Pixel* source = &pixels[(line / to * from + tap) * inner];
      for (int64_t i = 0; i < inner; ++i) sums[i] += weight * source[i];
      total += weight;
    }
    for (int64_t i = 0; i < inner; ++i) sums[i] /= total;
  }
  return resized;
}

struct Size {
  int64_t rows = 0;
  int64_t columns = 0;
};

// The largest size within `frame` that has the proportions of `shape`.
Size LargestWithin(Size frame, Size shape) {
  const double scale = std::min(static_cast<double>(frame.rows) / shape.rows,
                                static_cast<double>(frame.columns) / shape.columns);
  return {.rows = std::max(1L, std::lround(shape.rows * scale)),
          .columns = std::max(1L, std::lround(shape.columns * scale))};
}

// Cuts, or adds black, equally on opposite sides.
template <typename Pixel>
std::vector<Pixel> Reframe(std::vector<Pixel> pixels, Size from, Size to, int64_t channels) {
  if (from.rows == to.rows && from.columns == to.columns) return pixels;
  const Size kept = {.rows = std::min(from.rows, to.rows),
                     .columns = std::min(from.columns, to.columns)};
  const auto start = [&](Size size, int64_t row) {
    return (((size.rows - kept.rows) / 2 + row) * size.columns +
            (size.columns - kept.columns) / 2) *
           channels;
  };
  std::vector<Pixel> framed(to.rows * to.columns * channels);
  for (int64_t row = 0; row < kept.rows; ++row) {
    std::copy_n(&pixels[start(from, row)], kept.columns * channels, &framed[start(to, row)]);
  }
  return framed;
}

std::vector<float> Resized(std::vector<uint16_t> pixels, Size own, Size wanted, int64_t channels,
                           Resize resize) {
  const Size from = resize == Resize::kCrop ? LargestWithin(own, wanted) : own;
  const Size to = resize == Resize::kPad ? LargestWithin(wanted, own) : wanted;
  pixels = Reframe(std::move(pixels), own, from, channels);
  const std::vector<float> rows =
      ResizeAxis<uint16_t>(pixels, from.rows, to.rows, from.columns * channels);
  return Reframe(ResizeAxis<float>(rows, from.columns, to.columns, channels), to, wanted, channels);
}

absl::Status CheckNormalization(const Normalization& normalization, ScalarType scalar,
                                int64_t channels) {
  if (scalar == ScalarType::kBool) return absl::InvalidArgumentError("a picture holds no bools");
  if (!IsFloat(scalar) && normalization != Normalization()) {
    return absl::InvalidArgumentError("an integer input takes raw pixels. Drop --mean and --std.");
  }
  for (const size_t count : {normalization.mean.size(), normalization.deviation.size()}) {
    if (count != 1 && count != channels) {
      return absl::InvalidArgumentError(
          absl::StrCat("--mean and --std take one number, or one for each channel: ", channels,
                       ", not ", count));
    }
  }
  return absl::OkStatus();
}

double ValueOfPixel(double pixel, int64_t channel, ScalarType scalar,
                    const Normalization& normalization) {
  if (!IsFloat(scalar)) return std::round(pixel) - (scalar == ScalarType::kInt8 ? 128 : 0);
  const auto& [mean, deviation] = normalization;
  return (pixel / 255.0 - mean[channel % mean.size()]) / deviation[channel % deviation.size()];
}

}  // namespace

absl::StatusOr<PictureAxes> FindPictureAxes(const Shape& shape) {
  const int first = static_cast<int>(shape.size()) - 3;
  if (first == 0 || (first == 1 && shape[0] <= 1)) {
    const PictureAxes channels_last = {.row = first, .channel = first + 2};
    const PictureAxes channels_first = {.row = first + 1, .channel = first};
    for (const int64_t channels : {3, 1, 4, -1}) {
      for (const PictureAxes axes : {channels_last, channels_first}) {
        if (shape[axes.channel] == channels) return axes;
      }
    }
  }
  return absl::InvalidArgumentError(
      "a picture fits only 1xHxWxC or 1xCxHxW, with 1, 3 or 4 channels. Give a .npy file.");
}

bool IsPicture(absl::Span<const uint8_t> file) {
  return absl::StartsWith(AsText(file), "\x89PNG") ||
         absl::StartsWith(AsText(file), "\xff\xd8\xff");
}

absl::StatusOr<Tensor> DecodePicture(absl::Span<const uint8_t> file, TensorType type,
                                     const PictureOptions& options) {
  const Normalization& normalization = options.normalization;
  Shape& shape = type.shape;
  ASSIGN_OR_RETURN(const PictureAxes axes, FindPictureAxes(shape));
  // An open axis before only rows and columns is a batch, of grey pictures.
  if (shape[axes.channel] < 0) shape[axes.channel] = axes.channel == 0 ? 1 : 3;
  const int64_t channels = shape[axes.channel];
  RETURN_IF_ERROR(CheckNormalization(normalization, type.scalar, channels));

  ASSIGN_OR_RETURN(Pixels picture, ReadPixels(file, channels));

  if (shape.size() == 4) shape[0] = 1;
  int64_t& rows = shape[axes.row];
  int64_t& columns = shape[axes.row + 1];
  if (rows < 0) rows = picture.height;
  if (columns < 0) columns = picture.width;
  if (ElementCount(shape) == 0) return Tensor::OfDoubles(type, {});
  const std::vector<float> pixels =
      Resized(std::move(picture.values), {.rows = picture.height, .columns = picture.width},
              {.rows = rows, .columns = columns}, channels, options.resize);
  // Models take 0 to 255 in wider integers too, so only this pair keeps all 16 bits.
  const bool keeps_depth = picture.has_16_bits && type.scalar == ScalarType::kUint16;
  const double step = keeps_depth ? 1 : 65535 / 255;

  const Shape strides = RowMajorStrides(shape);
  std::vector<double> values(pixels.size());
  for (int64_t index = 0; index < pixels.size(); ++index) {
    const int64_t channel = ModelChannel(index % channels, channels, options.is_bgr);
    values[index / channels * strides[axes.row + 1] + channel * strides[axes.channel]] =
        ValueOfPixel(pixels[index] / step, channel, type.scalar, normalization);
  }
  return Tensor::OfDoubles(type, values);
}

}  // namespace ingot::cli
