// What the compiler rearranges only for some shapes or targets.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "gpu/backends/dialects.h"
#include "gpu/common/compiler/compile.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/passes/passes.h"
#include "gpu/testing/test_graph.h"
#include "gpu/tests/harness.h"
#include "gtest/gtest.h"
#include "serialization/plan.h"

namespace ingot {
namespace {

class Rewrites : public DeviceTest {
 protected:
  ValueId Layer(ValueId x, int64_t outputs) {
    const int64_t channels = g.shape(x)[1].value();
    const ValueId scaled = g.Map(MapOp::kMultiply, {x, g.Weights({1, channels, 1, 1})});
    return g.Add(op::Conv{1, {{3, 1, 1, 1, 1}, {1}}},
                 {scaled, g.Weights({outputs, channels, 3, 1})});
  }

  TestGraph g;
};

// The last Concat's reader and the first part's would each write over their input, if they could.
TEST_P(Rewrites, PartsLieInsideTheirConcat) {
  const Size height = g.Varying("height", {5, 1, 3});
  std::vector<ValueId> features = {Layer(g.Floats({2, 3, height, 3}), 16)};
  for (const int64_t outputs : {16, 32, 16})
    features.push_back(Layer(g.Add(op::Concat{1}, features), outputs));
  const ValueId all = g.Add(op::Concat{1}, features);
  const ValueId last = Layer(g.Map(MapOp::kAdd, {Layer(all, 80), all}), 16);
  g.Check("y", Layer(g.Map(MapOp::kAdd, {last, features[0]}), 5));
  for (const bool is_half : {false, true}) {
    const plan::Variant variant = ExpectRight(g, {.allow_precision_loss = is_half,
                                                  .storage = compiler::StorageChoice::kBuffer,
                                                  .chain = false});
    EXPECT_EQ(std::ranges::count(variant.dispatches, "map_1", &plan::Dispatch::kernel), 0);
  }
  ExpectRight(g, {.storage = compiler::StorageChoice::kTexture});
}

TEST_P(Rewrites, PartsNestAlongAnyAxisOrAreCopied) {
  const ValueId x = g.Floats({2, 3, 4, 3});
  for (const int axis : {0, 1, 2, 3}) {
    const ValueId a = Layer(x, axis == 1 ? 6 : 8);
    const ValueId twice = g.Add(op::Concat{axis}, {a, Layer(a, 8), a});
    const ValueId outer = g.Add(op::Concat{2}, {Layer(twice, g.shape(twice)[1].value()), twice});
    g.Check("y", Layer(outer, 3));
  }
  ExpectRight(g, {.max_batch = 2});
}

TEST_P(Rewrites, RollsJoinReadsAndWrites) {
  const auto rolled = [&](ValueId x, int axis, int64_t shift) {
    const Size rest = g.shape(x)[axis] - shift;
    return g.Add(op::Concat{axis}, {g.Slice(x, axis, shift, rest), g.Slice(x, axis, 0, shift)});
  };
  const ValueId x = Layer(g.Floats({1, 3, 7, 5}), 9);
  const ValueId y = Layer(rolled(rolled(x, 2, 3), 3, 1), 9);
  g.Check("y", g.Map(MapOp::kAdd, {x, rolled(rolled(y, 2, 4), 1, 2)}));
  ExpectRight(g);
}

TEST_P(Rewrites, ADeepProductIsSplit) {
  GpuInfo info = AsIfGpu(device().info());
  info.compute_units = 64;
  const ValueId left = g.Floats({5, 20'003}, -0.1, 0.1);
  g.Check("y", g.Add(op::MatMul{}, {left, g.Weights({20'003, 7})}));
  EXPECT_EQ(ExpectRight(g, {.chain = false}, &info).dispatches.size(), 2);
  ExpectRight(g, {.allow_precision_loss = true, .chain = false}, &info);
}

// The pass is for large convolutions, and so is held to the device's own result without it.
TEST_P(Rewrites, InputsAreCopiedForMatrixUnits) {
  const op::Conv first = {1, {{7, 2, 1, 3, 3}, {7, 2, 1, 3, 2}}};
  g.Check("first", g.Add(first, {g.Floats({1, 3, 201, 222}), g.Weights({64, 3, 7, 7})}));
  const op::Conv odd = {3, {{3}, {3, 1, 2, 1, 0}}};
  g.Check("odd", g.Add(odd, {g.Floats({1, 101, 99, 21}), g.Weights({60, 3, 3, 21})}));
  const op::Conv last = {1, {{9, 1, 1, 4, 4}, {9, 2, 1, 4, 3}}};
  g.Check("last",
          g.Add(last, {g.Packed({2, 16, 51, 103}), g.Weights({3, 16, 9, 9}), g.Weights({3})}));
  const Graph plain = g.Finished();
  const Graph fitted = StackPixels(FitMatrixUnits(plain).value(), ScalarType::kFloat16).value();
  const auto maps = [](const Graph& graph) {
    return std::ranges::count_if(graph.nodes, &Node::Is<op::Map>);
  };
  EXPECT_EQ(maps(fitted), maps(plain) + 2);
  const auto results = [&](const Graph& graph, bool is_half) {
    const compiler::Target target = {device().info(), &DialectOf(device().info().api), &device()};
    return Results(compiler::Compile(graph, target, {.allow_precision_loss = is_half}).value(),
                   {g.inputs()})
        .at(0);
  };
  const std::vector<Tensor> expected = results(plain, false);
  const bool is_half = device().info().Can(Ability::kMatrixUnits);
  const std::vector<Tensor> got = results(is_half ? plain : fitted, is_half);
  for (int i = 0; i < expected.size(); ++i)
    EXPECT_TRUE(Matches(got[i], expected[i], Tolerance(is_half)));
}

INSTANTIATE_TEST_SUITE_P(On, Rewrites, testing::ValuesIn(TestDevices()), DeviceTestName);

}  // namespace
}  // namespace ingot
