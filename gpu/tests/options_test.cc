// Each compiler option, and each pair of them, changes the plan and not the result.

#include "gpu/common/target/options.h"

#include <algorithm>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/compiler/assemble.h"
#include "gpu/common/compiler/chaining.h"
#include "gpu/common/compiler/compile.h"
#include "gpu/common/compiler/tuning/tuner.h"
#include "gpu/common/fusion/task_graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/testing/best_guesses.h"
#include "gpu/testing/networks.h"
#include "gpu/tests/harness.h"
#include "gtest/gtest.h"

namespace ingot {
namespace {

using compiler::Options;
using compiler::StorageChoice;
using Switch = void (*)(Options&);

const std::vector<Switch>& Switches() {
  static const auto& switches = *new std::vector<Switch>{
      [](Options& o) { o.allow_precision_loss = true; },
      [](Options& o) { o.fuse = false; },
      [](Options& o) { o.fuse_into_reads = false; },
      [](Options& o) { o.inline_parameters = true; },
      [](Options& o) { o.in_place = false; },
      [](Options& o) { o.storage = StorageChoice::kTexture; },
      [](Options& o) { o.weight_storage = StorageChoice::kTexture; },
      [](Options& o) { o.sampler_textures = true; },
  };
  return switches;
}

// All that runs; not the options' own names.
std::string Substance(const plan::Variant& variant) {
  std::string text;
  for (const plan::Program& program : variant.programs) text += program.source;
  for (const plan::Dispatch& dispatch : variant.dispatches) {
    for (const plan::Binding& b : dispatch.bindings)
      absl::StrAppend(&text, b.memory, "+", b.offset, " ");
  }
  return text;
}

int CountBindings(const plan::Variant& variant, plan::BindingKind kind) {
  int count = 0;
  for (const plan::Dispatch& dispatch : variant.dispatches) {
    for (const plan::Binding& binding : dispatch.bindings) count += binding.kind == kind;
  }
  return count;
}

class CompilerOptions : public DeviceTest {};

TEST_P(CompilerOptions, EachChangesThePlanAndNotTheResult) {
  const TestGraph graph = SmallNetwork(3);
  for (const Switch change : Switches()) {
    Options options;
    change(options);
    Options without;
    // A sampler needs a texture to read.
    if (options.sampler_textures) options.storage = without.storage = StorageChoice::kTexture;
    const GpuInfo& info = device().info();
    const auto plain = compiler::Compile(graph.Finished(), {info, &DialectOf(info.api)}, without);
    ASSERT_TRUE(plain.ok()) << plain.status();
    EXPECT_NE(Substance(ExpectRight(graph, options)), Substance(*plain))
        << DescribeOptions(options);
  }
}

TEST_P(CompilerOptions, EveryPairKeepsTheResult) {
  // Any two switches are on together in one of these rows.
  const std::vector<std::string> rows = {"10111111", "11000111", "01111010",
                                         "01101101", "11010000", "00110100"};
  for (size_t a = 0; a < Switches().size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      EXPECT_TRUE(
          std::any_of(rows.begin(), rows.end(),
                      [&](const std::string& row) { return row[a] == '1' && row[b] == '1'; }))
          << a << " and " << b;
    }
  }
  for (const std::string& row : rows) {
    Options options;
    for (size_t i = 0; i < row.size(); ++i) {
      if (row[i] == '1') Switches()[i](options);
    }
    ExpectRight(SmallNetwork(3), options);
  }
}

TEST_P(CompilerOptions, ATensorTooLargeForATextureFallsBackToABuffer) {
  GpuInfo info = device().info();
  const Options textures = {.storage = StorageChoice::kTexture,
                            .weight_storage = StorageChoice::kTexture};
  info.limits.texture_size = 18;
  const plan::Variant variant = ExpectRight(SmallNetwork(3), textures, &info);
  EXPECT_EQ(CountBindings(variant, plan::BindingKind::kWriteImage), 0);
  EXPECT_GT(CountBindings(variant, plan::BindingKind::kReadImage), 0);
  EXPECT_LE(variant.needed_limits.texture_size, 18);
}

// The coordinate is then a small constant less a variable, which NVIDIA's assembler gets wrong.
TEST_P(CompilerOptions, TexturesAreReadBackwards) {
  TestGraph g;
  for (const Shape& shape : {Shape{5, 512}, Shape{128, 5, 4}, Shape{5, 32, 16}}) {
    const ValueId x = g.Packed(shape);
    const int axis = shape[0] == 5 ? 0 : 1;
    for (const int start : {4, 5}) {
      op::View reversed = op::IdentityView(shape);
      reversed.start[axis] = start;
      reversed.axes[axis].step = -1;
      g.Check(absl::StrCat("from ", start), g.Add(reversed, {x}));
    }
  }
  for (const bool sampler_textures : {false, true}) {
    const plan::Variant variant = ExpectRight(g, {.storage = StorageChoice::kTexture,
                                                  .inline_parameters = true,
                                                  .sampler_textures = sampler_textures});
    EXPECT_GT(CountBindings(variant, plan::BindingKind::kWriteImage), 0);
  }
}

TEST_P(CompilerOptions, MobileLayoutsAndTheLeastLimitsAreRight) {
  GpuInfo info = device().info();
  info.behaviour.prefers_slices_outermost = true;
  info.limits.buffers = 4;
  const plan::Variant variant = ExpectRight(SmallNetwork(3), {}, &info);
  EXPECT_LE(variant.needed_limits.buffers, 4);
  EXPECT_GT(CountBindings(variant, plan::BindingKind::kConstantBuffer), 0);
}

// Chains exist only on NVIDIA. Two threads, each with a queue of its own, then compete for the GPU.
TEST_P(CompilerOptions, ChainsAreRightBesideOtherWork) {
  const TestGraph test = SmallNetwork(64);
  const GpuInfo& info = device().info();
  const auto fused = compiler::LowerAndFuse(test.Finished(), info, {.inline_parameters = true});
  const std::vector<Candidate> chosen = BestGuesses(*fused);
  const auto variant = compiler::Assemble(*fused, chosen, DialectOf(info.api));
  const auto chained = compiler::Chained(*variant, chosen, *fused, DialectOf(info.api));
  ASSERT_EQ(chained->has_value(), info.Can(Ability::kGroupsWait));
  if (!chained->has_value()) GTEST_SKIP() << "Its work-groups cannot wait for each other.";
  const auto run_often = [&] {
    for (int i = 0; i < 20; ++i) ExpectComputes(**chained, test.Finished(), {test.inputs()});
  };
  std::thread other(run_often);
  run_often();
  other.join();
}

TEST_P(CompilerOptions, EachRowOfADynamicBatchEqualsThatInputAlone) {
  const TestGraph test = SmallNetwork();
  TestGraph random;
  for (int row = 0; row < 4; ++row) random.Floats(test.inputs()[0].shape());
  for (const StorageChoice storage : {StorageChoice::kBuffer, StorageChoice::kTexture}) {
    const GpuInfo& info = device().info();
    const auto variant = compiler::Compile(test.Finished(), {info, &DialectOf(info.api)},
                                           {.max_batch = 4, .storage = storage});
    ASSERT_TRUE(variant.ok()) << variant.status();
    std::vector<std::vector<Tensor>> rows;
    for (const Tensor& input : random.inputs()) {
      rows.push_back({input});
      ExpectComputes(*variant, test.Finished(), rows);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, CompilerOptions, testing::ValuesIn(TestDevices()), DeviceTestName);

}  // namespace
}  // namespace ingot
