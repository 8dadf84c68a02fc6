// What the passes make of a graph, and what the compiler makes of that. No device runs here.

#include "gpu/common/passes/passes.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <locale>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "gpu/common/base/testing.h"
#include "gpu/common/compiler/compile.h"
#include "gpu/common/fusion/task_graph.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/schedule/placement.h"
#include "gpu/tests/harness.h"
#include "gpu/tests/made_up_gpus.h"
#include "gtest/gtest.h"

namespace ingot {
namespace {

using Pass = absl::StatusOr<Graph> (*)(const Graph&);

class Passes : public testing::Test {
 protected:
  // The primitives that compute `result` after the passes, which must not change it.
  std::string After(const std::vector<Pass>& passes, ValueId result) {
    TestGraph test = g;
    test.Check("result", result);
    Graph graph = test.Finished();
    const Tensor before = Interpret(graph, test.inputs())->back();
    for (const Pass pass : passes) graph = pass(graph).value();
    const Tensor after = Interpret(graph, test.inputs())->back();
    EXPECT_EQ(before.type(), after.type());
    for (int64_t i = 0; i < before.size(); ++i)
      EXPECT_NEAR(after.DoubleAt(i), before.DoubleAt(i), 1e-5);

    std::vector<std::string> names;
    for (const Node& node : graph.nodes) {
      if (!node.inputs.empty()) names.emplace_back(op::NameOf(node.op));
    }
    return absl::StrJoin(names, " ");
  }

  size_t Launches(ValueId result) {
    TestGraph test = g;
    test.Check("result", result);
    return compiler::LowerAndFuse(test.Finished(), MadeUpHopper(), {})->tasks.size();
  }

  ValueId Number(double value) { return g.Scalar(ScalarType::kFloat32, value); }
  ValueId Times(ValueId a, ValueId b) { return g.Map(MapOp::kMultiply, {a, b}); }
  ValueId Plus(ValueId a, ValueId b) { return g.Map(MapOp::kAdd, {a, b}); }
  ValueId Minus(ValueId a, ValueId b) { return g.Map(MapOp::kSubtract, {a, b}); }
  ValueId Mean(ValueId x, double count = 5) {
    return g.Map(MapOp::kDivide, {g.Add(op::Reduce{op::Combine::kSum, {1}}, {x}), Number(count)});
  }
  ValueId Conv(ValueId x, int channel_axis = 3) {
    Shape weights = {8, 3, 3, 3};
    weights[channel_axis] = g.shape(x)[channel_axis];
    return g.Add(op::Conv{channel_axis, {{3}, {3}}}, {x, g.Weights(weights)});
  }

  TestGraph g;
};

TEST_F(Passes, ConstantsFoldButBroadcastsStayViews) {
  const ValueId x = g.Floats({400, 400});
  EXPECT_EQ(After({FoldConstants}, Plus(x, g.Map(MapOp::kExp, {g.Weights({1, 400})}))), "Map");
  EXPECT_EQ(After({FoldConstants}, Plus(x, g.Broadcast(g.Weights({400}), {400, 400}))), "View Map");
}

TEST_F(Passes, AConstantThatKeepsDoublingStopsBeingFolded) {
  ValueId x = g.Weights({4});
  while (g.shape(x)[0] < 1 << 30) x = g.Add(op::Concat{0}, {x, x});
  g.Check("vast", x);
  const Graph folded = FoldConstants(g.Finished()).value();
  EXPECT_EQ(folded[0].type.shape, Shape{1 << 22});
  EXPECT_EQ(folded.size(), 1 + 8);
}

TEST_F(Passes, FoldingLeavesWhatPassesItsBudgetToTheDevice) {
  Builder large;
  const ValueId weights =
      large.Constant(Tensor::OfFloats({2048, 2048}, std::vector<float>(1 << 22)));
  large.Output("product", large.Add(op::MatMul{}, {weights, weights}));
  for (int i = 0; i < 100; ++i) large.Output(std::to_string(i), large.Transpose(weights, {1, 0}));
  const Graph folded = FoldConstants(std::move(large).Finish().value()).value();
  EXPECT_TRUE(folded[folded.outputs[0].value].Is<op::MatMul>());
  // 2^28 elements, and 32 for each of the weights'.
  EXPECT_TRUE(folded[folded.outputs[64 + 32].value].IsConstant());
  EXPECT_TRUE(folded[folded.outputs[64 + 32 + 1].value].Is<op::View>());
}

TEST_F(Passes, NoOpsGo) {
  const ValueId x = g.Floats({2, 1, 5});
  const ValueId there_and_back = g.Transpose(g.Transpose(x, {2, 0, 1}), {1, 2, 0});
  EXPECT_EQ(After({FoldConstants, RemoveNoOps}, Times(Number(1), there_and_back)), "");
  EXPECT_EQ(After({RemoveNoOps}, g.Reshape(g.Transpose(x, {1, 0, 2}), {10})), "Reshape");
  EXPECT_EQ(After({RemoveNoOps}, g.Slice(g.Pad(x, {0, 0, 2}, {0, 0, 0}), 2, 5, 3, -2)), "View");
  EXPECT_EQ(After({RemoveNoOps}, g.Pad(g.Slice(x, 2, 1, 3), {0, 0, 1}, {0, 0, 1})), "View View");
  EXPECT_EQ(After({FoldConstants, RemoveNoOps}, Minus(Number(0), x)), "Map");
}

TEST_F(Passes, OnlyZerosAroundPixelsMergeIntoAConvolution) {
  const ValueId x = g.Floats({1, 4, 5, 3});
  EXPECT_EQ(After({MergePadding}, Conv(g.Pad(x, {0, 1, 0, 0}, {0, 2, 1, 0}))), "Conv");
  EXPECT_EQ(After({MergePadding}, Conv(g.Pad(x, {0, 1, 0, 0}, {0, 0, 0, 1}))), "View Conv");
  EXPECT_EQ(After({MergePadding}, Conv(g.Pad(x, {0, 1, 0, 0}, {0, 0, 0, 0}, op::Border::kEdge))),
            "View Conv");
}

TEST_F(Passes, OnlyAConstantForEachChannelBecomesABias) {
  const ValueId y = Conv(g.Floats({1, 10, 10, 3}));
  EXPECT_EQ(After({AddBias, FoldConstants}, Plus(Plus(g.Weights({8}), y), g.Weights({8}))), "Conv");
  EXPECT_EQ(After({AddBias}, Plus(y, g.Weights({8, 1}))), "Conv Map");
}

TEST_F(Passes, WrittenOutNormsAndSoftmaxesAreRecognized) {
  const ValueId x = g.Floats({3, 5});
  const ValueId mean = Mean(x);
  const ValueId centered = Minus(x, mean);
  const ValueId variance = Plus(Mean(g.Map(MapOp::kPower, {centered, Number(2)})), Number(1e-3));
  const std::vector<Pass> passes = {FoldConstants, RecognizeComposites};
  EXPECT_EQ(After(passes, g.Map(MapOp::kDivide, {centered, g.Map(MapOp::kSqrt, {variance})})),
            "Norm");

  const ValueId scale = Times(g.Map(MapOp::kRsqrt, {variance}), g.Weights({5}));
  EXPECT_EQ(After(passes, Plus(Times(x, scale), Minus(g.Weights({5}), Times(mean, scale)))),
            "Norm Map Map");

  const auto rms = [&](double count) {
    return Times(g.Map(MapOp::kRsqrt, {Plus(Mean(Times(x, x), count), Number(1e-3))}), x);
  };
  EXPECT_EQ(After(passes, rms(5)), "Norm");
  EXPECT_FALSE(absl::StrContains(After(passes, rms(4)), "Norm"));

  const ValueId e = g.Map(MapOp::kExp, {Minus(x, g.Add(op::Reduce{op::Combine::kMax, {1}}, {x}))});
  EXPECT_EQ(
      After(passes, g.Map(MapOp::kDivide, {e, g.Add(op::Reduce{op::Combine::kSum, {1}}, {e})})),
      "Softmax");
}

TEST_F(Passes, ScalesMoveOutOfAProduct) {
  const ValueId x = Times(g.Floats({3, 5}), Number(0.35));
  EXPECT_EQ(After({FoldConstants, HoistScales}, g.Add(op::MatMul{}, {x, g.Transpose(x, {1, 0})})),
            "View MatMul Map");
}

TEST_F(Passes, SiblingsMergeWithTheWorkThatFollowsThem) {
  const ValueId x = g.Floats({2, 5, 6});
  const auto project = [&](int64_t columns) {
    return Plus(g.Add(op::MatMul{}, {x, g.Weights({1, 6, columns})}), g.Weights({columns}));
  };
  const ValueId queries = project(8);
  const ValueId scores = g.Add(op::MatMul{}, {queries, g.Transpose(project(8), {0, 2, 1})});
  EXPECT_EQ(After({FoldConstants, MergeSiblings, FoldConstants},
                  g.Add(op::MatMul{}, {scores, project(16)})),
            "MatMul Map View View View View MatMul MatMul");

  const ValueId image = g.Floats({1, 3, 7, 7});
  const auto swish = [&](double slope) {
    const ValueId y = Conv(image, 1);
    return Conv(Times(y, g.Map(MapOp::kSigmoid, {Times(y, Number(slope))})), 1);
  };
  EXPECT_EQ(Launches(Plus(swish(2), swish(2))), 3);
  EXPECT_EQ(Launches(Plus(swish(2), swish(3))), 4);
  EXPECT_EQ(After({FoldConstants, MergeSiblings, FoldConstants}, Plus(swish(2), swish(2))),
            "Conv Map Map Map View View Conv Conv Map");
}

TEST_F(Passes, ADepthwiseConvolutionJoinsOnlyAPointwiseOne) {
  const ValueId filtered =
      g.Add(op::Conv{3, {{3}, {3}}, 8}, {g.Floats({1, 9, 9, 8}), g.Weights({8, 3, 3, 1})});
  EXPECT_EQ(Launches(g.Add(op::Conv{3, {{1}, {1}}}, {filtered, g.Weights({4, 1, 1, 8})})), 1);
  EXPECT_EQ(Launches(Conv(filtered)), 2);
}

// A variance written as mean(x * x) - mean(x) * mean(x) would magnify its rounding.
TEST_F(Passes, AMeanIsNotStoredInHalves) {
  g.Check("mean", Mean(g.Floats({3, 5})));
  const auto fused =
      compiler::LowerAndFuse(g.Finished(), MadeUpHopper(), {.allow_precision_loss = true});
  EXPECT_TRUE(fused->is_wide[fused->graph.outputs[0].value]);
}

TEST_F(Passes, ElementWiseWorkViewsAndConcatenationsCostNoLaunch) {
  const ValueId x = g.Floats({1, 3, 9, 9});
  const ValueId y = Conv(x, 1);
  const ValueId swish = Times(y, g.Map(MapOp::kSigmoid, {y}));
  EXPECT_EQ(Launches(swish), 1);
  EXPECT_EQ(Launches(Conv(Plus(swish, Conv(x, 1)), 1)), 3);
  const auto head = [&] { return g.Reshape(g.Transpose(Conv(x, 1), {0, 2, 3, 1}), {1, 196, 2}); };
  EXPECT_EQ(Launches(g.Map(MapOp::kExp, {g.Add(op::Concat{1}, {head(), head()})})), 2);
}

TEST_F(Passes, WindowsBeyondWhatAnIndexCountsAreCutIntoPieces) {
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

absl::StatusOr<plan::Variant> CompileForHopper(const TestGraph& graph) {
  return compiler::Compile(graph.Finished(), {MadeUpHopper(), &DialectOf(GpuApi::kOpenCl)}, {});
}

TEST(Compiler, AModelsTextNeverBecomesCode) {
  TestGraph g;
  g.BeginOrigin({"evil_kind", "evil_node"});
  g.Check("evil_output", g.Map(MapOp::kExp, {g.Floats({3})}));
  EXPECT_FALSE(absl::StrContains(CompileForHopper(g)->programs[0].source, "evil"));
}

// Turkish has a decimal comma, and its own capital for "i".
TEST(Compiler, KernelsAreTheSameInEveryLocale) {
  TestGraph g;
  const ValueId x = g.Pad(g.Floats({12345, 3}), {1, 0}, {0, 0}, op::Border::kFill, 1234.5);
  g.Check("y", g.Add(op::Norm{{1}, 2.5e-7}, {x}));
  const auto source = [&](const GpuInfo& gpu) {
    return compiler::Compile(g.Finished(), {gpu, &DialectOf(gpu.api)}, {.inline_parameters = true})
        .value()
        .programs[0]
        .source;
  };
  const std::string folder = NewTestFolder();
  ASSERT_EQ(std::system(("localedef -i tr_TR -f ISO-8859-9 '" + folder + "/comma'").c_str()), 0);
  setenv("LOCPATH", folder.c_str(), 1);
  for (const GpuInfo& gpu : {MadeUpHopper(), MadeUpGpu(GpuApi::kOpenGl, "Mali-G78")}) {
    const std::string plain = source(gpu);
    EXPECT_TRUE(Mentions(plain, "1234.5"));
    const std::locale before = std::locale::global(std::locale("comma"));
    EXPECT_EQ(std::to_string(0.5), "0,500000");
    EXPECT_EQ(source(gpu), plain);
    std::locale::global(before);
  }
}

TEST(Compiler, AConstantThatTheDeviceCannotHoldIsAnError) {
  TestGraph g;
  g.BeginOrigin({"Add", "offset"});
  g.Check("sum", g.Map(MapOp::kAdd, {g.Integers({3}, 0, 9, ScalarType::kInt64),
                                     g.Scalar(ScalarType::kInt64, 5e9)}));
  const absl::Status status = CompileForHopper(g).status();
  EXPECT_TRUE(absl::StrContains(status.message(), "(node \"offset\"): the constant 5000000000"))
      << status;
}

// In int32, the last element's position would wrap around to the first's.
TEST(Compiler, PositionsBeyondInt32AreAnError) {
  TestGraph g;
  const ValueId x = g.Floats({3});
  g.BeginOrigin({"Sample", "far"});
  const op::View::Axis far = {.size = 2, .source = 0, .step = INT32_MAX};
  g.Check("y", g.Add(op::View{.axes = {far, far, {2, 0, 2}}, .start = {0}}, {x}));
  const absl::Status status = CompileForHopper(g).status();
  EXPECT_TRUE(absl::StrContains(status.message(), "exceed the device's 32-bit integers")) << status;
}

TEST(Compiler, AnAxisTooLongToResizeExactlyIsAnError) {
  Builder large;
  const ValueId x = large.Input("x", {ScalarType::kFloat32, {(1 << 24) + 2}});
  const op::Resample::Axis last_element = {0, 1, {(1 << 24) + 1}, {1}};
  large.Output("y", large.Add(op::Resample{{last_element}}, {x}));
  const absl::Status status =
      compiler::LowerAndFuse(std::move(large).Finish().value(), MadeUpHopper(), {}).status();
  EXPECT_TRUE(absl::StrContains(status.message(), "16777218 elements is too long")) << status;
}

TEST(Compiler, ShufflesThatDoNotSimplifyStillGiveShortKernels) {
  for (const bool are_operators : {false, true}) {
    TestGraph g;
    ValueId x = g.Floats({6, 35, 11, 13});
    for (int round = 0; round < 16; ++round) {
      if (are_operators) g.BeginOrigin({"shuffle"});
      x = g.Reshape(g.Transpose(x, {3, 2, 1, 0}), g.shape(x));
      if (round % 8 == 7) x = g.Map(MapOp::kAdd, {x, g.Weights({13})});
    }
    g.Check("x", x);
    const auto variant = CompileForHopper(g);
    EXPECT_LT(variant->programs[0].source.size() / variant->dispatches.size(), 50'000);
    EXPECT_LE(variant->dispatches.size(), 8);
  }
}

TEST(Compiler, EqualLayersShareAKernel) {
  TestGraph g;
  ValueId x = g.Floats({16, 64});
  for (int layer = 0; layer < 40; ++layer) x = g.Add(op::MatMul{}, {x, g.Weights({64, 64})});
  g.Check("x", x);
  const auto variant = CompileForHopper(g);
  EXPECT_EQ(variant->dispatches.size(), 40);
  EXPECT_EQ(variant->programs.size(), 1);
}

TEST(Placement, LiveTensorsNeverOverlapAndTheArenaIsNearThePeak) {
  std::vector<Lifetime> tensors;
  for (int i = 0; i < 60; ++i)
    tensors.push_back({{.bytes = 256 * (1 + i * 37 % 23)}, i, i + 1 + i % 4 / 3 * 3});
  const auto [memories, places] = PlaceByLifetime(tensors, 256, 1 << 30);
  int64_t peak = 0;
  for (int a = 0; a < tensors.size(); ++a) {
    int64_t alive = tensors[a].needs.bytes;
    for (int b = 0; b < a; ++b) {
      if (tensors[b].last < tensors[a].first) continue;
      alive += tensors[b].needs.bytes;
      EXPECT_TRUE(places[a].offset + tensors[a].needs.bytes <= places[b].offset ||
                  places[b].offset + tensors[b].needs.bytes <= places[a].offset);
    }
    peak = std::max(peak, alive);
  }
  ASSERT_EQ(memories.size(), 1);
  EXPECT_LE(memories[0].bytes, peak * 12 / 10);

  const std::vector<Footprint> small = PlaceByLifetime(tensors, 256, 256 * 30).memories;
  EXPECT_GT(small.size(), 1);
  for (const Footprint& memory : small) EXPECT_LE(memory.bytes, 256 * 30);
}

}  // namespace
}  // namespace ingot
