#include "gpu/common/import/lower/fourier.h"

#include <bit>
#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/type_check.h"
#include "gpu/common/ir/value_type.h"

namespace ingot::lower {
namespace {

// Up to here, one product with the transform's matrix costs a GPU less than two stages do.
constexpr int64_t kLargestRadix = 128;

// Everything below takes [rows, samples, 1 or 2 parts]. `sign` is that of the exponent.
using Complex = std::complex<double>;

// The angle is reduced in integers, so a long transform is as exact as a short one.
Complex Root(int64_t power, int64_t order, int sign) {
  return std::polar(1.0, sign * 2 * std::numbers::pi * static_cast<double>(power % order) /
                             static_cast<double>(order));
}

// [rows, columns, 2].
Value Table(Lowering& graph, int64_t rows, int64_t columns,
            absl::FunctionRef<Complex(int64_t, int64_t)> entry) {
  if (!graph.ReserveTable(rows * columns * 2 * static_cast<int64_t>(sizeof(float))))
    return graph.Filled({}, 0);
  std::vector<float> parts;
  parts.reserve(rows * columns * 2);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      const std::complex<float> value(entry(row, column));
      parts.insert(parts.end(), {value.real(), value.imag()});
    }
  }
  return graph.Constant(Tensor::OfFloats({rows, columns, 2}, std::move(parts)));
}

Value Signs(Lowering& graph, float real, float imaginary) {
  return graph.Constant(Tensor::OfFloats({2}, {real, imaginary}));
}

// The product of complex numbers. `factors` is constant.
Value Times(Value x, Value factors) {
  if (x.size(-1) == 1) return x * factors;
  return x * factors.Slice(-1, 0, 1) +
         Reverse(x, -1) * (factors.Slice(-1, 1, 1) * Signs(x.graph(), -1, 1));
}

// Cuts the samples, or pads them with zeros.
Value Fitted(Value x, int64_t length) { return x.Pad({0, 0, 0}, {0, length - x.size(1), 0}); }

// The factor of the first stage, chosen so that the stages are few and alike. 1 if there is none.
int64_t RadixOf(int64_t length) {
  const auto samples = static_cast<double>(length);
  const double ideal =
      std::pow(samples, 1 / std::ceil(std::log(samples) / std::log(kLargestRadix / 2.0)));
  int64_t radix = 1;
  for (int64_t factor = 2; factor <= kLargestRadix && static_cast<double>(radix) < ideal - 0.5;
       ++factor) {
    if (length % factor == 0) radix = factor;
  }
  return radix;
}

// The first `bins` of the spectrum.
Value Spectrum(Value x, int64_t length, int64_t bins, int sign);

Value ByMatrix(Value x, int64_t length, int64_t bins, int sign) {
  const int64_t parts = x.FixedSize(2);
  const Value matrix = Table(x.graph(), length * parts, bins, [&](int64_t row, int64_t bin) {
    return Root(row / parts * bin, length, sign) * (row % parts == 0 ? Complex(1) : Complex(0, 1));
  });
  return MatMul(x.Reshape({x.size(0), length * parts}), matrix.Reshape({length * parts, bins * 2}))
      .Reshape({x.size(0), bins, 2});
}

// Cooley and Tukey: transforms across `radix` pieces, twiddles, and transforms along each piece.
Value ByStages(Value x, int64_t length, int64_t bins, int64_t radix, int sign) {
  const Size rows = x.size(0);
  const Size parts = x.size(2);
  const int64_t rest = length / radix;
  const Value across =
      ByMatrix(Shuffle(x, {rows, radix, rest, parts}, {0, 2, 1, 3}, {rows * rest, radix, parts}),
               radix, radix, sign);
  const Value twiddles = Table(x.graph(), radix, rest, [&](int64_t bin, int64_t sample) {
    return Root(bin * sample, length, sign);
  });
  const Value turned =
      Times(across.Reshape({rows, rest, radix, 2}).Transpose({0, 2, 1, 3}), twiddles);
  const int64_t wanted = (bins + radix - 1) / radix;
  const Value along = Spectrum(turned.Reshape({rows * radix, rest, 2}), rest, wanted, sign);
  return Fitted(Shuffle(along, {rows, radix, wanted, 2}, {0, 2, 1, 3}, {rows, wanted * radix, 2}),
                bins);
}

// Bluestein: a convolution with a chirp, by transforms whose length is a power of two.
Value ByChirp(Value x, int64_t length, int64_t bins, int sign) {
  const auto padded = static_cast<int64_t>(std::bit_ceil<uint64_t>(length + bins - 1));
  const Value filter = Table(x.graph(), 1, padded, [&](int64_t, int64_t i) {
    const int64_t lag = i < bins ? i : padded - i;
    return lag < length ? Root(lag * lag, 2 * length, -sign) : Complex();
  });
  const Value chirp = Table(x.graph(), 1, length,
                            [&](int64_t, int64_t i) { return Root(i * i, 2 * length, sign); });
  const Value response = Spectrum(filter, padded, padded, -1) * (1 / static_cast<double>(padded));
  const Value signal = Spectrum(Fitted(Times(x, chirp), padded), padded, padded, -1);
  return Times(Spectrum(Times(signal, response), padded, bins, 1), Fitted(chirp, bins));
}

Value Spectrum(Value x, int64_t length, int64_t bins, int sign) {
  if (!x.graph().ok()) return x;
  if (length == 1) return x.Pad({0, 0, 0}, {0, 0, 2 - x.size(2)});
  if (length <= kLargestRadix) return ByMatrix(x, length, bins, sign);
  const int64_t radix = RadixOf(length);
  return radix > 1 ? ByStages(x, length, bins, radix, sign) : ByChirp(x, length, bins, sign);
}

// The whole spectrum of a real signal, from its first half.
Value Mirrored(Value x, int64_t length) {
  const int64_t bins = length / 2 + 1;
  const Value half = x.Pad({0, 0, 0}, {0, bins - x.size(1), 2 - x.size(2)});
  return Concat({half, half.Slice(1, length - bins, length - bins, -1) * Signs(x.graph(), 1, -1)},
                1);
}

}  // namespace

Value Fourier(Value x, int64_t axis, const Transform& transform) {
  Lowering& graph = x.graph();
  const int along = x.Axis(axis);
  const int64_t parts = x.FixedSize(-1);
  const int64_t length = transform.length;
  if (!graph.Require(along < x.rank() - 1 && (parts == 1 || parts == 2),
                     "the last axis must hold the parts of a number") ||
      !graph.Require(length > 0 && length <= kMaxElements / 2,
                     "the length of the transform is out of range")) {
    return x;
  }
  const Value moved = x.MoveAxis(along, -2);
  const Sizes leading = moved.sizes(0, x.rank() - 2);
  Value rows = moved.Reshape({ElementCount(leading), x.size(along), parts});
  if (!transform.inverse) {
    rows =
        Spectrum(Fitted(rows, length), length, transform.one_sided ? length / 2 + 1 : length, -1);
  } else {
    rows = Spectrum(transform.one_sided ? Mirrored(rows, length) : Fitted(rows, length), length,
                    length, 1);
    rows = (transform.one_sided ? rows.Slice(2, 0, 1) : rows) * (1 / static_cast<double>(length));
  }
  return rows.Reshape(Join({leading, rows.sizes(1)})).MoveAxis(-2, along);
}

}  // namespace ingot::lower
