// Random graphs with random options and kernels. INGOT_RANDOM_SEED is the first seed, and
// INGOT_RANDOM_GRAPHS says how many graphs each test tries. With INGOT_RANDOM_TUNING=1 the tuner
// chooses a device's kernels and chains.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/testing.h"
#include "gpu/common/compiler/assemble.h"
#include "gpu/common/compiler/compile.h"
#include "gpu/common/fusion/task_graph.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/printer.h"
#include "gpu/common/ir/symbols.h"
#include "gpu/common/kernels/families.h"
#include "gpu/common/task/candidate.h"
#include "gpu/testing/made_up_gpus.h"
#include "gpu/tests/harness.h"
#include "gpu/tests/random_graph.h"
#include "gtest/gtest-spi.h"
#include "gtest/gtest.h"
#include "serialization/validate.h"

namespace ingot {
namespace {

using compiler::StorageChoice;

struct Setting {
  GpuInfo info;
  compiler::Options options;
  int candidate = 0;  // Which of its kernels each task takes.
};

using Check = std::function<void(const Sample&, const Setting&)>;

enum class Sizing { kFixed, kVarying };

constexpr int kRuns = 4;

Setting RandomSetting(Dice& dice, GpuInfo info, Sizing sizing) {
  const auto storage = [&] { return static_cast<StorageChoice>(dice.Below(3)); };
  const compiler::Options options = {.allow_precision_loss = dice.OneIn(info.is_software ? 4 : 2),
                                     .max_batch = dice.OneIn(4) && sizing == Sizing::kFixed ? 3 : 0,
                                     .storage = storage(),
                                     .weight_storage = storage(),
                                     .fuse = !dice.OneIn(6),
                                     .fuse_into_reads = !dice.OneIn(6),
                                     .inline_parameters = dice.OneIn(2),
                                     .in_place = !dice.OneIn(6),
                                     .sampler_textures = dice.OneIn(3)};
  if (dice.OneIn(4)) info.limits.buffers = 4;
  if (dice.OneIn(8)) info.limits.texture_size = std::min<int64_t>(info.limits.texture_size, 32);
  if (dice.OneIn(3)) info.behaviour.prefers_slices_outermost = true;
  if (info.is_software && dice.OneIn(4)) info = AsIfGpu(info);
  return {info, options, dice.OneIn(2) ? 0 : dice.Below(8)};
}

// Each port needs an axis for the rows of a dynamic batch.
plan::Variant WithBatchAxes(plan::Variant variant) {
  if (variant.max_batch == 0) return variant;
  for (auto* ports : {&variant.inputs, &variant.outputs}) {
    for (plan::Port& port : *ports) port.type.shape.insert(port.type.shape.begin(), 1);
  }
  return variant;
}

absl::StatusOr<plan::Variant> Compile(const Graph& graph, const Setting& setting) {
  // Only the whole compiler gives parts of a range kernels of their own.
  if (!graph.symbols.empty() && setting.candidate == 0) {
    return compiler::Compile(graph, {setting.info, &DialectOf(setting.info.api)}, setting.options);
  }
  ASSIGN_OR_RETURN(const TaskGraph fused,
                   compiler::LowerAndFuse(graph, setting.info, setting.options));
  std::vector<Candidate> chosen;
  for (int task = 0; task < fused.tasks.size(); ++task) {
    std::vector<Candidate> candidates = Candidates(fused.context(task), setting.candidate + 1);
    chosen.push_back(std::move(candidates.back()));
  }
  return compiler::Assemble(fused, chosen, DialectOf(setting.info.api));
}

absl::StatusOr<plan::Variant> Tune(const Graph& graph, Setting setting, runtime::Device& device) {
  setting.options.tuning = compiler::Effort::kFast;
  return compiler::Compile(graph, {setting.info, &DialectOf(setting.info.api), &device},
                           setting.options);
}

// The part of a graph that computes `outputs`, with `cut` made an input.
Sample Part(const Sample& whole, const std::vector<Port>& outputs, ValueId cut = -1) {
  const Graph& graph = whole.graph;
  std::vector<bool> is_needed(graph.size());
  for (const Port& port : outputs) is_needed[port.value] = true;
  // They give the symbols their values.
  for (const Port& port : graph.inputs)
    is_needed[port.value] = is_needed[port.value] || !graph[port.value].type.shape.is_fixed();
  for (ValueId value = graph.size() - 1; value >= 0; --value) {
    if (!is_needed[value] || value == cut) continue;
    for (const ValueId input : graph[value].inputs) is_needed[input] = true;
  }
  const auto is_input = [&](ValueId value) {
    return is_needed[value] && (value == cut || graph[value].Is<op::Input>());
  };

  Builder builder = Builder::Like(graph);
  std::vector<ValueId> renamed(graph.size());
  for (ValueId value = 0; value < graph.size(); ++value) {
    if (!is_needed[value]) continue;
    Node node = graph[value];
    for (ValueId& input : node.inputs) input = renamed[input];
    builder.ResumeOrigin(node.origin);
    renamed[value] = is_input(value) ? builder.Input(absl::StrCat("input ", value), node.type)
                                     : builder.Add(node.op, node.inputs);
  }
  for (const Port& port : outputs) builder.Output(port.name, renamed[port.value]);

  Sample part = {std::move(builder).Finish().value()};
  for (const std::vector<Tensor>& row : whole.rows) {
    std::vector<Tensor>& inputs = part.rows.emplace_back();
    Interpret(graph, row, [&](ValueId value, const Tensor& tensor) {
      if (is_input(value)) inputs.push_back(tensor);
    }).value();
  }
  return part;
}

// Cuts nodes off either end for as long as the failure stays.
Sample Shrunk(Sample sample, const std::function<bool(const Sample&)>& fails) {
  const auto take = [&](Sample part) {
    if (part.graph.size() >= sample.graph.size() || !fails(part)) return false;
    sample = std::move(part);
    return true;
  };
  for (ValueId value = 0; value < sample.graph.size(); ++value) {
    if (!sample.graph[value].inputs.empty() && take(Part(sample, {{"output", value}}))) break;
  }
  for (ValueId value = sample.graph.size() - 1; value >= 0; --value) {
    const Sizes& shape = sample.graph[value].type.shape;
    const bool suits_a_port = std::all_of(shape.begin(), shape.end(), [](const Size& size) {
      return size.is_fixed() || size.AsSymbol() != nullptr;
    });
    if (suits_a_port && take(Part(sample, sample.graph.outputs, value)))
      value = sample.graph.size();
  }
  return sample;
}

std::string FirstFailure(const Check& check, const Sample& sample, const Setting& setting) {
  testing::TestPartResultArray failures;
  const testing::ScopedFakeTestPartResultReporter reporter(&failures);
  check(sample, setting);
  return failures.size() == 0 ? "" : failures.GetTestPartResult(0).message();
}

SymbolValues SizesOf(const Graph& graph, const std::vector<Tensor>& inputs) {
  std::vector<Shape> shapes;
  shapes.reserve(inputs.size());
  for (const Tensor& input : inputs) shapes.push_back(input.shape());
  return BindSymbols(graph, shapes).value();
}

std::string RunsText(const Sample& sample) {
  std::string text;
  for (const Symbol& symbol : sample.graph.symbols) {
    absl::StrAppend(&text, symbol.name, " is usually ", sample.graph.sample[symbol.id],
                    ", and in the runs");
    for (const std::vector<Tensor>& row : sample.rows)
      absl::StrAppend(&text, " ", SizesOf(sample.graph, row)[symbol.id]);
    text += "\n";
  }
  return text;
}

void CheckRandomGraphs(const std::vector<GpuInfo>& gpus, Sizing sizing, int usual_count,
                       const Check& check) {
  const int first = FromEnvironment("INGOT_RANDOM_SEED", 0);
  const int end = first + FromEnvironment("INGOT_RANDOM_GRAPHS", usual_count);
  for (int seed = first; seed < end; ++seed) {
    std::fprintf(stderr, "seed %d\r", seed);  // For a crash.
    Dice dice(seed);
    const Setting setting = RandomSetting(dice, dice.Among(gpus), sizing);
    const bool varies = sizing == Sizing::kVarying;
    // Tensor cores take only larger tasks.
    const bool is_large = setting.info.Can(Ability::kMatrixUnits) && dice.OneIn(4);
    const Sample sample =
        RandomGraph(dice, {.rows = varies ? kRuns : std::max(setting.options.max_batch, 1),
                           .varies = varies,
                           .allows_precision_loss = setting.options.allow_precision_loss,
                           .most_elements = is_large ? 24'000 : 3'000});
    if (FirstFailure(check, sample, setting).empty()) continue;
    const Sample small = Shrunk(
        sample, [&](const Sample& part) { return !FirstFailure(check, part, setting).empty(); });
    ADD_FAILURE() << "seed " << seed << " on " << setting.info.name << ", kernel "
                  << setting.candidate << ", " << DescribeOptions(setting.options) << "\n"
                  << GraphText(small.graph) << RunsText(small)
                  << FirstFailure(check, small, setting);
  }
}

TEST(RandomGraphs, ShrinkToTheNodeThatFails) {
  TestGraph g;
  const ValueId x = g.Add(op::Softmax{0}, {g.Map(MapOp::kAdd, {g.Packed({3}), g.Floats({3})})});
  g.Check("result", g.Map(MapOp::kExp, {x}));
  const Sample small = Shrunk({g.Finished(), {g.inputs()}}, [](const Sample& part) {
    return GraphText(part.graph).find("softmax") != std::string::npos;
  });
  ASSERT_EQ(small.graph.size(), 2) << GraphText(small.graph);
  EXPECT_TRUE(small.graph[0].Is<op::Input>());
  EXPECT_TRUE(small.graph[1].Is<op::Softmax>());
  ASSERT_EQ(small.graph.outputs.size(), 1);
  EXPECT_EQ(small.graph.outputs[0].value, 1);
}

TEST(RandomGraphs, GiveEveryPrimitiveSizesThatVaryDownToZero) {
  std::set<std::string> emptied;
  for (int seed = 0; seed < 1000; ++seed) {
    Dice dice(seed);
    const Sample sample = RandomGraph(dice, {.rows = kRuns, .varies = true, .most_elements = 1000});
    const SymbolValues least = SizesOf(sample.graph, sample.rows[0]);
    for (const Node& node : sample.graph.nodes) {
      if (ElementCount(node.type.shape).At(least) == 0) emptied.insert(op::NameOf(node.op));
    }
  }
  // All but the two kinds of constant, and Moments, which only a pass makes.
  EXPECT_EQ(emptied.size(), std::variant_size_v<op::Any> - 3) << testing::PrintToString(emptied);
}

// A port that is split has the bytes of an int64.
absl::StatusOr<std::vector<Tensor>> InterpretLowered(const Graph& graph,
                                                     std::vector<Tensor> inputs) {
  for (int i = 0; i < inputs.size(); ++i) {
    if (!graph.inputs[i].is_split) continue;
    Shape shape = inputs[i].shape();
    shape.push_back(2);
    inputs[i] = Tensor({ScalarType::kInt32, shape}, inputs[i].bytes());
  }
  ASSIGN_OR_RETURN(std::vector<Tensor> outputs, Interpret(graph, inputs));
  for (int i = 0; i < outputs.size(); ++i) {
    if (!graph.outputs[i].is_split) continue;
    Shape shape = outputs[i].shape();
    shape.pop_back();
    outputs[i] = Tensor({ScalarType::kInt64, shape}, outputs[i].bytes());
  }
  return outputs;
}

void CompileForOtherGpus(Sizing sizing, int count) {
  const std::vector<GpuInfo> gpus = {MadeUpHopper(),
                                     MadeUpHopper(),
                                     MadeUpGpu(GpuApi::kOpenGl, "some GPU"),
                                     MadeUpGpu(GpuApi::kOpenGl, "Mali-G76"),
                                     MadeUpGpu(GpuApi::kOpenCl, "Adreno (TM) 640", {.buffers = 24}),
                                     MadeUpGpu(GpuApi::kOpenCl, "no images", {.texture_size = 0})};
  CheckRandomGraphs(gpus, sizing, count, [](const Sample& sample, const Setting& setting) {
    const auto variant = Compile(sample.graph, setting);
    ASSERT_TRUE(variant.ok()) << variant.status();
    EXPECT_EQ(plan::Validate(WithBatchAxes(*variant)), absl::OkStatus());
    ExpectWithin(variant->needed_limits, setting.info.limits);
    size_t source_bytes = 0;
    for (const plan::Program& program : variant->programs) source_bytes += program.source.size();
    EXPECT_LT(source_bytes / variant->dispatches.size(), 100'000) << "a driver would take minutes";

    const auto fused = compiler::LowerAndFuse(sample.graph, setting.info, setting.options);
    for (const std::vector<Tensor>& row : sample.rows) {
      const std::vector<Tensor> before = Interpret(sample.graph, row).value();
      const auto results = InterpretLowered(fused->graph, row);
      ASSERT_OK(results.status());
      const std::vector<Tensor>& after = *results;
      for (int i = 0; i < before.size(); ++i) {
        ASSERT_EQ(after[i].type(), before[i].type());
        EXPECT_TRUE(Matches(after[i], before[i], Tolerance(setting.options.allow_precision_loss)))
            << "after the passes";
      }
    }
  });
}

TEST(RandomGraphs, CompileWithinTheLimitsOfOtherGpus) { CompileForOtherGpus(Sizing::kFixed, 1000); }

TEST(RandomGraphs, WithVaryingSizesCompileWithinTheLimitsOfOtherGpus) {
  CompileForOtherGpus(Sizing::kVarying, 300);
}

class RandomGraphsOnDevice : public DeviceTest {
 protected:
  absl::StatusOr<plan::Variant> Plan(const Graph& graph, const Setting& setting) {
    const bool tunes = FromEnvironment("INGOT_RANDOM_TUNING", 0) != 0;
    return tunes ? Tune(graph, setting, device()) : Compile(graph, setting);
  }

  void CompareWithTheInterpreter(Sizing sizing) {
    const int count = device().info().behaviour.compiles_at_first_launch ? 2 : 12;
    CheckRandomGraphs({device().info()}, sizing, count,
                      [&](const Sample& sample, const Setting& setting) {
                        const auto variant = Plan(sample.graph, setting);
                        ASSERT_OK(variant.status());
                        ExpectComputes(WithBatchAxes(*variant), sample.graph, sample.rows);
                      });
  }
};

TEST_P(RandomGraphsOnDevice, AgreeWithTheInterpreter) { CompareWithTheInterpreter(Sizing::kFixed); }

TEST_P(RandomGraphsOnDevice, AgreeWithTheInterpreterAtEverySize) {
  CompareWithTheInterpreter(Sizing::kVarying);
}

TEST_P(RandomGraphsOnDevice, AgreeWithPlansForFixedSizes) {
  const int count = device().info().behaviour.compiles_at_first_launch ? 1 : 4;
  CheckRandomGraphs({device().info()}, Sizing::kVarying, count,
                    [&](const Sample& sample, const Setting& setting) {
                      const auto variant = Plan(sample.graph, setting);
                      ASSERT_OK(variant.status());
                      const Rows results = Results(*variant, sample.rows);
                      ASSERT_FALSE(results.empty());
                      // Each of the two may be off by the tolerance.
                      const double tolerance = 2 * Tolerance(setting.options.allow_precision_loss);
                      for (int run = 0; run < kRuns; ++run) {
                        const std::vector<Tensor>& inputs = sample.rows[run];
                        const auto graph =
                            WithFixedSizes(sample.graph, SizesOf(sample.graph, inputs));
                        ASSERT_OK(graph.status());
                        const auto fixed = Plan(*graph, setting);
                        ASSERT_OK(fixed.status());
                        const Rows expected = Results(*fixed, {inputs});
                        ASSERT_FALSE(expected.empty());
                        for (int i = 0; i < expected[0].size(); ++i) {
                          ASSERT_EQ(results[run][i].type(), expected[0][i].type());
                          EXPECT_TRUE(Matches(results[run][i], expected[0][i], tolerance))
                              << "output " << i << ", run " << run;
                        }
                      }
                    });
}

INSTANTIATE_TEST_SUITE_P(On, RandomGraphsOnDevice, testing::ValuesIn(TestDevices()),
                         DeviceTestName);

}  // namespace
}  // namespace ingot
