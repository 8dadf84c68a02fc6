// Plans for sizes that vary, for GPUs that are only described.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "gpu/backends/dialects.h"
#include "gpu/common/compiler/compile.h"
#include "gpu/common/ir/builder.h"
#include "gpu/testing/best_guesses.h"
#include "gpu/testing/made_up_gpus.h"
#include "gpu/testing/test_graph.h"
#include "gtest/gtest.h"
#include "serialization/expressions.h"
#include "serialization/plan.h"

namespace ingot {
namespace {

Graph Layer(int64_t least_rows, int64_t most_rows) {
  TestGraph g;
  const ValueId x =
      g.Input("x", {ScalarType::kFloat32, {g.NewSymbol("rows", least_rows, most_rows), 768}});
  g.Check("y", g.Add(op::MatMul{}, {x, g.Weights({768, 3072})}));
  return g.Finished();
}

absl::StatusOr<plan::Variant> CompileForHopper(const Graph& graph, bool in_halves) {
  return compiler::Compile(graph, {.info = MadeUpHopper(), .dialect = &DialectOf(GpuApi::kOpenCl)},
                           {.allow_precision_loss = in_halves});
}

TEST(VaryingSizes, EachSizeHasOneLaunchAndAllShareTheWeights) {
  for (const bool in_halves : {false, true}) {
    const plan::Variant variant = CompileForHopper(Layer(1, 512), in_halves).value();
    EXPECT_EQ(variant.samples, (std::vector<std::vector<int64_t>>{{512}, {128}, {32}, {8}}));
    EXPECT_EQ(WeightBytes(variant), 768 * 3072 * (in_halves ? 2 : 4));
    std::map<int64_t, std::string> kernels;
    for (int64_t rows = 1; rows <= 512; ++rows) {
      const std::vector<int64_t> values = plan::Evaluate(variant.expressions, {rows});
      for (const plan::Dispatch& dispatch : variant.dispatches) {
        if (values[dispatch.sizes.when] < 1) continue;
        EXPECT_TRUE(kernels.emplace(rows, dispatch.kernel).second) << rows;
        EXPECT_EQ(values[dispatch.sizes.flops], 2 * rows * 768 * 3072);
      }
    }
    EXPECT_EQ(kernels.size(), 512);
    EXPECT_NE(kernels[1], kernels[512]);
  }
}

TEST(VaryingSizes, ANarrowRangeHasOneClassAndOneSizeHasNoTable) {
  EXPECT_EQ(CompileForHopper(Layer(400, 512), true)->dispatches.size(), 1);
  const plan::Variant fixed = CompileForHopper(Layer(512, 512), true).value();
  EXPECT_TRUE(fixed.expressions.empty() && fixed.samples.empty());
}

TEST(VaryingSizes, ASymbolsNameNeverBecomesCode) {
  TestGraph g;
  g.Check("y", g.Add(op::Softmax{.axis = 0},
                     {g.Input("x", {ScalarType::kFloat32, {g.NewSymbol("evil", 0, 9999)}})}));
  const plan::Variant variant = CompileForHopper(g.Finished(), false).value();
  ASSERT_FALSE(variant.programs.empty());
  for (const plan::Program& program : variant.programs)
    EXPECT_FALSE(absl::StrContains(program.source, "evil"));
}

TEST(VaryingSizes, RangesInWhichTheModelCannotRunAreRefused) {
  TestGraph g;
  const Size length = g.NewSymbol("length", 33, 63);
  const ValueId x = g.Input("x", {ScalarType::kFloat32, {length}});
  g.RequireEqual(length % 16 + length % 3 + length % 5, 0, "the frames do not divide");
  g.Check("y", g.Map(MapOp::kExp, {x}));
  EXPECT_TRUE(absl::StrContains(CompileForHopper(g.Finished(), false).status().message(),
                                "the frames do not divide"));
}

TEST(Compiler, ATensorThatIsTooLargeIsNamedAndNotItsReader) {
  TestGraph g;
  const ValueId x = g.Input("huge", {ScalarType::kFloat32, {1 << 26}});
  g.BeginOrigin({.kind = "ReduceSum"});
  g.Check("y", g.Add(op::Reduce{.axes = {0}}, {x}));
  const GpuInfo gpu = MadeUpGpu(GpuApi::kOpenGl, "Mali-G78");
  const absl::Status status =
      compiler::Compile(g.Finished(), {.info = gpu, .dialect = &DialectOf(gpu.api)}, {}).status();
  EXPECT_TRUE(absl::StartsWith(status.message(), "input \"huge\": a tensor needs")) << status;
}

}  // namespace
}  // namespace ingot
