#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/base/testing.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"
#include "gtest/gtest.h"

// Every expected value here is worked out from the definitions in ops.h and expression.h.
namespace ingot {
namespace {

using Numbers = std::vector<double>;

constexpr ScalarType kFloat = ScalarType::kFloat32;
constexpr ScalarType kInt = ScalarType::kInt32;
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

class IrTest : public testing::Test {
 protected:
  ValueId Of(ScalarType type, Shape shape, const Numbers& values) {
    return b_.Constant(Tensor::OfDoubles({type, std::move(shape)}, values));
  }
  ValueId Row(const Numbers& values, ScalarType type = kFloat) {
    return Of(type, {static_cast<int64_t>(values.size())}, values);
  }

  Numbers Run(ValueId value) {
    Builder copy = b_;
    copy.Output("y", value);
    const absl::StatusOr<Graph> graph = std::move(copy).Finish();
    EXPECT_OK(graph.status());
    return graph.ok() ? Interpret(*graph, {})->front().ToDoubles() : Numbers{};
  }
  Numbers Run(op::Any op, std::vector<ValueId> inputs) {
    return Run(b_.Add(std::move(op), std::move(inputs)));
  }

  Builder b_;
};

absl::Status Check(op::Any op, const std::vector<TensorType>& types) {
  Builder builder;
  std::vector<ValueId> inputs;
  for (const TensorType& type : types) inputs.push_back(builder.Input("x", type));
  builder.Add(std::move(op), inputs);
  return builder.status();
}

TEST(BuilderTest, RejectsMalformedNodes) {
  const TensorType image{kFloat, {1, 4, 5}};
  const TensorType weights{kFloat, {6, 2, 3}};
  EXPECT_OK(Check(op::Conv{1, {{3}}, 2}, {image, weights}));
  EXPECT_TRUE(FailsWith(Check(op::Conv{1, {{3}}, 1}, {image, weights}), "channels"));
  EXPECT_TRUE(FailsWith(Check(op::Conv{1, {{3, 0}}, 2}, {image, weights}), "stride"));
  EXPECT_TRUE(
      FailsWith(Check(op::Conv{1, {{3, 1, 3}}, 2}, {image, weights}), "larger than the input"));
  EXPECT_TRUE(FailsWith(Check(op::Conv{1, {{3}}, 2}, {image, weights, {kFloat, {5}}}), "bias"));
  EXPECT_TRUE(FailsWith(Check(op::MatMul{}, {image, weights}), "float32 1x4x5, float32 6x2x3"));
  EXPECT_TRUE(FailsWith(Check(op::Concat{0}, {image, weights}), "another axis"));
  EXPECT_TRUE(FailsWith(Check(op::Gather{0}, {image, image}), "integers"));
  EXPECT_TRUE(FailsWith(Check(op::Reduce{.axes = {1, 1}}, {image}), "ascend"));
  EXPECT_TRUE(FailsWith(Check(op::Softmax{3}, {image}), "out of range"));
  EXPECT_TRUE(FailsWith(Check(op::TopK{2, 6}, {image}), "count"));
  EXPECT_TRUE(FailsWith(Check(op::Scan{}, {{ScalarType::kFloat16, {2}}}), "float16"));
  EXPECT_TRUE(FailsWith(Check(op::Reshape{{3, 7}}, {image}), "3x7"));
  EXPECT_TRUE(FailsWith(Check(op::Resample{{{2, 1, {5}, {1}}}}, {image}), "outside"));
  EXPECT_TRUE(
      FailsWith(Check(op::Map{{{MapOp::kOperand, kInt}, {MapOp::kExp, kInt, {0}}}}, {{kInt, {2}}}),
                "this type"));
}

TEST(BuilderTest, RejectsSizesThatWouldOverflow) {
  const int64_t huge = int64_t{1} << 32;
  for (const Shape& shape : {Shape{huge, huge}, Shape{0, huge}, Shape{65536, 32768}}) {
    EXPECT_TRUE(FailsWith(Check(op::Reshape{}, {{kFloat, shape}}), "limit"));
  }
  EXPECT_TRUE(FailsWith(Check(op::View{{{4, 0, INT64_MAX}}, {0}}, {{kFloat, {2}}}), "step"));
}

TEST_F(IrTest, TheFirstErrorSticksAndNamesItsOperator) {
  b_.BeginOrigin({"Add", "sum_1"});
  const ValueId bad = b_.Map(MapOp::kAdd, {Row({1, 2}), Row({1, 2, 3})});
  b_.BeginOrigin({"Transpose", "later"});
  EXPECT_EQ(b_.Transpose(bad, {1, 0}), bad);
  EXPECT_TRUE(
      FailsWith(std::move(b_).Finish(), "Add (node \"sum_1\"): the shapes do not broadcast"));
}

TEST_F(IrTest, FinishKeepsOnlyInputsAndWhatOutputsNeed) {
  b_.Input("unused", {kFloat, {2}});
  const ValueId x = b_.Input("x", {kFloat, {2}});
  b_.Map(MapOp::kExp, {x});
  b_.Output("y", b_.Map(MapOp::kNegate, {x}));
  const Graph graph = *std::move(b_).Finish();
  ASSERT_EQ(graph.size(), 3);

  const Tensor input = Tensor::OfFloats({2}, {1, 2});
  Numbers seen;
  EXPECT_OK(Interpret(graph, {input, input}, [&](ValueId, const Tensor& tensor) {
              seen.push_back(tensor.DoubleAt(1));
            }).status());
  EXPECT_EQ(seen, (Numbers{2, 2, -2}));
  EXPECT_TRUE(FailsWith(Interpret(graph, {input, input.Reshaped({1, 2})}), "input \"x\""));
}

TEST_F(IrTest, EmptyInputsLeaveTheGraph) {
  const ValueId empty = Row({});
  const ValueId row = Row({1, 2});
  EXPECT_EQ(b_.Add(op::Concat{}, {empty, row}), row);
  EXPECT_EQ(Run(op::Reduce{op::Combine::kMax, {0}}, {empty}), Numbers{-kInfinity});
  EXPECT_EQ(Run(b_.Pad(empty, {1}, {1}, op::Border::kFill, 7)), (Numbers{7, 7}));
  EXPECT_EQ(Run(op::MatMul{}, {Of(kFloat, {1, 0}, {}), Of(kFloat, {0, 2}, {})}), (Numbers{0, 0}));
}

TEST_F(IrTest, MapBroadcastsBothOperandsAcrossBlocks) {
  Numbers counted(3000);
  std::iota(counted.begin(), counted.end(), 0);
  const Numbers result = Run(b_.Map(MapOp::kSubtract, {Of(kFloat, {2, 1}, {0, 10}), Row(counted)}));
  ASSERT_EQ(result.size(), 6000);
  EXPECT_EQ(result[2999], -2999);
  EXPECT_EQ(result[5999], -2989);
}

TEST_F(IrTest, IntegersWrapAndNeverTrap) {
  const ValueId x = Row({-7, 7, INT32_MIN}, kInt);
  const ValueId y = Row({2, 0, -1}, kInt);
  EXPECT_EQ(Run(b_.Map(MapOp::kDivide, {x, y})), (Numbers{-3, 0, INT32_MIN}));
  EXPECT_EQ(Run(b_.Map(MapOp::kRemainder, {x, y})), (Numbers{-1, 0, 0}));
  EXPECT_EQ(Run(b_.Map(MapOp::kPower, {x, y})), (Numbers{49, 1, 0}));
  EXPECT_EQ(Run(b_.Cast(x, ScalarType::kUint8)), (Numbers{249, 7, 0}));
  EXPECT_EQ(Run(b_.Cast(Row({-1.9, kNan, 0.5}), kInt)), (Numbers{-1, 0, 0}));
  EXPECT_EQ(Run(b_.Cast(Row({2049, 1e5}), ScalarType::kFloat16)), (Numbers{2048, kInfinity}));
}

TEST_F(IrTest, ViewBorders) {
  const auto padded = [&](op::Border border) {
    return Run(b_.Pad(Row({1, 2, 3}), {2}, {4}, border, 9));
  };
  EXPECT_EQ(padded(op::Border::kFill), (Numbers{9, 9, 1, 2, 3, 9, 9, 9, 9}));
  EXPECT_EQ(padded(op::Border::kEdge), (Numbers{1, 1, 1, 2, 3, 3, 3, 3, 3}));
  EXPECT_EQ(padded(op::Border::kReflect), (Numbers{3, 2, 1, 2, 3, 2, 1, 2, 3}));
  EXPECT_EQ(padded(op::Border::kSymmetric), (Numbers{2, 1, 1, 2, 3, 3, 2, 1, 1}));
  EXPECT_EQ(padded(op::Border::kWrap), (Numbers{2, 3, 1, 2, 3, 1, 2, 3, 1}));
}

TEST_F(IrTest, ViewCutsWindows) {
  EXPECT_EQ(Run(op::View{{{2, 0, 2}, {3, 0, -1}}, {1}}, {Row({1, 2, 3, 4})}),
            (Numbers{2, 1, 0, 4, 3, 2}));
}

TEST_F(IrTest, GatherClampsAndScatterSkips) {
  const ValueId data = Row({1, 2, 3});
  const ValueId indices = Row({-1, 5, -9, 2}, kInt);
  const ValueId updates = Row({10, 20, 30, 40});
  EXPECT_EQ(Run(op::Gather{}, {data, indices}), (Numbers{3, 3, 1, 3}));
  EXPECT_EQ(Run(op::Scatter{}, {data, indices, updates}), (Numbers{1, 2, 40}));
  EXPECT_EQ(Run(op::Scatter{.replaces = false}, {data, indices, updates}), (Numbers{1, 2, 53}));
}

TEST_F(IrTest, TopKIsStableAndRanksNanAsInfinity) {
  const ValueId x = Row({1, 5, kNan, 5, 1});
  EXPECT_EQ(Run(op::TopK{0, 3}, {x}), (Numbers{2, 1, 3}));
  EXPECT_EQ(Run(op::TopK{0, 2, false}, {x}), (Numbers{0, 4}));
}

TEST_F(IrTest, SumsAreInDouble) {
  EXPECT_EQ(Run(op::Reduce{.axes = {0}}, {Row({1e8, 1, -1e8})}), Numbers{1});
  EXPECT_EQ(Run(op::MatMul{}, {Of(kFloat, {1, 3}, {1e8, 1, -1e8}), Of(kFloat, {3, 1}, {1, 1, 1})}),
            Numbers{1});
}

TEST_F(IrTest, WindowsAndTheirPadding) {
  const op::Window window{.size = 2, .stride = 2, .pad_before = 1, .pad_after = 2};
  const ValueId x = Of(kFloat, {1, 1, 3}, {2, 4, 8});
  const ValueId weights = Of(kFloat, {1, 1, 2}, {1, 10});
  EXPECT_EQ(Run(op::Conv{1, {window}}, {x, weights, Row({0.5})}), (Numbers{20.5, 84.5, 0.5}));
  EXPECT_EQ(Run(op::ConvTranspose{1, {window}}, {x, weights}), (Numbers{20, 4, 40}));
  EXPECT_EQ(Run(op::Pool{op::Pool::Kind::kAverage, {{}, {}, {2, 2, 1, 1}}}, {x}), (Numbers{2, 6}));
}

TEST_F(IrTest, CompositesKeepTheirRange) {
  EXPECT_EQ(Run(op::Softmax{}, {Row({-3e38, -3e38})}), (Numbers{0.5, 0.5}));
  EXPECT_EQ(Run(op::Norm{{0}}, {Row({1e6, 1e6 + 2})}), (Numbers{-1, 1}));
  EXPECT_EQ(Run(op::Norm{{0}, 0, false}, {Row({3, 3})}), (Numbers{1, 1}));
}

}  // namespace
}  // namespace ingot
