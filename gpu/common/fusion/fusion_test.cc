// Which values are stored, and how.

#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "gpu/api/tensor_format.h"
#include "gpu/common/base/testing.h"
#include "gpu/common/compiler/compile.h"
#include "gpu/common/fusion/find_wide_values.h"
#include "gpu/common/fusion/nest_parts.h"
#include "gpu/common/fusion/task_graph.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/ops.h"
#include "gpu/testing/graph_test_fixture.h"
#include "gpu/testing/made_up_gpus.h"
#include "gpu/testing/networks.h"
#include "gpu/testing/test_graph.h"
#include "gtest/gtest.h"

namespace ingot {
namespace {

class Fusion : public GraphTest {
 protected:
  size_t Launches(ValueId result) {
    TaskGraph fused =
        compiler::LowerAndFuse(GraphOf(result), MadeUpHopper(), {.chain = false}).value();
    NestParts(fused);
    return fused.tasks.size();
  }

  // Where a layer reads `result`.
  Width WidthOf(ValueId value, ValueId result) {
    TestGraph test = g;
    test.Check("value", value);
    test.Check("result", test.Add(op::Norm{{0}}, {result}));
    const Graph graph = test.Finished();
    return FindWideValues(graph)[graph.outputs[0].value];
  }
  ValueId Linear(ValueId x) { return g.Add(op::MatMul{}, {x, g.Weights({32, 32})}); }
  ValueId Relu(ValueId x) { return g.Map(MapOp::kMax, {x, Number(0)}); }
};

TEST_F(Fusion, MergedSiblingsSaveALaunch) {
  const ValueId image = g.Floats({1, 3, 7, 7});
  const auto swish = [&](double slope) {
    const ValueId y = Conv(image, 1);
    return Conv(Times(y, g.Map(MapOp::kSigmoid, {Times(y, Number(slope))})), 1);
  };
  EXPECT_EQ(Launches(Plus(swish(2), swish(2))), 3);
  EXPECT_EQ(Launches(Plus(swish(2), swish(3))), 4);
}

TEST_F(Fusion, ADepthwiseConvolutionJoinsOnlyAPointwiseOne) {
  const ValueId filtered =
      g.Add(op::Conv{3, {{3}, {3}}, 8}, {g.Floats({1, 9, 9, 8}), g.Weights({8, 3, 3, 1})});
  EXPECT_EQ(Launches(g.Add(op::Conv{3, {{1}, {1}}}, {filtered, g.Weights({4, 1, 1, 8})})), 1);
  EXPECT_EQ(Launches(Conv(filtered)), 2);
}

// A variance written as mean(x * x) - mean(x) * mean(x) would magnify its rounding.
TEST_F(Fusion, AMeanIsNotStoredInHalves) {
  const ValueId mean = Mean(g.Floats({3, 5}));
  EXPECT_TRUE(WidthOf(mean, mean).is_wide);
}

TEST_F(Fusion, AProductMayRoundAMeanButNotASum) {
  const ValueId x = Relu(Linear(g.Floats({4, 32})));
  const ValueId sum = g.Add(op::Reduce{op::Combine::kSum, {0}}, {x});
  const ValueId mean = Times(sum, Number(0.25));
  const ValueId joined = g.Add(op::Concat{0}, {mean, x});
  EXPECT_FALSE(WidthOf(sum, Linear(sum)).fits_half);
  EXPECT_TRUE(WidthOf(mean, Linear(mean)).fits_half);
  EXPECT_FALSE(WidthOf(joined, Linear(joined)).is_wide);
}

TEST_F(Fusion, ADenseBlockCopiesNothing) {
  const auto layer = [&](ValueId x) {
    g.BeginOrigin({.kind = "Gemm"});
    return Relu(g.Add(op::MatMul{}, {x, g.Weights({g.shape(x)[1].value(), 16})}));
  };
  std::vector<ValueId> features = {layer(g.Floats({50, 7}))};
  for (int i = 0; i < 5; ++i) features.push_back(layer(g.Add(op::Concat{1}, features)));
  EXPECT_EQ(Launches(features.back()), 6);
}

TEST_F(Fusion, ANormOverPixelsIsSplitSoonerThanOneOverFeatures) {
  const ValueId pixels = Conv(g.Floats({1, 3, 70, 70}), 1);
  EXPECT_EQ(Launches(g.Add(op::Norm{{2, 3}}, {pixels})), 4);
  EXPECT_EQ(Launches(g.Add(op::Norm{{1}}, {g.Floats({8, 4900})})), 1);
}

TEST_F(Fusion, ARollCostsNoLaunchBeforeOrAfterALayer) {
  const auto rolled = [&](ValueId x) {
    return g.Add(op::Concat{0}, {g.Slice(x, 0, 3, 6), g.Slice(x, 0, 0, 3)});
  };
  const ValueId x = Linear(g.Floats({9, 32}));
  EXPECT_EQ(Launches(Plus(x, rolled(Linear(rolled(x))))), 2);
}

TEST_F(Fusion, OrdinaryLayersStayInHalves) {
  const ValueId deviations = g.Constant(Tensor::OfFloats({2, 1}, {0.2f, 0.3f}));
  std::vector<ValueId> values = {g.Map(MapOp::kDivide, {g.Floats({2, 32}), deviations})};
  for (int i = 0; i < 20; ++i) {
    const ValueId y = Linear(values.back());
    const ValueId softplus = g.Map(MapOp::kLog, {Plus(g.Map(MapOp::kExp, {y}), Number(1))});
    const ValueId mish = Times(y, g.Map(MapOp::kTanh, {softplus}));
    values.insert(values.end(), {y, mish, Plus(values.back(), Times(mish, Linear(mish)))});
  }
  for (const ValueId value : values) EXPECT_FALSE(WidthOf(value, values.back()).is_wide) << value;
}

TEST_F(Fusion, OnlyAProductOfExactOperandsIsWorthComputingExactly) {
  const ValueId first = Linear(g.Floats({4, 32}));
  EXPECT_TRUE(WidthOf(first, g.Map(MapOp::kSin, {first})).is_exact);
  const ValueId hidden = Relu(Linear(g.Floats({4, 32})));
  const ValueId second = Linear(hidden);
  const ValueId waves = g.Map(MapOp::kSin, {second});
  EXPECT_TRUE(WidthOf(second, waves).is_wide);
  EXPECT_FALSE(WidthOf(second, waves).is_exact);
  EXPECT_FALSE(WidthOf(hidden, waves).is_wide);
}

TEST_F(Fusion, WhatOneUserNeedsWideAnotherMayRound) {
  const ValueId x = Relu(Linear(g.Floats({4, 32})));
  const Width width = WidthOf(x, Plus(g.Map(MapOp::kLog, {x}), Linear(x)));
  EXPECT_TRUE(width.is_wide);
  EXPECT_TRUE(width.fits_half);
}

TEST_F(Fusion, RegionsAreWide) {
  const ValueId regions = g.Reshape(Relu(Linear(g.Floats({1, 32}))), {8, 4});
  const ValueId image = Conv(g.Floats({1, 3, 9, 9}), 1);
  const ValueId crops = g.Add(op::RoiAlign{}, {image, regions, g.Integers({8}, 0, 1)});
  EXPECT_TRUE(WidthOf(regions, crops).is_wide);
  EXPECT_FALSE(WidthOf(image, crops).is_wide);
}

TEST_F(Fusion, AQuantizedLayerNeedsNoMoreThanHalves) {
  const auto quantized = [&](ValueId x) {
    const ValueId steps = Relu(g.Map(MapOp::kRound, {Times(x, Number(25))}));
    return Times(g.Map(MapOp::kMin, {steps, Number(255)}), Number(0.04));
  };
  const ValueId skip = quantized(Linear(g.Floats({4, 32})));
  EXPECT_FALSE(WidthOf(skip, quantized(Plus(skip, Linear(skip)))).is_wide);
}

TEST_F(Fusion, AnOperatorKeepsWhatItIsToldTo) {
  const ValueId before = Relu(Linear(g.Floats({4, 32})));
  g.BeginOrigin({.kind = "Gemm", .kept = Origin::Kept::kAll});
  const ValueId kept = Linear(before);
  g.BeginOrigin({"Relu"});
  const ValueId after = Relu(kept);
  EXPECT_TRUE(WidthOf(before, after).is_wide);
  EXPECT_TRUE(WidthOf(kept, after).is_wide);
  EXPECT_TRUE(WidthOf(kept, after).is_exact);
  EXPECT_FALSE(WidthOf(after, after).is_wide);
}

TEST_F(Fusion, ElementWiseWorkViewsAndConcatenationsCostNoLaunch) {
  const ValueId x = g.Floats({1, 3, 9, 9});
  const ValueId y = Conv(x, 1);
  const ValueId swish = Times(y, g.Map(MapOp::kSigmoid, {y}));
  EXPECT_EQ(Launches(swish), 1);
  EXPECT_EQ(Launches(Conv(Plus(swish, Conv(x, 1)), 1)), 3);
  const auto head = [&] { return g.Reshape(g.Transpose(Conv(x, 1), {0, 2, 3, 1}), {1, 196, 2}); };
  EXPECT_EQ(Launches(g.Map(MapOp::kExp, {g.Add(op::Concat{1}, {head(), head()})})), 2);
}

TEST_F(Fusion, WindowsBeyondWhatAnIndexCountsAreCutIntoPieces) {
  Builder large;
  const ValueId x = large.Input("x", {ScalarType::kFloat32, {1, 2160, 3840, 32}});
  large.Output(
      "y",
      large.Add(op::Conv{3, {{3}, {3}}},
                {x, large.Constant(Tensor::OfFloats({4, 3, 3, 32}, std::vector<float>(1152)))}));
  const auto fused = compiler::LowerAndFuse(std::move(large).Finish().value(), MadeUpHopper(), {});
  ASSERT_TRUE(fused.ok()) << fused.status();
  EXPECT_EQ(fused->tasks.size(), 2);
}

TEST(BadFormats, AreRefusedByName) {
  const Graph graph = SmallNetwork().Finished();
  const auto compile = [&](const TensorFormat& format, const std::string& name = "input 1") {
    GpuInfo info;
    info.limits.texture_size = 12;
    return compiler::LowerAndFuse(graph, info, {.input_formats = {{name, format}}});
  };
  EXPECT_TRUE(FailsWith(compile({}, "image"), "the inputs are \"input 1\""));
  EXPECT_TRUE(FailsWith(compile({.layout = Layout::kNchw}), "input \"input 1\": set channel_axis"));
  EXPECT_TRUE(FailsWith(compile({.channel_axis = 4, .scale = {1, 2}}), "no axis of 1x13x9x3"));
  EXPECT_TRUE(
      FailsWith(compile({.channel_axis = 3, .scale = {1, 2}}), "2 scales or offsets for 3"));
  EXPECT_TRUE(FailsWith(compile({.scale = {0}}), "a scale is zero"));
  EXPECT_TRUE(FailsWith(compile({.offset = {NAN}}), "not finite"));
  EXPECT_TRUE(
      FailsWith(compile({.scalar = ScalarType::kInt8, .padding = 255}), "does not fit int8"));
  EXPECT_TRUE(FailsWith(compile({.channel_axis = 3, .row_bytes = 104}), "from 108"));
  EXPECT_TRUE(FailsWith(compile({.channel_axis = 3, .row_bytes = 110}), "a multiple of 4"));
  EXPECT_TRUE(FailsWith(compile({.channel_axis = 3, .is_texture = true}), "a texture of 9x13"));
  EXPECT_TRUE(FailsWith(
      compile({.channel_axis = 3, .scalar = ScalarType::kInt16, .is_texture = true}), "not int16"));
}

}  // namespace
}  // namespace ingot
