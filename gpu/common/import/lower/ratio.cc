#include "gpu/common/import/lower/ratio.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>
#include <utility>

#include "gpu/common/ir/size.h"

namespace ingot::lower {

Ratio::Ratio(const Size& numerator, const Size& denominator)
    : numerator_(numerator), denominator_(denominator) {
  if (numerator == 0 || denominator == 0) {
    denominator_ = 1;
    return;
  }
  // What is left of the denominator without its number often divides the numerator, or the
  // other way round.
  for (const Size& part : {denominator, numerator}) {
    const Size rest = part / part.KnownFactor();
    const std::optional<Size> above = numerator_.ExactlyOver(rest);
    const std::optional<Size> below = denominator_.ExactlyOver(rest);
    if (!above || !below || rest.min() < 0) continue;
    numerator_ = *above;
    denominator_ = *below;
  }
  const int64_t common = std::gcd(numerator_.KnownFactor(), denominator_.KnownFactor());
  numerator_ /= common;
  denominator_ /= common;
}

// Takes the first convergent of the continued fraction that is near enough.
Ratio Ratio::Near(float number) {
  constexpr double kLargest = INT32_MAX;
  const double wanted = std::isnan(number) ? 0 : std::min<double>(std::abs(number), kLargest);
  std::pair<double, double> earlier = {1, 0};
  std::pair<double, double> last = {std::floor(wanted), 1};
  double rest = wanted - last.first;
  while (rest > 0 && static_cast<float>(last.first / last.second) != std::abs(number)) {
    const double term = std::floor(1 / rest);
    rest = 1 / rest - term;
    const std::pair next = {term * last.first + earlier.first, term * last.second + earlier.second};
    if (std::max(next.first, next.second) > kLargest) break;
    earlier = std::exchange(last, next);
  }
  return {static_cast<int64_t>(number < 0 ? -last.first : last.first),
          static_cast<int64_t>(last.second)};
}

Size Ratio::CommonDenominator(const Ratio& other) const {
  return denominator_ * Ratio(other.denominator_, denominator_).numerator_;
}

Ratio operator+(const Ratio& a, const Ratio& b) {
  const Size common = a.CommonDenominator(b);
  return {a.NumeratorOver(common) + b.NumeratorOver(common), common};
}

Ratio operator*(const Ratio& a, const Ratio& b) {
  const Ratio first(a.numerator_, b.denominator_);
  const Ratio second(b.numerator_, a.denominator_);
  return {first.numerator_ * second.numerator_, first.denominator_ * second.denominator_};
}

}  // namespace ingot::lower
