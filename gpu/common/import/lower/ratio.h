#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_RATIO_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_RATIO_H_

#include "gpu/common/ir/size.h"

namespace ingot::lower {

// An exact quotient of sizes, in the lowest terms that can be found.
class Ratio {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Ratio(int whole) : numerator_(whole) {}
  Ratio(const Size& whole) : numerator_(whole) {}
  // NOLINTEND(google-explicit-constructor)
  // The denominator is positive in every run that uses the result.
  Ratio(const Size& numerator, const Size& denominator);
  // The simplest that rounds to this float, as its author meant it: 1.3f is 13 / 10.
  static Ratio Near(float number);

  const Size& numerator() const { return numerator_; }
  const Size& denominator() const { return denominator_; }
  bool is_fixed() const { return numerator_.is_fixed() && denominator_.is_fixed(); }
  Size Floor() const { return numerator_ / denominator_; }
  // A denominator that serves both.
  Size CommonDenominator(const Ratio& other) const;
  // The numerator that goes with such a denominator.
  Size NumeratorOver(const Size& common) const { return numerator_ * (common / denominator_); }

  friend Ratio operator+(const Ratio& a, const Ratio& b);
  friend Ratio operator*(const Ratio& a, const Ratio& b);
  friend Ratio operator-(const Ratio& a, const Ratio& b) { return a + b * -1; }
  // The divisor is positive.
  friend Ratio operator/(const Ratio& a, const Ratio& b) {
    return a * Ratio(b.denominator_, b.numerator_);
  }
  friend bool operator==(const Ratio&, const Ratio&) = default;

 private:
  Size numerator_;
  Size denominator_ = 1;
};

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_RATIO_H_
