#include <cstdint>

#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/fourier.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/random.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/tflite/node.h"
#include "gpu/common/import/tflite/schema_generated.h"

// Fourier transforms, complex numbers and random numbers.
namespace ingot::tflite {
namespace {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.
using Code = schema::Builtin;

Results ImportRfft2D(Node& node) {
  const Shape lengths = node[1].Ints();
  if (!node.Require(lengths.size() == 2, "the transform needs two lengths")) return node.Failed();
  const Value rows =
      Fourier(Unsqueeze(node[0], {-1}), -2, {.length = lengths[1], .one_sided = true});
  const Value both = Fourier(rows, -3, {.length = lengths[0]});
  return {both.At(-1, 0), both.At(-1, 1)};
}

Results ImportImag(Node& node) { return node.Imaginary(0); }

// In this form no square overflows or vanishes.
Results ImportComplexAbs(Node& node) {
  const Value real = Abs(node[0]);
  const Value imaginary = Abs(node.Imaginary(0));
  const Value larger = Max(real, imaginary);
  const Value ratio = Select(Equal(real, imaginary), 1, Min(real, imaginary) / larger);
  return larger * Sqrt(Square(ratio) + 1);
}

uint32_t SeedOf(Node& node) {
  const auto& options = node.Options<schema::RandomOptions>();
  // An odd factor with well-mixed bits keeps the two numbers apart.
  const uint64_t both = static_cast<uint64_t>(options.seed()) +
                        static_cast<uint64_t>(options.seed2()) * 0x9e3779b97f4a7c15;
  return static_cast<uint32_t>(both ^ (both >> 32));
}

Results ImportRandomUniform(Node& node) {
  return RandomUniform(node.graph(), node[0].AsSizes(), SeedOf(node));
}
Results ImportRandomNormal(Node& node) {
  return RandomNormal(node.graph(), node[0].AsSizes(), SeedOf(node));
}
Results ImportMultinomial(Node& node) {
  return Multinomial(node[0], node[1].AsSize(), SeedOf(node));
}

constexpr Operator kOperators[] = {
    {Code::COMPLEX_ABS, ImportComplexAbs},
    {Code::IMAG, ImportImag},
    {Code::MULTINOMIAL, ImportMultinomial},
    {Code::RANDOM_STANDARD_NORMAL, ImportRandomNormal},
    {Code::RANDOM_UNIFORM, ImportRandomUniform},
    {Code::REAL, Identity},
    {Code::RFFT2D, ImportRfft2D},
};

}  // namespace

absl::Span<const Operator> SignalOperators() { return kOperators; }

}  // namespace ingot::tflite
