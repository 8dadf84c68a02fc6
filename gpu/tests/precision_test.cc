// Half precision gives right numbers wherever float16 itself would not, fused or not.

#include <cmath>
#include <cstdint>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "gpu/common/ir/ops.h"
#include "gpu/tests/harness.h"
#include "gtest/gtest.h"

namespace ingot {
namespace {

using op::Combine;

class HalfPrecision : public DeviceTest {
 protected:
  // Each of these is an operator of its own, so that without fusion its result is stored.
  ValueId Step(op::Any op, std::vector<ValueId> inputs) {
    g.BeginOrigin({"step"});
    return g.Add(std::move(op), std::move(inputs));
  }
  ValueId Step(MapOp op, std::vector<ValueId> inputs) {
    g.BeginOrigin({"step"});
    return g.Map(op, std::move(inputs));
  }
  ValueId Product(ValueId a, ValueId b) { return Step(op::MatMul{}, {a, b}); }
  ValueId Number(double value) { return g.Scalar(ScalarType::kFloat32, value); }

  // A layer reads the result, since what leads straight to an output is never rounded.
  void ExpectRightFusedOrNot(ValueId result) {
    const int last = g.type(result).rank() - 1;
    g.Check("result",
            Step(op::Pool{op::Pool::Kind::kMax, std::vector<op::Window>(last + 1)}, {result}));
    g.Check("largest", Step(op::Reduce{Combine::kMax, {last}}, {result}));
    ExpectRight(g, {.allow_precision_loss = true});
    ExpectRight(g, {.allow_precision_loss = true, .fuse = false});
  }

  TestGraph g;
};

TEST_P(HalfPrecision, KeepsTheRangeThatSumsMasksAndIndicesNeed) {
  const ValueId x = g.Packed({4, 3000, 4}, 200, 300);
  const auto stored = [&](const std::string& name, ValueId value) {
    g.Check(name, g.Map(MapOp::kNegate, {value}));
    g.Check(name, g.Add(op::Reduce{Combine::kMax, {0}}, {value}));
  };
  stored("sum", g.Add(op::Reduce{Combine::kSum, {1}}, {x}));
  stored("squares", g.Map(MapOp::kMultiply, {x, x}));
  stored("mask",
         g.Map(MapOp::kMultiply, {g.Floats({4, 8}), g.Scalar(ScalarType::kFloat32, -3.4e38)}));
  stored("indices", g.Cast(g.Integers({4, 8}, 70000, 90000), ScalarType::kFloat32));
  g.Check("mean", g.Add(op::Pool{op::Pool::Kind::kAverage, {{}, {3000}, {}}}, {x}));
  ExpectRight(g, {.allow_precision_loss = true});
}

TEST_P(HalfPrecision, KeepsAMaskThatIsAnInput) {
  // As -infinity, the second row would give NaN.
  const ValueId mask = g.Given(Tensor::OfFloats({2, 3}, {0, -1e9, 0, -1e9, -1e9, -1e9}));
  g.Check("weights", g.Add(op::Softmax{1}, {g.Map(MapOp::kAdd, {g.Floats({2, 3}), mask})}));
  ExpectRight(g, {.allow_precision_loss = true, .fuse = false});
}

TEST_P(HalfPrecision, AnglesFromAProduct) {
  const ValueId angles = Product(g.Floats({33, 17}, 1000, 2000), g.Weights({17, 16}));
  ExpectRightFusedOrNot(Step(MapOp::kSin, {Step(MapOp::kMultiply, {angles, Number(0.0625)})}));
}

TEST_P(HalfPrecision, PixelCoordinatesFromATransform) {
  const ValueId points = g.Floats({33, 3});
  const ValueId pixels = Step(MapOp::kAdd, {Product(points, g.Floats({3, 4})), Number(600)});
  const ValueId weights = Step(MapOp::kSubtract, {pixels, Step(MapOp::kFloor, {pixels})});
  ExpectRightFusedOrNot(weights);
}

TEST_P(HalfPrecision, AnglesThatAFunctionBounds) {
  const ValueId turns = Step(MapOp::kTanh, {Product(g.Floats({33, 4}), g.Weights({4, 4}))});
  ExpectRightFusedOrNot(Step(MapOp::kSin, {Step(MapOp::kMultiply, {turns, Number(300)})}));
}

TEST_P(HalfPrecision, AGramMatrixBeforeANorm) {
  const ValueId gram = Product(g.Floats({5, 16}, 0, 255), g.Floats({16, 8}, 0, 255));
  ExpectRightFusedOrNot(Step(op::Norm{{1}, 1e-5f, false}, {gram}));
}

TEST_P(HalfPrecision, GuardsBeforeALogarithmADivisionAndARoot) {
  const auto guarded = [&] {
    const ValueId x = Step(MapOp::kMax, {g.Floats({5, 8}), Number(0)});
    return std::pair(x, Step(MapOp::kAdd, {x, Number(1e-10)}));
  };
  const auto [x, divisor] = guarded();
  ExpectRightFusedOrNot(Step(
      op::Concat{0},
      {Step(MapOp::kLog, {guarded().second}), Step(MapOp::kDivide, {x, divisor}),
       Step(MapOp::kTanh,
            {Step(MapOp::kMultiply, {Step(MapOp::kSqrt, {guarded().second}), Number(1e5)})})}));
}

TEST_P(HalfPrecision, SumsFromProductsBeforeADivision) {
  const ValueId shares = g.Floats({3, 700}, 0.5, 1);
  const ValueId sums = Product(shares, g.Floats({700, 8}, 200, 300));
  ExpectRightFusedOrNot(
      Step(MapOp::kDivide, {sums, Product(shares, g.Floats({700, 1}, 150, 160))}));
}

TEST_P(HalfPrecision, LinearAttention) {
  const ValueId keys = g.Floats({16, 700}, 10, 20);
  const ValueId queries = g.Floats({5, 16}, 1, 2);
  const ValueId sums = Product(queries, Product(keys, g.Floats({700, 8}, 10, 20)));
  const ValueId totals = Product(queries, Step(op::Reduce{Combine::kSum, {1}}, {keys}));
  ExpectRightFusedOrNot(Step(MapOp::kMultiply, {sums, Step(MapOp::kDivide, {Number(1), totals})}));
}

TEST_P(HalfPrecision, ConstantsThatTakeALayerOutOfRange) {
  std::vector<ValueId> normalized;
  for (const double factor : {3e4, 1e-7}) {
    const ValueId weights = Step(MapOp::kMultiply, {g.Weights({64, 8}), Number(factor)});
    normalized.push_back(Step(op::Norm{{1}, 0}, {Product(g.Floats({5, 64}), weights)}));
  }
  ExpectRightFusedOrNot(Step(op::Concat{0}, normalized));
}

// A loud tone hides faint noise in every other band, unless the transform is exact.
TEST_P(HalfPrecision, AFilterBankBeforeALogarithm) {
  constexpr int64_t kLength = 64;
  constexpr int64_t kBands = 16;
  constexpr int64_t kSamples = 40 * kLength;
  const auto turn = [](int64_t steps) {
    return 2 * std::numbers::pi * static_cast<double>(steps) / kLength;
  };
  std::vector<float> tone;
  for (int64_t i = 0; i < kSamples; ++i)
    tone.push_back(static_cast<float>(std::sin(turn(3 * i) + 1)));
  const ValueId sound = Step(MapOp::kAdd, {g.Given(Tensor::OfFloats({1, 1, kSamples}, tone)),
                                           g.Floats({1, 1, kSamples}, -1e-3f, 1e-3f)});
  const auto power = [&](double phase) {
    std::vector<float> waves;
    for (int64_t i = 0; i < kBands * kLength; ++i) {
      waves.push_back(static_cast<float>(std::cos(turn(i / kLength * i) + phase)));
    }
    const ValueId part = Step(op::Conv{1, {{kLength, kLength}}},
                              {sound, g.Constant(Tensor::OfFloats({kBands, 1, kLength}, waves))});
    return Step(MapOp::kMultiply, {part, part});
  };
  std::vector<float> pairs(kBands / 2 * kBands);
  for (int64_t i = 0; i < kBands; ++i) pairs[i / 2 * kBands + i] = 0.3f;
  const ValueId bands = Product(g.Constant(Tensor::OfFloats({1, kBands / 2, kBands}, pairs)),
                                Step(MapOp::kAdd, {power(0), power(std::numbers::pi / 2)}));
  ExpectRightFusedOrNot(Step(MapOp::kLog, {Step(MapOp::kMax, {bands, Number(1e-10)})}));
}

TEST_P(HalfPrecision, LargeScoresBeforeASoftmax) {
  const ValueId scores =
      Step(MapOp::kAdd, {Product(g.Floats({5, 1}), g.Weights({1, 9})), Number(900)});
  ExpectRightFusedOrNot(Step(op::Softmax{1}, {scores}));
}

INSTANTIATE_TEST_SUITE_P(On, HalfPrecision, testing::ValuesIn(TestDevices()), DeviceTestName);

}  // namespace
}  // namespace ingot
