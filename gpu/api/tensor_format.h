#ifndef INGOT_GPU_API_TENSOR_FORMAT_H_
#define INGOT_GPU_API_TENSOR_FORMAT_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "gpu/api/tensor.h"

namespace ingot {

// The order of a tensor's elements, outermost axis first. N is its axis 0, C its channels, W the
// last of its other axes, and H all the rest.
enum class Layout {
  kUnchanged,  // As the model has it.
  kNchw,
  kNhwc,
  kNhwc4,     // NHWC, with the channels rounded up to a multiple of four: RGBA for RGB.
  kNc4hw4,    // N, blocks of 4 channels, H, W, the channels of a block.
  kNc16hw16,  // The same with blocks of 16.
};

// How an app stores a tensor. RGBA bytes from a camera, for a float model that takes NCHW:
//
//   {.layout = Layout::kNhwc4, .channel_axis = 1, .scalar = ScalarType::kUint8,
//    .scale = {1 / 255.f}, .row_bytes = 1024}
struct TensorFormat {
  Layout layout = Layout::kUnchanged;

  // Where the model's own tensor has its channels: 1 if it is NCHW, and -1 if it is NHWC. No model
  // file says so. It is needed for all but a change of type with one scale and offset.
  std::optional<int> channel_axis;

  std::optional<ScalarType> scalar;  // Unset: the model's own.

  // The model's value is `stored * scale + offset`. Each is empty, has one number, or has one for
  // each channel. An integer is rounded to the nearest, halves to even, and kept in its range.
  std::vector<float> scale;
  std::vector<float> offset;

  // From one row of a buffer to the next, where a row is W and all inside it; 0 for no gaps. Gaps
  // are left as they are, and the last may be missing.
  int64_t row_bytes = 0;

  // In a 2-D RGBA texture of float32, float16, int8 or uint8, with a row of texels for each row.
  // The innermost axis is rounded up to whole texels.
  bool is_texture = false;

  // What an output stores in the elements that only round an axis up: 255 makes RGBA bytes opaque.
  // An input's are ignored.
  float padding = 0;
};

}  // namespace ingot

#endif  // INGOT_GPU_API_TENSOR_FORMAT_H_
