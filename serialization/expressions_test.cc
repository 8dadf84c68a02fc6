#include "serialization/expressions.h"

#include <cstdint>
#include <vector>

#include "gtest/gtest.h"

namespace ingot::plan {
namespace {

using enum Expression::Kind;

int64_t Result(Expression::Kind kind, int64_t a, int64_t b = 0) {
  return Evaluate({{kSymbol, 0}, {kSymbol, 1}, {kind, 0, 1}}, {a, b}).back();
}

TEST(Expressions, DivisionRoundsDownAndNeverTraps) {
  EXPECT_EQ(Result(kDivide, 7, 2), 3);
  EXPECT_EQ(Result(kDivide, -7, 2), -4);
  EXPECT_EQ(Result(kDivide, -8, 2), -4);
  EXPECT_EQ(Result(kDivide, 7, 0), 7);
  EXPECT_EQ(Result(kDivide, INT64_MIN, -1), INT64_MIN);
}

TEST(Expressions, SumsAndProductsSaturate) {
  EXPECT_EQ(Result(kAdd, INT64_MAX, 1), INT64_MAX);
  EXPECT_EQ(Result(kAdd, -2, INT64_MIN), INT64_MIN);
  EXPECT_EQ(Result(kMultiply, INT64_MIN, -1), INT64_MAX);
  EXPECT_EQ(Result(kMultiply, INT64_MAX, -2), INT64_MIN);
}

TEST(Expressions, AReciprocalAndAShiftDivideEveryInt32) {
  for (const int64_t divisor : {1, 2, 3, 7, 64, 65, 641, 65537, (1 << 30) + 1, INT32_MAX}) {
    const int64_t reciprocal = Result(kReciprocal, divisor);
    ASSERT_TRUE(reciprocal >= INT32_MIN && reciprocal < 0) << divisor;
    const int64_t last = INT32_MAX / divisor * divisor;
    for (const int64_t value :
         {int64_t{0}, divisor - 1, divisor, last - 1, last, int64_t{INT32_MAX}}) {
      const uint64_t product = static_cast<uint64_t>(value) * static_cast<uint32_t>(reciprocal);
      EXPECT_EQ(product >> (31 + Result(kShift, divisor)), value / divisor) << divisor;
    }
  }
  EXPECT_EQ(Result(kReciprocal, -5), Result(kReciprocal, 1));
  EXPECT_EQ(Result(kShift, INT64_MIN), 0);
  EXPECT_EQ(Result(kReciprocal, INT64_MAX), INT32_MIN);
}

TEST(Expressions, HaveBoundsAndText) {
  const std::vector<Symbol> symbols = {{"m", 2, 9}, {"n", 0, 4}};
  std::vector<Expression> table = {{kSymbol, 0}, {kSymbol, 1},   {kConstant, -1}, {kMultiply, 1, 2},
                                   {kAdd, 0, 3}, {kConstant, 2}, {kDivide, 4, 5}, {kMax, 6, 1}};
  EXPECT_EQ(ExpressionText(table, symbols, 7), "max((m - n) / 2, n)");
  EXPECT_EQ(BoundsOf(table, symbols)[6], (SizeRange{-1, 4}));
  EXPECT_EQ(BoundsOf(table, symbols)[7], (SizeRange{0, 4}));
  for (int entry = 7; entry < 99; ++entry) table.push_back({kAdd, entry, entry});
  EXPECT_EQ(ExpressionText(table, symbols, 99), "");
}

}  // namespace
}  // namespace ingot::plan
