// What each pass makes of a graph.

#include "gpu/common/passes/passes.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/printer.h"
#include "gpu/common/passes/apply_formats.h"
#include "gpu/common/target/options.h"
#include "gpu/testing/graph_test_fixture.h"
#include "gpu/testing/made_up_gpus.h"
#include "gpu/testing/recurrent_layers.h"
#include "gpu/testing/test_graph.h"
#include "gtest/gtest.h"

namespace ingot {
namespace {

using Pass = std::function<absl::StatusOr<Graph>(const Graph&)>;

// The last output. The first two inputs are x and y.
std::string Formula(const Graph& graph) {
  return absl::StrReplaceAll(FormulaText(graph, graph.outputs.back().value),
                             {{"input 1", "x"}, {"input 2", "y"}});
}

class Passes : public GraphTest {
 protected:
  // The passes must not change what the graph computes.
  Graph Rewritten(const std::vector<Pass>& passes, ValueId result) {
    const Graph original = GraphOf(result);
    Graph graph = original;
    for (const Pass& pass : passes) graph = pass(graph).value();
    for (const std::vector<Tensor>& inputs : g.runs()) {
      const Tensor before = Interpret(original, inputs).value().back();
      const Tensor after = Interpret(graph, inputs).value().back();
      EXPECT_EQ(before.type(), after.type());
      for (int64_t i = 0; i < before.size(); ++i)
        EXPECT_NEAR(after.DoubleAt(i), before.DoubleAt(i), 1e-5);
    }
    return graph;
  }

  std::string After(const std::vector<Pass>& passes, ValueId result) {
    return Formula(Rewritten(passes, result));
  }

  bool Keeps(const Pass& pass, ValueId result) {
    return After({pass}, result) == After({}, result);
  }
};

TEST_F(Passes, ConstantsFoldButBroadcastsStayViews) {
  const ValueId x = g.Floats({400, 400});
  EXPECT_EQ(After({FoldConstants}, Plus(x, g.Map(MapOp::kExp, {g.Weights({1, 400})}))),
            "add(x, constant(1x400))");
  EXPECT_EQ(After({FoldConstants}, Plus(x, g.Broadcast(g.Weights({400}), {400, 400}))),
            "add(x, view(constant(1x400), [400, 400:1]))");
}

TEST_F(Passes, TheHalvesThatARotationSwapsAreAView) {
  const ValueId x = g.Floats({3, 8});
  const auto turned = [&](ValueId a, ValueId b) {
    return g.Add(op::Concat{1}, {g.Map(MapOp::kNegate, {b}), a});
  };
  const ValueId low = g.Slice(x, 1, 0, 4);
  EXPECT_EQ(After({RecognizeComposites}, turned(low, g.Slice(x, 1, 4, 4))),
            "multiply(reshape(view(x, [3:0, 2:1*-4, 4:1], start=[0, 4]), [3, 8]), constant(1x8))");
  EXPECT_TRUE(Keeps(RecognizeComposites, turned(low, g.Slice(x, 1, 4, 3))));
  EXPECT_TRUE(Keeps(RecognizeComposites, turned(low, g.Slice(x, 1, 1, 4, 2))));
  EXPECT_TRUE(Keeps(RecognizeComposites, turned(low, g.Slice(g.Floats({3, 8}), 1, 4, 4))));
}

TEST_F(Passes, AnExportedGeluUsesTheComplementOfErf) {
  const ValueId erf = g.Map(MapOp::kErf, {g.Floats({9}, -4, 4)});
  EXPECT_EQ(After({RecognizeComposites}, Plus(Number(1), erf)), "erfc(negate(x))");
  EXPECT_TRUE(Keeps(RecognizeComposites, Plus(erf, Number(2))));
}

TEST_F(Passes, ARollIsAViewThatWraps) {
  const ValueId x = g.Floats({3, 8});
  const auto swapped = [&](int first, int count) {
    return g.Add(op::Concat{1}, {g.Slice(x, 1, first, count), g.Slice(x, 1, 0, 8 - count)});
  };
  EXPECT_TRUE(Rewritten({RecognizeComposites}, swapped(3, 5)).nodes.back().Is<op::View>());
  EXPECT_TRUE(Keeps(RecognizeComposites, swapped(2, 5)));
}

TEST_F(Passes, StridedSlicesSideBySideAreAView) {
  const ValueId x = g.Floats({4, 6, 3});
  const auto part = [&](int row, int column) {
    return g.Slice(g.Slice(x, 0, row, 2, 2), 1, column, 3, 2);
  };
  const auto joined = [&](ValueId last) {
    const ValueId all = g.Add(op::Concat{2}, {part(0, 0), part(1, 0), part(0, 1), last});
    return After({RemoveNoOps, RecognizeComposites}, all);
  };
  EXPECT_EQ(joined(part(1, 1)), "reshape(view(x, [2:0*2, 3:1*2, 2:1, 2:0, 3:2]), [2, 3, 12])");
  EXPECT_TRUE(joined(part(0, 0)).starts_with("concat"));
}

TEST_F(Passes, AConcatExtendsAnEarlierOne) {
  const ValueId x = g.Floats({2, 3});
  const ValueId y = g.Floats({2, 3});
  const ValueId two = g.Map(MapOp::kExp, {g.Add(op::Concat{0}, {x, y})});
  const auto parts = [&](const std::vector<ValueId>& inputs) {
    return Rewritten({ExtendConcats}, g.Add(op::Concat{0}, inputs)).nodes.back().inputs.size();
  };
  EXPECT_EQ(parts({x, y, two}), 2);
  EXPECT_EQ(parts({y, x, two}), 3);
}

const Node& FirstOf(const Graph& graph, bool (Node::*is)() const) {
  return *std::ranges::find_if(graph.nodes, is);
}

TEST_F(Passes, NarrowGroupsAreJoinedForMatrixUnits) {
  const auto groups_after = [&](int64_t groups, int64_t channels) {
    const ValueId y = g.Add(op::Conv{1, {{3, 2, 1, 1, 1}}, groups},
                            {g.Floats({2, groups * channels, 7}),
                             g.Weights({groups * 3, channels, 3}), g.Weights({groups * 3})});
    return FirstOf(Rewritten({FitMatrixUnits}, y), &Node::Is<op::Conv>).As<op::Conv>()->groups;
  };
  EXPECT_EQ(groups_after(8, 4), 2);
  EXPECT_EQ(groups_after(6, 3), 1);
  EXPECT_EQ(groups_after(7, 8), 7);
  EXPECT_EQ(groups_after(8, 1), 8);
}

TEST_F(Passes, NeighbouringPixelsOfANarrowResultAreJoined) {
  const Size width = g.Varying("width", {700'001, 11, 3});
  const ValueId x = g.Floats({1, width, 1}, -0.1, 0.1);
  const ValueId y =
      g.Add(op::Conv{2, {{9, 1, 1, 4, 2}}}, {x, g.Weights({1, 9, 1}), g.Weights({1})});
  const Graph graph = Rewritten({FitMatrixUnits}, y);
  EXPECT_EQ(FirstOf(graph, &Node::Is<op::Conv>).type.shape.back(), 8);
}

TEST_F(Passes, ADeepProductWithASmallResultIsSplit) {
  const auto split = [](const Graph& graph) { return SplitDepth(graph, MadeUpHopper()); };
  const auto product = [&](int64_t depth) {
    return g.Add(op::MatMul{},
                 {g.Floats({2, 3, depth}, -0.01, 0.01), g.Floats({2, depth, 5}, -0.1, 0.1)});
  };
  const Graph graph = Rewritten({split}, product(40'001));
  EXPECT_GT(FirstOf(graph, &Node::Is<op::MatMul>).type.shape[0].value(), 16);
  EXPECT_TRUE(Keeps(split, product(3000)));
}

TEST_F(Passes, EqualNodesAreComputedOnce) {
  const ValueId x = g.Floats({4, 5});
  const auto term = [&](int start, double factor) {
    return g.Map(MapOp::kExp, {Times(g.Slice(x, 0, start, 2), Number(factor))});
  };
  const auto maps_in_sum = [&](ValueId a, ValueId b) {
    return std::ranges::count_if(Rewritten({MergeEqualNodes}, Plus(a, b)).nodes,
                                 &Node::Is<op::Map>);
  };
  EXPECT_EQ(maps_in_sum(term(1, 2), term(1, 2)), 3);
  EXPECT_EQ(maps_in_sum(term(1, 2), term(2, 2)), 5);
  EXPECT_EQ(maps_in_sum(term(1, 2), term(1, -2)), 5);
}

TEST_F(Passes, OnlyTheLastRowIsComputedWhereNoOtherIsUsed) {
  const Size rows = g.Varying("rows", {5, 1, 3});
  const ValueId x = g.Floats({rows, 2, 3});
  const ValueId flat = g.Reshape(Plus(x, g.Weights({3})), {rows, 6});
  const ValueId normal = g.Add(op::Norm{.axes = {1}, .epsilon = 0.1f}, {flat});
  const ValueId logits = g.Add(op::MatMul{}, {normal, g.Weights({6, 7})});
  const ValueId last = g.Slice(logits, 0, rows - 1, 1);
  const auto varying = [&](ValueId result) {
    return std::ranges::count_if(Rewritten({HoistSlices}, result).nodes,
                                 [](const Node& node) { return !node.type.shape.is_fixed(); });
  };
  EXPECT_EQ(varying(last), 1);
  // The input, the sum and its Reshape.
  EXPECT_EQ(varying(Plus(last, g.Add(op::Reduce{.axes = {0, 1}}, {flat}))), 3);
  EXPECT_TRUE(Keeps(HoistSlices, g.Slice(logits, 1, 6, 1)));
  EXPECT_TRUE(Keeps(HoistSlices, g.Slice(g.Add(op::Softmax{0}, {logits}), 0, rows - 1, 1)));
}

TEST_F(Passes, ALongConcatenationBecomesATree) {
  const ValueId x = g.Floats({1100});
  std::vector<ValueId> parts;
  for (int i = 0; i < 1100; ++i) parts.push_back(g.Slice(x, 0, 1099 - i, 1));
  for (const Node& node : Rewritten({LowerToKernels}, g.Add(op::Concat{0}, parts)).nodes)
    EXPECT_LE(node.inputs.size(), 32);
}

TEST_F(Passes, AnInt64HasTwoWordsOnlyWhereOneMayNotDo) {
  const ValueId ids = g.Integers({3}, 0, 9, ScalarType::kInt64);
  const ValueId keys = g.Integers({3}, 0, 9, ScalarType::kInt64);
  g.Check("looked up", g.Add(op::Gather{0}, {g.Weights({9}), ids}));
  g.Check("square", g.Map(MapOp::kMultiply, {keys, keys}));
  g.Check("bucket", g.Map(MapOp::kRemainder, {keys, g.Scalar(ScalarType::kInt64, 1000)}));
  const Graph split = SplitInt64(g.Finished()).value();
  EXPECT_FALSE(split.inputs[0].is_split);
  EXPECT_TRUE(split.inputs[1].is_split);
  EXPECT_TRUE(split.outputs[1].is_split);
  EXPECT_FALSE(split.outputs[2].is_split);
}

TEST_F(Passes, ARecurrentLayerLosesAnUnreadStateAndIsCutToFit) {
  const op::Recurrent layer = WithUsualActivations({});
  const ValueId all =
      g.Add(layer, {g.Floats({5, 1, 1, 1, 3}), g.Weights({1, 3, 1, 3}), g.Floats({1, 1, 1, 3})});
  const auto fit = [](int64_t most) {
    return [most](const Graph& graph) {
      return FitRecurrences(graph, [&](const Node&) { return most; });
    };
  };
  EXPECT_EQ(After({fit(5), RemoveNoOps}, g.Slice(all, 0, 0, 5)), "rnn(x, constant(1x3x1x3), y)");
  EXPECT_TRUE(Keeps(fit(5), g.Slice(all, 0, 4, 2)));
  EXPECT_EQ(std::ranges::count_if(Rewritten({fit(2)}, all).nodes, &Node::Is<op::Recurrent>), 3);
}

TEST_F(Passes, ARangeOfStepsIsCutIntoManyPieces) {
  const Size steps = g.Varying("steps", {50, 0, 25, 7});
  const op::Recurrent layer =
      WithUsualActivations({.direction = op::Recurrent::Direction::kBoth, .has_lengths = true});
  const Graph cut = Rewritten(
      {[](const Graph& graph) { return FitRecurrences(graph, [](const Node&) { return 2; }); }},
      g.Add(layer, RecurrentInputs(g, layer, {steps, 2, 3})));
  EXPECT_EQ(std::ranges::count_if(cut.nodes, &Node::Is<op::Recurrent>), 50);
}

TEST_F(Passes, AConstantThatKeepsDoublingStopsBeingFolded) {
  ValueId x = g.Weights({4});
  while (g.shape(x)[0] != 1 << 30) x = g.Add(op::Concat{0}, {x, x});
  g.Check("vast", x);
  const Graph folded = FoldConstants(g.Finished()).value();
  EXPECT_EQ(folded[0].type.shape, Sizes{1 << 22});
  EXPECT_EQ(folded.size(), 1 + 8);
}

TEST_F(Passes, FoldingLeavesWhatExceedsItsBudgetToTheDevice) {
  Builder large;
  const ValueId weights =
      large.Constant(Tensor::OfFloats({2048, 2048}, std::vector<float>(1 << 22)));
  large.Output("product", large.Add(op::MatMul{}, {weights, weights}));
  // Equal views would be folded only once.
  for (int i = 1; i <= 100; ++i)
    large.Output(std::to_string(i), large.Pad(weights, {i, 0}, {-i, 0}));
  const Graph folded = FoldConstants(std::move(large).Finish().value()).value();
  EXPECT_TRUE(folded[folded.outputs[0].value].Is<op::MatMul>());
  // 2^28 elements, and 32 for each of the weights'.
  EXPECT_TRUE(folded[folded.outputs[64 + 32].value].IsConstant());
  EXPECT_TRUE(folded[folded.outputs[64 + 32 + 1].value].Is<op::View>());
}

TEST_F(Passes, NoOpsGo) {
  const ValueId x = g.Floats({2, 1, 5});
  const ValueId there_and_back = g.Transpose(g.Transpose(x, {2, 0, 1}), {1, 2, 0});
  EXPECT_EQ(After({FoldConstants, RemoveNoOps}, Times(Number(1), there_and_back)), "x");
  EXPECT_EQ(After({RemoveNoOps}, g.Reshape(g.Transpose(x, {1, 0, 2}), {10})), "reshape(x, [10])");
  EXPECT_EQ(After({RemoveNoOps}, g.Slice(g.Pad(x, {0, 0, 2}, {0, 0, 0}), 2, 5, 3, -2)),
            "view(x, [2:0, 1, 3:2*-2], start=[0, 0, 3])");
  EXPECT_TRUE(Keeps(RemoveNoOps, g.Pad(g.Slice(x, 2, 1, 3), {0, 0, 1}, {0, 0, 1})));
  EXPECT_EQ(After({FoldConstants, RemoveNoOps}, Minus(Number(0), x)), "subtract(0, x)");
}

TEST_F(Passes, OnlyZerosAroundPixelsMergeIntoAConvolution) {
  const ValueId x = g.Floats({1, 4, 5, 3});
  EXPECT_EQ(After({MergePadding}, Conv(g.Pad(x, {0, 1, 0, 0}, {0, 2, 1, 0}))),
            "conv(x, constant(8x3x3x3), channel_axis=3, pad_before=[1, 0], pad_after=[2, 1])");
  EXPECT_TRUE(Keeps(MergePadding, Conv(g.Pad(x, {0, 1, 0, 0}, {0, 0, 0, 1}))));
  EXPECT_TRUE(Keeps(MergePadding, Conv(g.Pad(x, {0, 1, 0, 0}, {0, 0, 0, 0}, op::Border::kEdge))));
}

TEST_F(Passes, OnlyAConstantForEachChannelBecomesABias) {
  const ValueId y = Conv(g.Floats({1, 10, 10, 3}));
  EXPECT_EQ(After({AddBias, FoldConstants}, Plus(Plus(g.Weights({8}), y), g.Weights({8}))),
            "conv(x, constant(8x3x3x3), constant(8), channel_axis=3)");
  EXPECT_TRUE(Keeps(AddBias, Plus(y, g.Weights({8, 1}))));
}

TEST_F(Passes, WrittenOutNormsAndSoftmaxesAreRecognized) {
  const ValueId x = g.Floats({3, 5});
  const ValueId mean = Mean(x);
  const ValueId centered = Minus(x, mean);
  const ValueId variance = Plus(Mean(g.Map(MapOp::kPower, {centered, Number(2)})), Number(1e-3));
  const std::vector<Pass> passes = {FoldConstants, RecognizeComposites};
  EXPECT_EQ(After(passes, g.Map(MapOp::kDivide, {centered, g.Map(MapOp::kSqrt, {variance})})),
            "norm(x, axes=[1], epsilon=0.001)");

  const ValueId scale = Times(g.Map(MapOp::kRsqrt, {variance}), g.Weights({5}));
  EXPECT_EQ(After(passes, Plus(Times(x, scale), Minus(g.Weights({5}), Times(mean, scale)))),
            "add(multiply(norm(x, axes=[1], epsilon=0.001), constant(1x5)), constant(1x5))");

  const auto rms = [&](double count) {
    return Times(g.Map(MapOp::kRsqrt, {Plus(Mean(Times(x, x), count), Number(1e-3))}), x);
  };
  EXPECT_EQ(After(passes, rms(5)), "rms_norm(x, axes=[1], epsilon=0.001)");
  EXPECT_EQ(After(passes, rms(4)), After({FoldConstants}, rms(4)));

  const ValueId e = g.Map(MapOp::kExp, {Minus(x, g.Add(op::Reduce{op::Combine::kMax, {1}}, {x}))});
  EXPECT_EQ(
      After(passes, g.Map(MapOp::kDivide, {e, g.Add(op::Reduce{op::Combine::kSum, {1}}, {e})})),
      "softmax(x, axis=1)");
}

TEST_F(Passes, ScalesMoveOutOfAProduct) {
  const ValueId x = Times(g.Floats({3, 5}), Number(0.35));
  EXPECT_EQ(After({FoldConstants, HoistScales}, g.Add(op::MatMul{}, {x, g.Transpose(x, {1, 0})})),
            "multiply(matmul(x, view(x, [5:1, 3:0])), 0.1225)");
}

TEST_F(Passes, SiblingProductsMergeWithTheWorkThatFollowsThem) {
  const ValueId x = g.Floats({2, 5, 6});
  const auto project = [&](int64_t columns) {
    return Plus(g.Add(op::MatMul{}, {x, g.Weights({1, 6, columns})}), g.Weights({columns}));
  };
  const ValueId queries = project(8);
  const ValueId scores = g.Add(op::MatMul{}, {queries, g.Transpose(project(8), {0, 2, 1})});
  const std::string text = After({FoldConstants, MergeSiblings, FoldConstants},
                                 g.Add(op::MatMul{}, {scores, project(16)}));
  EXPECT_EQ(
      absl::StrReplaceAll(text, {{"add(matmul(x, constant(1x6x32)), constant(1x1x32))", "all"}}),
      "matmul(matmul(view(all, [2:0, 5:1, 8:2]), "
      "view(view(all, [2:0, 5:1, 8:2], start=[0, 0, 8]), [2:0, 8:2, 5:1])), "
      "view(all, [2:0, 5:1, 16:2], start=[0, 0, 16]))");
}

TEST_F(Passes, SiblingConvolutionsMergeOnlyBeforeEqualWork) {
  const ValueId x = g.Floats({1, 3, 7, 7});
  const auto gate = [&](double slope) {
    return g.Map(MapOp::kSigmoid, {Times(Conv(x, 1), Number(slope))});
  };
  const auto merged = [&](double slope) {
    const ValueId first = Conv(gate(2), 1);
    return After({FoldConstants, MergeSiblings, FoldConstants}, Plus(first, Conv(gate(slope), 1)));
  };
  EXPECT_EQ(absl::StrReplaceAll(merged(2),
                                {{"sigmoid(multiply(conv(x, constant(16x3x3x3)), 2))", "both"}}),
            "add(conv(view(both, [1:0, 8:1, 5:2, 5:3]), constant(8x8x3x3)), "
            "conv(view(both, [1:0, 8:1, 5:2, 5:3], start=[0, 8, 0, 0]), constant(8x8x3x3)))");
  EXPECT_FALSE(absl::StrContains(merged(3), "16x3x3x3"));
}

TEST_F(Passes, WinogradTakesLargeConvolutionsUnlessMatrixUnitsDo) {
  const auto conv = [&](int64_t channels) {
    return GraphOf(g.Add(op::Conv{.channel_axis = 3, .windows = {{.size = 3}, {.size = 3}}},
                         {g.Floats({1, 58, 58, channels}), g.Weights({channels, 3, 3, channels})}));
  };
  const Graph large = conv(128);
  EXPECT_EQ(Formula(UseWinograd(large, MadeUpHopper(), /*is_half_precision=*/false).value()),
            "resample(reshape(view(reshape(matmul("
            "reshape(view(reshape(resample(x, axes=[1, 2], taps=[6, 6]), [14, 6, 14, 6, 128]), "
            "[6:1, 6:3, 14:0, 14:2, 128:4]), [36, 196, 128]), "
            "reshape(view(resample(constant(128x3x3x128), axes=[1, 2], taps=[3, 3]), "
            "[6:1, 6:2, 128:3, 128:0]), [36, 128, 128])), "
            "[6, 6, 14, 14, 128]), [14:2, 6:0, 14:3, 6:1, 128:4]), [1, 84, 84, 128]), "
            "axes=[1, 2], taps=[6, 6])");
  EXPECT_EQ(Formula(UseWinograd(large, MadeUpHopper(), /*is_half_precision=*/true).value()),
            "conv(x, constant(128x3x3x128), channel_axis=3)");
  const GpuInfo mali = MadeUpGpu(GpuApi::kOpenCl, "Mali-G76");
  EXPECT_TRUE(absl::StrContains(
      Formula(UseWinograd(large, mali, /*is_half_precision=*/true).value()), "taps=[4, 4]"));
  EXPECT_EQ(Formula(UseWinograd(conv(8), mali, /*is_half_precision=*/false).value()),
            "conv(y, constant(8x3x3x8), channel_axis=3)");
}

TEST_F(Passes, WindowsBecomeViewsUnderProductsAndReductions) {
  const ValueId x = g.Floats({1, 4, 5, 3});
  const std::vector<Pass> passes = {LowerToKernels, RemoveNoOps, FoldConstants};
  EXPECT_EQ(After(passes, Conv(x)),
            "reshape(matmul(reshape(view(reshape(x, [1, 4, 5, 1, 3]), "
            "[1:3, 1:0, 2:1, 3:2, 3:1, 3:2, 4:4]), [1, 6, 36]), constant(1x36x8)), [1, 2, 3, 8])");
  EXPECT_EQ(After(passes, g.Add(op::Pool{.windows = {{}, {.size = 2, .stride = 2}, {}, {}}}, {x})),
            "reshape(reduce_max(view(x, [1:0, 2:1*2, 5:2, 3:3, 2:1], fill=-inf), axes=[4]), [1, 2, "
            "5, 3])");
  EXPECT_EQ(
      After(passes,
            g.Add(op::Conv{.channel_axis = 3, .windows = {{.size = 3}, {.size = 3}}, .groups = 3},
                  {x, g.Weights({3, 3, 3, 1})})),
      "conv(x, constant(3x3x3x1), channel_axis=3, groups=3)");
}

TEST_F(Passes, ElementWiseWorkJoinsWithinItsLimits) {
  const ValueId x = g.Floats({3});
  const ValueId y = g.Floats({3});
  g.BeginOrigin({.kind = "Add"});
  const ValueId sum = Plus(x, y);
  g.BeginOrigin({.kind = "Relu"});
  const ValueId relu = g.Map(MapOp::kMax, {sum, Number(0)});
  const auto fused = [&](bool across_operators) {
    const Pass fuse = [&](const Graph& graph) {
      return FuseElementWise(graph, 3, across_operators);
    };
    return GraphText(Rewritten({FoldConstants, fuse}, relu));
  };
  EXPECT_EQ(fused(true), R"(%0: float32[3] = input "input 1"
%1: float32[3] = input "input 2"
%2: float32[3] = max(add(%0, %1), 0)  # Add+Relu
output "result" = %2
)");
  EXPECT_EQ(fused(false), R"(%0: float32[3] = input "input 1"
%1: float32[3] = input "input 2"
%2: float32[3] = add(%0, %1)  # Add
%3: float32[3] = max(%2, 0)  # Relu
output "result" = %3
)");
}

TEST_F(Passes, EachOutputGetsAValueOfItsOwn) {
  const ValueId x = g.Floats({3});
  const ValueId e = g.Map(MapOp::kExp, {x});
  g.Output("same", x);
  g.Output("first", e);
  EXPECT_EQ(GraphText(Rewritten({SeparateOutputs}, e)), R"(%0: float32[3] = input "input 1"
%1: float32[3] = exp(%0)
%2: float32[3] = %0
%3: float32[3] = %1
output "same" = %2
output "first" = %1
output "result" = %3
)");
}

TEST_F(Passes, FormatsBecomeMapsAtTheEdges) {
  const Graph graph = GraphOf(g.Map(MapOp::kExp, {g.Floats({1, 3})}));
  const compiler::Options options = {
      .input_formats = {{"input 1",
                         {.scalar = ScalarType::kUint8, .scale = {0.5}, .offset = {-1}}}},
      .output_formats = {{"result", {.scalar = ScalarType::kInt8, .scale = {4}}}}};
  EXPECT_EQ(Formula(ApplyFormats(graph, options).value()),
            "cast(round(divide(exp(add(multiply(cast(x, float32), 0.5), -1)), 4)), int8)");
}

TEST_F(Passes, WeightsAreCompressedByColumnOrByBlock) {
  const Graph graph = GraphOf(g.Add(op::MatMul{}, {g.Floats({1, 256}), g.Weights({256, 64})}));
  EXPECT_EQ(Formula(CompressWeights(graph, 8).value()),
            "matmul(x, quantized(bits=8, block=[256, 1]))");
  EXPECT_EQ(Formula(CompressWeights(graph, 4).value()),
            "matmul(x, quantized(bits=4, block=[32, 1]))");
}

TEST_F(Passes, WhatVariesFromRunToRunIsNotFolded) {
  const Size n = g.Varying("n", {0, 3, 5});
  g.Floats({n});
  const ValueId table = g.Weights({6});
  EXPECT_TRUE(Keeps(FoldConstants, g.Slice(table, 0, 0, n)));
  EXPECT_TRUE(Keeps(FoldConstants, g.Slice(table, 0, n, 1)));
  EXPECT_TRUE(Keeps(FoldConstants, g.SizeValue(n)));
  EXPECT_EQ(After({FoldConstants}, g.Add(op::Range{.start = 2, .count = 3}, {})), "[2, 3, 4]");
}

TEST_F(Passes, PaddingMergesOnlyWhereItIsFixedAndHasSomethingInside) {
  const Size n = g.Varying("n", {0, 3});
  const Size m = g.Varying("m", {1, 4});
  const ValueId x = g.Floats({n, m, m, 3});
  const Sizes ring = {0, 1, 1, 0};
  EXPECT_FALSE(Keeps(MergePadding, Conv(g.Pad(x, ring, ring))));
  EXPECT_TRUE(Keeps(MergePadding, Conv(g.Pad(x, ring, {0, m, 1, 0}))));
  EXPECT_TRUE(Keeps(MergePadding, Conv(g.Pad(g.Floats({1, n, m, 3}), ring, {0, 2, 1, 0}))));
}

TEST_F(Passes, AMeanMayDivideByASize) {
  const Size n = g.Varying("n", {0, 1, 5});
  const ValueId x = g.Floats({3, n});
  const auto rms = [&](const Size& count) {
    const ValueId sum = g.Add(op::Reduce{.axes = {1}}, {Times(x, x)});
    const ValueId mean =
        g.Map(MapOp::kDivide, {sum, g.Cast(g.SizeValue(count), ScalarType::kFloat32)});
    return Times(x, g.Map(MapOp::kRsqrt, {Plus(mean, Number(1e-3))}));
  };
  EXPECT_EQ(After({RecognizeComposites}, rms(n)), "rms_norm(x, axes=[1], epsilon=0.001)");
  EXPECT_TRUE(Keeps(RecognizeComposites, rms(n + 1)));
  const ValueId by_the_largest = g.Map(MapOp::kRsqrt, {Plus(Mean(Times(x, x), 5), Number(1e-3))});
  EXPECT_TRUE(Keeps(RecognizeComposites, Times(x, by_the_largest)));
}

TEST_F(Passes, ZeroingASoftmaxsNansMakesItSafe) {
  const ValueId weights = g.Add(op::Softmax{.axis = 1}, {g.Floats({3, 5})});
  const auto filled = [&](double number) {
    return g.Map(MapOp::kSelect, {g.Map(MapOp::kIsNan, {weights}), Number(number), weights});
  };
  EXPECT_EQ(After({RecognizeComposites}, filled(0)), "safe_softmax(x, axis=1)");
  EXPECT_TRUE(Keeps(RecognizeComposites, filled(1)));
}

TEST_F(Passes, ArithmeticOnSizesJoinsEachMapThatReadsIt) {
  const Size n = g.Varying("n", {1, 5});
  const ValueId x = g.Floats({3, n});
  const ValueId root = g.Map(MapOp::kSqrt, {g.Cast(g.SizeValue(n), ScalarType::kFloat32)});
  const Pass fuse = [](const Graph& graph) { return FuseElementWise(graph, 8, true); };
  const Graph graph = Rewritten({LowerToKernels, fuse}, Plus(Times(x, root), root));
  EXPECT_EQ(std::count_if(graph.nodes.begin(), graph.nodes.end(),
                          [](const Node& node) { return node.Is<op::Map>(); }),
            1);
}

TEST_F(Passes, LoweredWindowsNeedNoNewConditions) {
  const Size n = g.Varying("n", {0, 2, 1});
  const Size h = g.Varying("h", {3, 8, 1});
  const Size w = g.Varying("w", {2, 1, 7});
  const ValueId x = g.Floats({n, h, w, 4});
  const op::Window strided = {.size = 3, .stride = 2, .pad_before = 1, .pad_after = 1};
  const op::Window dilated = {.size = 3, .dilation = 2, .pad_before = 3, .pad_after = 2};
  const op::Window cropping = {.size = 2, .stride = 2, .pad_after = 2};
  for (const ValueId result :
       {g.Add(op::Conv{3, {strided, dilated}, 2}, {x, g.Weights({6, 3, 3, 2})}),
        g.Add(op::Conv{3, {strided, dilated}, 4}, {x, g.Weights({8, 3, 3, 1})}),
        g.Add(op::ConvTranspose{3, {strided, strided}}, {x, g.Weights({5, 3, 3, 4})}),
        g.Add(op::ConvTranspose{3, {cropping, strided}, 4}, {x, g.Weights({4, 2, 3, 1})}),
        g.Add(op::Pool{op::Pool::Kind::kAverage, {{}, strided, dilated, {.size = 2}}}, {x}),
        g.Add(op::MatMul{}, {g.Transpose(x, {1, 2, 3, 0}), g.Floats({1, w, n, 3})})}) {
    EXPECT_TRUE(
        Rewritten({LowerToKernels, RemoveNoOps, FoldConstants}, result).conditions.all().empty());
  }
}

TEST_F(Passes, WindowsAreCutIntoPiecesForTheLargestSizes) {
  const Size n = g.NewSymbol("n", 8, 1 << 29);
  g.Output("y",
           g.Add(op::Pool{.windows = {{.size = 8}}}, {g.Input("x", {ScalarType::kFloat32, {n}})}));
  const Graph lowered = LowerToKernels(g.Finished()).value();
  EXPECT_TRUE(absl::StrContains(Formula(lowered), "concat"));
  const Tensor x = Tensor::OfFloats({9}, {7, 1, 1, 1, 1, 1, 1, 1, 2});
  EXPECT_EQ(Interpret(lowered, {x}).value()[0].ToDoubles(), (std::vector<double>{7, 2}));
}

TEST_F(Passes, WinogradTakesAnyBatchButOneSizeOfPicture) {
  const Size n = g.Varying("n", {3, 58});
  const auto uses_it = [&](const Sizes& shape) {
    const ValueId x = g.Input("x", {ScalarType::kFloat32, shape});
    const Graph graph = GraphOf(g.Add(op::Conv{3, {{3}, {3}}}, {x, g.Weights({128, 3, 3, 128})}));
    return absl::StrContains(Formula(UseWinograd(graph, MadeUpHopper(), false).value()),
                             "resample");
  };
  EXPECT_TRUE(uses_it({n, 58, 58, 128}));
  EXPECT_FALSE(uses_it({1, n, 58, 128}));
}

}  // namespace
}  // namespace ingot
