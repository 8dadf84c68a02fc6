#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_FOURIER_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_FOURIER_H_

#include <cstdint>

#include "gpu/common/import/lower/value.h"

namespace ingot::lower {

struct Transform {
  int64_t length = 0;  // Of the signal, which is cut or padded with zeros to fit.
  bool inverse = false;
  // The signal is real, and the spectrum has only its first `length / 2 + 1` bins.
  bool one_sided = false;
};

// The discrete Fourier transform along an axis, in n log n steps for every length. The last axis
// holds the real and perhaps the imaginary parts. That of the result has both, except after a
// one-sided inverse.
Value Fourier(Value x, int64_t axis, const Transform& transform);

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_FOURIER_H_
