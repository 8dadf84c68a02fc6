#ifndef INGOT_GPU_COMMON_PASSES_AFFINE_H_
#define INGOT_GPU_COMMON_PASSES_AFFINE_H_

#include <limits>
#include <optional>
#include <vector>

#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/graph.h"

// Describes values as scaled integers, so that the constant steps between two quantized tensors can
// be worked out on the host.
namespace ingot {

// A constant that broadcasts: one number, or one for each channel.
struct Channels {
  static Channels Number(double value) { return {.values = {value}}; }
  // Becomes a number if the values are equal.
  static Channels Of(Shape shape, std::vector<double> values);
  // Absent unless the node is a finite constant with one long axis at most.
  static std::optional<Channels> Of(const Node& node);

  bool is_number() const { return shape.empty(); }
  bool is_whole() const;
  ValueId AddTo(Builder& builder, ScalarType type) const;

  Shape shape;
  std::vector<double> values = {0};
};

// `a * factor + addend`. Absent if two of them differ along different axes.
std::optional<Channels> MultiplyAdd(const Channels& a, const Channels& factor,
                                    const Channels& addend = {});

// `clamp(offset + the sum of integers * scale, low, high)`. The integers have the value's shape.
struct Affine {
  struct Part {
    ValueId integers = 0;
    Channels scale = Channels::Number(1);
  };

  bool is_clamped() const;

  std::vector<Part> parts;
  Channels offset;
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

// Each of these is absent where its result has no such description.
std::optional<Affine> MultiplyAdd(Affine x, const Channels& factor, const Channels& addend = {});
std::optional<Affine> Sum(Affine a, const Affine& b);
// Applies a View or a Reshape to the integers.
std::optional<Affine> Moved(Builder& builder, Affine x, const op::Any& move);

// `(codes - zero) * scale`, where the codes are uint8 and the zero could be one.
struct Dequantized {
  ValueId codes = 0;
  int zero = 0;
  double scale = 1;
};
std::optional<Dequantized> AsDequantized(const Builder& builder, const Affine& x);

// Computes it in float32, with one multiplication and one addition for each part.
ValueId AddFloats(Builder& builder, const Affine& x);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_PASSES_AFFINE_H_
