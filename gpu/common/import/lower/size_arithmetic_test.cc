#include <cstdint>
#include <functional>
#include <iterator>
#include <random>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/base/testing.h"
#include "gpu/common/import/lower/formulas.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/value_type.h"
#include "gtest/gtest.h"

namespace ingot::lower {
namespace {

constexpr ScalarType kInt64 = ScalarType::kInt64;

class SizeArithmetic : public testing::Test {
 protected:
  Lowering graph_{{}};
  const Size n_ = graph_.builder().NewSymbol("n", 1, 1000);
  const Value shape_ = graph_.SizeList({2, n_, 64});
  const Value length_ = shape_.At(0, 1);
};

TEST_F(SizeArithmetic, AFixedElementOfAShapeIsAConstant) {
  EXPECT_FALSE(shape_.IsConstant());
  EXPECT_EQ(Take(shape_, graph_.Integers({2, 0}), 0).Ints(), (Shape{64, 2}));
  EXPECT_EQ(Equal(shape_, -1).Ints(), (Shape{0, 0, 0}));
  EXPECT_EQ((length_ * 6 / length_).Int(), 6);
}

TEST_F(SizeArithmetic, FollowsElementsThatMove) {
  EXPECT_EQ(Reverse(shape_, 0).Pad({1}, {0}).AsSizes(), (Sizes{0, 64, n_, 2}));
  EXPECT_EQ(Reduce(shape_, op::Combine::kProduct, {0}).AsSize(), n_ * 128);
  const Value scattered =
      shape_.Apply(op::Scatter{}, {graph_.Integers({0}), length_.Flatten() + 1});
  EXPECT_EQ(scattered.AsSizes(), (Sizes{n_ + 1, n_, 64}));
}

TEST_F(SizeArithmetic, AResultReachesTheDeviceAsOneRange) {
  const Value twice = Take(Concat({shape_, shape_}, 0), graph_.Integers({4, 1}), 0) * 2;
  graph_.builder().Output("y", twice.id());
  const absl::StatusOr<Graph> graph = std::move(graph_).Finish();
  ASSERT_OK(graph.status());
  ASSERT_EQ(graph->size(), 2);  // And its cast.
  ASSERT_TRUE((*graph)[0].Is<op::Range>());
  EXPECT_EQ((*graph)[0].As<op::Range>()->start, n_ * 2);
}

TEST_F(SizeArithmetic, FollowsADetourThroughFloats) {
  EXPECT_EQ(Map(MapOp::kCeil, length_.Float() / 7).Cast(kInt64).AsSize(), (n_ + 6) / 7);
  EXPECT_EQ((length_.Float() * 0.6).Cast(kInt64).AsSize(), n_ * 3 / 5);
  // Rounded twice, this is not always n.
  EXPECT_FALSE((length_.Float() / 7 * 7).Cast(kInt64).IsSizes());
}

TEST_F(SizeArithmetic, CountsARangeBetweenSizes) {
  const auto number = [&](int64_t value) { return graph_.SizeValue(value, kInt64); };
  EXPECT_EQ(Range(number(0), length_, number(1)).size(0), n_);
  EXPECT_EQ(Range(number(5), length_, number(2)).size(0), Size::Max((n_ - 4) / 2, 0));
  EXPECT_EQ(Range(length_, length_ - 5, number(-2)).AsSizes(), (Sizes{n_, n_ - 2, n_ - 4}));
  EXPECT_EQ(Range(number(0).Float(), length_.Float(), graph_.Filled({}, 0.5)).size(0), n_ * 2);
}

TEST_F(SizeArithmetic, ARefusalNamesTheSymbol) {
  Sqrt(length_.Float()).Cast(kInt64).AsSize();
  EXPECT_TRUE(FailsWith(std::move(graph_).Finish(), "Give \"n\" one value"));
}

TEST_F(SizeArithmetic, ASizeThatMustBeFixedNamesItsAxis) {
  graph_.Filled(ValueType(kInt64, {3, n_ * 2}), 0).FixedSize(-1);
  EXPECT_TRUE(
      FailsWith(std::move(graph_).Finish(),
                "axis 1 of a tensor of shape 3x{2 * n} must be fixed, but is 2 * n. Give \"n\""));
}

TEST_F(SizeArithmetic, GivesUpOnAFormulaThatKeepsGrowing) {
  Value x = length_;
  for (int i = 0; i < 40; ++i) x = Abs(x * 2 - 1000);
  EXPECT_TRUE(graph_.ok());
  EXPECT_FALSE(x.IsSizes());
}

// An int64 formula in two sizes. The same seed gives the same formula.
Value RandomFormula(Lowering& graph, const Sizes& sizes, int seed) {
  std::mt19937 random(seed);
  std::vector<Value> pool = {graph.SizeValue(sizes[0], kInt64), graph.SizeValue(sizes[1], kInt64)};
  for (int step = 0; step < 4; ++step) {
    const Value x = pool.back();
    const auto number = static_cast<int64_t>(random() % 19) - 9;
    const Value y =
        random() % 2 == 0 ? pool[random() % pool.size()] : graph.SizeValue(number, kInt64);
    // Models do not divide by zero.
    const Value divisor = (Abs(y) + 1) * (number < 0 ? -1 : 1);
    const double scale = static_cast<double>(number) / 10;
    const std::function<Value()> choices[] = {
        [&] { return x + y; },
        [&] { return y - x; },
        [&] { return x * y; },
        [&] { return x / divisor; },
        [&] { return Map(MapOp::kRemainder, x, divisor); },
        [&] { return FloorRemainder(x, divisor); },
        [&] { return FloorDivide(x, divisor); },
        [&] { return Min(x, y) - Max(-x, y); },
        [&] { return Map(MapOp::kSign, x - y); },
        [&] { return Select(Less(x, y) & NotEqual(x, 3), x, pool[0]); },
        [&] { return LessEqual(x.Float() * 0.5, y.Float()); },
        [&] { return (x - y).Cast(ScalarType::kBool); },
        [&] { return (x * 20).Cast(ScalarType::kInt8); },
        [&] { return x.Float() * scale; },
        [&] { return Floor(x.Float() * scale); },
        [&] { return Floor(x.Float() * 1.25 + 0.5); },
        [&] { return Map(MapOp::kCeil, x.Float() / divisor.Float()); },
        [&] { return x.Float() / divisor.Float() * y.Float(); },
    };
    pool.push_back(choices[random() % std::size(choices)]().Cast(kInt64));
  }
  return pool.back();
}

TEST(RandomSizeArithmetic, IsExactAtEverySize) {
  const int count = FromEnvironment("INGOT_FORMULAS", 300);
  int expressed = 0;
  for (int seed = 0; seed < count; ++seed) {
    Lowering graph({});
    const Sizes symbols = {graph.builder().NewSymbol("a", 0, 30),
                           graph.builder().NewSymbol("b", 1, 3)};
    const Value formula =
        RandomFormula(graph, seed % 2 == 0 ? symbols : Sizes{symbols[1], symbols[0]}, seed);
    if (!formula.IsSizes()) continue;
    ++expressed;
    const Size size = formula.AsSize();
    for (int64_t a = 0; a <= 30; ++a) {
      const int64_t b = 1 + (a + seed) % 3;
      Lowering fixed({});
      ASSERT_EQ(size.At({a, b}),
                RandomFormula(fixed, seed % 2 == 0 ? Sizes{a, b} : Sizes{b, a}, seed).Int())
          << "seed " << seed << ": " << size.Text() << " at " << a << ", " << b;
    }
  }
  EXPECT_GE(expressed, count * 6 / 10);
}

}  // namespace
}  // namespace ingot::lower
