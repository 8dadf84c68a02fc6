#include "gpu/common/ir/size.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "gpu/common/base/testing.h"
#include "gtest/gtest.h"

namespace ingot {
namespace {

class SizeTest : public testing::Test {
 protected:
  const Size n_ = Size::Of({.id = 0, .name = "n", .min = 0, .max = 100});
  const Size m_ = Size::Of({.id = 1, .name = "m", .min = 1, .max = 8});
};

TEST_F(SizeTest, EqualPolynomialsAreEqual) {
  EXPECT_EQ((n_ + m_) * (n_ - m_), n_ * n_ - m_ * m_);
  EXPECT_EQ((n_ * m_ + 1).Key(), (1 + m_ * n_).Key());
  EXPECT_NE(n_ * m_, n_ + m_);
  EXPECT_TRUE((n_ + 3 - n_).is_fixed());
  EXPECT_EQ((n_ * 0).value(), 0);
  EXPECT_EQ((2 * n_ * m_ - n_ + 3).Text(), "-n + 2 * n * m + 3");
}

TEST_F(SizeTest, QuotientsAreCanonical) {
  EXPECT_EQ(n_ / 2 / 2, n_ / 4);
  EXPECT_EQ((4 * n_ + 6) / 2, 2 * n_ + 3);
  EXPECT_EQ((2 * n_ + 1) / 4, n_ / 2);
  EXPECT_EQ((n_ - 1) / 2 + 1, DivideRoundUp(n_, 2));
  EXPECT_EQ(DivideRoundUp(DivideRoundUp(n_, 2), 2), DivideRoundUp(n_, 4));
  EXPECT_EQ(m_ / 9, 0);
  EXPECT_EQ(Size(-7) / 2, -4);
  EXPECT_EQ(Size(-7) % 2, 1);
  EXPECT_EQ(6 * n_ % 3, 0);
}

TEST_F(SizeTest, DividesExactlyOrNotAtAll) {
  EXPECT_EQ((6 * n_ * m_ + 3 * m_).ExactlyOver(3 * m_), 2 * n_ + 1);
  EXPECT_EQ((n_ * n_ - 1).ExactlyOver(n_ + 1), n_ - 1);
  EXPECT_EQ((n_ * m_ + 1).ExactlyOver(m_), std::nullopt);
  EXPECT_EQ((2 * n_).ExactlyOver(4), std::nullopt);
  EXPECT_EQ(n_.ExactlyOver(0), std::nullopt);
  EXPECT_EQ((12 * n_ + 8).KnownFactor(), 4);
}

TEST_F(SizeTest, RangesDecideWhatTheyCan) {
  EXPECT_EQ(Size::Min(m_, 8), m_);
  EXPECT_EQ(Size::Max(n_ + 1, n_), n_ + 1);
  EXPECT_EQ(Size::Min(n_, m_), Size::Min(m_, n_));
  EXPECT_TRUE(IsAtMost(n_, RoundUp(n_, 4)));
  EXPECT_TRUE(IsAtMost(n_ / 4 * 4, n_));
  EXPECT_TRUE(IsAtMost(Size::Min(n_, m_), n_));
  EXPECT_TRUE(IsAtMost(n_, n_ * m_));
  EXPECT_EQ(((n_ - 10) % m_).min(), 0);
  EXPECT_EQ(((n_ - 10) % m_).max(), 7);
  EXPECT_EQ((-10 % m_).max(), 7);
  EXPECT_EQ(n_ % m_ / m_, 0);
  EXPECT_FALSE(IsAtMost(m_, n_));
  EXPECT_FALSE(IsAtMost(n_, m_));
  EXPECT_EQ(Size::Of({.name = "one size", .min = 5, .max = 5}), 5);
}

TEST_F(SizeTest, NamesItsSymbols) {
  EXPECT_EQ(m_.AsSymbol()->name, "m");
  EXPECT_EQ((m_ + 1).AsSymbol(), nullptr);
  const std::vector<Symbol> symbols = (m_ * (n_ / 2) + m_).Symbols();
  ASSERT_EQ(symbols.size(), 2);
  EXPECT_EQ(symbols[0].name, "n");
  EXPECT_EQ(symbols[1].name, "m");
}

TEST_F(SizeTest, SaturatesInsteadOfOverflowing) {
  Size power = n_;
  for (int i = 0; i < 20; ++i) power *= 1000 * n_;
  EXPECT_GT(power.max(), INT32_MAX);
  EXPECT_GT(power.At({100, 1}), INT32_MAX);
  EXPECT_EQ(power.min(), 0);
}

TEST_F(SizeTest, ReciprocalsDivideAll31BitNumbers) {
  const Size divisor = Size::Of({.name = "divisor", .min = 0, .max = INT32_MAX});
  for (const int64_t d : {1, 2, 3, 7, 64, 65, 1000, 65537, (1 << 30) + 1, INT32_MAX}) {
    const uint64_t reciprocal = static_cast<uint32_t>(Size::Reciprocal(divisor).At({d}));
    const int64_t shift = 31 + Size::Shift(divisor).At({d});
    for (const int64_t x : {int64_t{0}, d - 1, d, INT32_MAX / d * d - 1, int64_t{INT32_MAX}}) {
      EXPECT_EQ(x * reciprocal >> shift, x / d) << x << " / " << d;
    }
  }
}

// A size, and what plain integers give for it at each of some points.
struct Example {
  Size size;
  std::vector<int64_t> values;
};

class RandomSizes {
 public:
  explicit RandomSizes(int seed) : random_(seed), points_(kPoints) {
    for (int id = 0; id < 3; ++id) {
      const int64_t min = Below(3);
      const int64_t max = min + 1 + Below(Below(2) == 0 ? 6 : 40);
      Example& symbol = symbols_.emplace_back(Example{
          Size::Of({.id = id, .name = {static_cast<char>('a' + id)}, .min = min, .max = max})});
      // The corners come first.
      for (int i = 0; i < kPoints; ++i) {
        symbol.values.push_back(i >= 8               ? min + Below(max - min + 1)
                                : (i >> id) % 2 == 0 ? min
                                                     : max);
        points_[i].push_back(symbol.values.back());
      }
    }
  }

  const std::vector<SymbolValues>& points() const { return points_; }

  Example Any(int depth) {
    if (depth == 0 || Below(6) == 0)
      return Below(3) == 0 ? Number(Below(16) - 5) : symbols_[Below(3)];
    const Example a = Any(depth - 1);
    const int64_t operation = Below(9);
    Example b = operation >= 7 ? Number(1 + Below(8)) : Any(depth - 1);
    if (operation == 6 && b.size.min() < 1) b = Number(4);
    Example result = {Apply(operation, a.size, b.size)};
    for (int i = 0; i < kPoints; ++i)
      result.values.push_back(Apply(operation, a.values[i], b.values[i]));
    return result;
  }

 private:
  static constexpr int kPoints = 24;

  static Size Apply(int64_t operation, const Size& a, const Size& b) {
    if (operation < 4) return operation < 2 ? a + b : operation == 2 ? a - b : a * b;
    if (operation < 6) return operation == 4 ? Size::Min(a, b) : Size::Max(a, b);
    return operation < 8 ? a / b : a % b;
  }
  static int64_t Apply(int64_t operation, int64_t a, int64_t b) {
    if (operation < 4) return operation < 2 ? a + b : operation == 2 ? a - b : a * b;
    if (operation < 6) return operation == 4 ? std::min(a, b) : std::max(a, b);
    const int64_t remainder = (a % b + b) % b;
    return operation < 8 ? (a - remainder) / b : remainder;
  }

  static Example Number(int64_t value) { return {value, std::vector<int64_t>(kPoints, value)}; }
  int64_t Below(int64_t end) { return static_cast<int64_t>(random_() % end); }

  std::mt19937 random_;
  std::vector<SymbolValues> points_;
  std::vector<Example> symbols_;
};

TEST(RandomSizesTest, AgreeWithPlainIntegers) {
  for (int seed = 0; seed < FromEnvironment("INGOT_RANDOM_SIZES", 3000); ++seed) {
    RandomSizes sizes(seed);
    const auto [size, values] = sizes.Any(2 + seed % 3);
    const Size factor = sizes.Any(1).size;
    const int64_t min = size.min();
    const int64_t max = size.max();
    for (int i = 0; i < values.size(); ++i) {
      ASSERT_EQ(size.At(sizes.points()[i]), values[i]) << "seed " << seed << ": " << size.Text();
      ASSERT_LE(min, values[i]) << "seed " << seed << ": " << size.Text();
      ASSERT_GE(max, values[i]) << "seed " << seed << ": " << size.Text();
      ASSERT_TRUE(size == 0 || values[i] % size.KnownFactor() == 0) << "seed " << seed;
    }
    if (factor != 0) {
      ASSERT_EQ((size * factor).ExactlyOver(factor), size) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace ingot
