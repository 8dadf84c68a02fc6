#ifndef INGOT_EXAMPLES_PHOTO_H_
#define INGOT_EXAMPLES_PHOTO_H_

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

// Just enough of an image library for detect_faces.cc.
namespace examples {

struct Photo {
  using Colour = std::array<uint8_t, 3>;

  static std::optional<Photo> Read(const char* path) {
    Photo photo;
    uint8_t* rgb = stbi_load(path, &photo.width, &photo.height, nullptr, 3);
    if (rgb == nullptr) return std::nullopt;
    photo.pixels.resize(size_t{1} * photo.width * photo.height);
    std::copy_n(rgb, 3 * photo.pixels.size(), reinterpret_cast<uint8_t*>(photo.pixels.data()));
    stbi_image_free(rgb);
    return photo;
  }

  bool WritePng(const char* path) const {
    return stbi_write_png(path, width, height, 3, pixels.data(), 0) != 0;
  }

  int longer_side() const { return std::max(width, height); }

  // Scaled to a square of RGB from -1 to 1, and filled up with black at the right or the bottom.
  std::vector<float> ToSquare(int side) const {
    const int samples = (longer_side() + side - 1) / side;  // Of each square pixel, along an axis.
    const double step = 1.0 * longer_side() / (side * samples);
    std::vector<float> square(3 * side * side, -1);
    for (int row = 0; row < side * samples; ++row) {
      for (int column = 0; column < side * samples; ++column) {
        const int x = static_cast<int>((column + 0.5) * step);
        const int y = static_cast<int>((row + 0.5) * step);
        if (x >= width || y >= height) continue;
        float* sum = &square[3 * (row / samples * side + column / samples)];
        for (const uint8_t value : pixels[y * width + x])
          *sum++ += value / 127.5f / samples / samples;
      }
    }
    return square;
  }

  void Fill(int left, int top, int right, int bottom, Colour colour) {
    for (int y = std::max(top, 0); y < std::min(bottom, height); ++y) {
      for (int x = std::max(left, 0); x < std::min(right, width); ++x)
        pixels[y * width + x] = colour;
    }
  }

  int width = 0;
  int height = 0;
  std::vector<Colour> pixels;
};

}  // namespace examples

#endif  // INGOT_EXAMPLES_PHOTO_H_
