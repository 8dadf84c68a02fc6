// Code for GPUs that are not here is held to their limits, and to other people's compilers.

#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "gpu/cl/nvidia/hopper.h"
#include "gpu/common/base/file.h"
#include "gpu/common/compiler/assemble.h"
#include "gpu/common/compiler/chaining.h"
#include "gpu/common/compiler/compile.h"
#include "gpu/common/fusion/task_graph.h"
#include "gpu/common/kernels/families.h"
#include "gpu/common/task/candidate.h"
#include "gpu/tests/harness.h"
#include "gpu/tests/made_up_gpus.h"
#include "gpu/tests/networks.h"
#include "gtest/gtest.h"

namespace ingot {
namespace {

// Runs a shell command in which $FILE holds `text`.
bool Accepts(const std::string& command, const std::string& file_name, const std::string& text) {
  const std::string path = testing::TempDir() + "/" + file_name;
  std::ofstream(path) << text;
  setenv("FILE", path.c_str(), 1);
  return std::system(command.c_str()) == 0;
}

// Adds every other kernel family, and more operands than a small device can bind at once.
TestGraph WideNetwork() {
  TestGraph g = SmallNetwork(2);
  const ValueId x = g.Packed({2, 33, 65, 24});
  ValueId sum = g.Add(op::MatMul{}, {x, g.Weights({1, 1, 24, 24})});
  for (int i = 0; i < 14; ++i) {
    sum = g.Map(MapOp::kAdd,
                {g.Map(MapOp::kErf, {sum}), i % 2 == 0 ? g.Weights({24}) : g.Floats({65, 24})});
  }
  g.Check("sum", sum);
  g.Check("softmax", g.Add(op::Softmax{3}, {x}));
  g.Check("norm", g.Add(op::Norm{{1, 2}, 1e-5f}, {x}));
  g.Check("scan", g.Add(op::Scan{op::Combine::kSum, 2}, {x}));
  g.Check("top", g.Add(op::TopK{3, 2}, {x}));
  g.Check("resample", g.Add(op::Resample{{{1, 1, {0, 5}, {1, 1}}}}, {x}));
  const ValueId indices = g.Integers({2, 33, 65, 1}, 0, 24);
  g.Check("scatter", g.Add(op::Scatter{3}, {x, indices, g.Add(op::Gather{3}, {x, indices})}));
  return g;
}

plan::Variant ExpectValidShaders(const GpuInfo& gpu, const compiler::Options& options) {
  const auto variant =
      compiler::Compile(WideNetwork().Finished(), {gpu, &DialectOf(gpu.api)}, options);
  EXPECT_TRUE(variant.ok()) << variant.status();
  if (!variant.ok()) return {};
  ExpectWithin(variant->needed_limits, gpu.limits);
  for (const plan::Program& program : variant->programs) {
    EXPECT_TRUE(Accepts("glslangValidator --quiet \"$FILE\"", "shader.comp", program.source))
        << program.source;
  }
  return *variant;
}

TEST(OtherGpus, TheValidatorRefusesABrokenShader) {
  EXPECT_FALSE(Accepts("glslangValidator \"$FILE\" >/dev/null", "shader.comp",
                       "#version 310 es\nvoid main() { float x = 1; }\n"));
}

TEST(OtherGpus, TheLeastThatOpenGlEsGuarantees) {
  const GpuInfo gpu = MadeUpGpu(GpuApi::kOpenGl, "some GPU");
  EXPECT_EQ(ExpectValidShaders(gpu, {}).needed_limits.buffers, 4);
  EXPECT_GT(
      ExpectValidShaders(gpu, {.storage = compiler::StorageChoice::kTexture}).needed_limits.images,
      0);
}

TEST(OtherGpus, AdrenoGetsTextures) {
  const GpuInfo gpu = MadeUpGpu(GpuApi::kOpenGl, "Adreno (TM) 640",
                                {1024, 32 << 10, 128 << 20, 64 << 10, 16384, 64, 24, 14, 8, 16});
  EXPECT_GT(gpu.behaviour.flush_period, 0);
  const plan::Variant variant =
      ExpectValidShaders(gpu, {.allow_precision_loss = true, .sampler_textures = true});
  EXPECT_GT(variant.needed_limits.sampled_textures, 0);
}

TEST(OtherGpus, MaliGetsBuffers) {
  const GpuInfo gpu = MadeUpGpu(GpuApi::kOpenGl, "Mali-G76",
                                {384, 32 << 10, 256 << 20, 64 << 10, 8192, 256, 35, 36, 8, 16});
  EXPECT_TRUE(gpu.behaviour.needs_texture_fetch_barrier);
  EXPECT_EQ(ExpectValidShaders(gpu, {.allow_precision_loss = true, .inline_parameters = true})
                .needed_limits.images,
            0);
}

TEST(OtherGpus, ATensorBeyondTheLargestBufferIsRefusedByName) {
  const GpuInfo gpu = MadeUpGpu(GpuApi::kOpenGl, "some GPU", {.buffer_bytes = 1024});
  const auto variant = compiler::Compile(SmallNetwork().Finished(), {gpu, &DialectOf(gpu.api)}, {});
  EXPECT_TRUE(absl::StrContains(variant.status().message(), "Conv: a tensor needs 2800 bytes"))
      << variant.status();
}

// NVIDIA's own OpenCL compiler needs a GPU, so Clang stands in for it where ptxas is installed.
void ExpectAssembles(const plan::Variant& variant) {
  static const bool has_ptxas = std::system("command -v ptxas >/dev/null") == 0;
  for (const plan::Program& program : variant.programs) {
    ASSERT_TRUE(
        Accepts("clang -x cl -cl-std=CL1.2 -target nvptx64 -march=sm_80 -O1 -Werror -S "
                "-Xclang -target-feature -Xclang +ptx70 -D__NV_CL_C_VERSION=120 \"$FILE\" "
                "-o \"$FILE.ptx\"",
                "program.cl", program.source));
    const auto ptx = MapFile(testing::TempDir() + "/program.cl.ptx");
    ASSERT_TRUE(ptx.ok()) << ptx.status();
    const std::string covered = absl::StrReplaceAll(
        AsText(ptx->span()), {{"sm_80", "sm_90"}, {".version 7.0", ".version 8.0"}});
    EXPECT_FALSE(absl::StrContains(cl::nvidia::UncoverHopper(covered), cl::nvidia::kHopperCover));
    if (!has_ptxas) continue;
    EXPECT_TRUE(Accepts("ptxas -O1 -c -arch=sm_90a \"$FILE\" -o /dev/null", "program.ptx",
                        cl::nvidia::UncoverHopper(covered)));
  }
}

void ExpectTensorCoresAndChains(const GpuInfo& gpu, const std::string& instruction) {
  TestGraph g = SmallNetwork();
  g.Check("product", g.Add(op::MatMul{}, {g.Packed({2000, 512}), g.Weights({512, 500})}));
  const ValueId x = g.Packed({2, 50, 64});
  const ValueId scores = g.Add(op::MatMul{}, {x, g.Transpose(x, {0, 2, 1})});
  g.Check("attention", g.Add(op::MatMul{}, {g.Add(op::Softmax{2}, {scores}), x}));
  const auto fused = compiler::LowerAndFuse(
      g.Finished(), gpu, {.allow_precision_loss = true, .inline_parameters = true});
  ASSERT_TRUE(fused.ok()) << fused.status();
  std::vector<Candidate> chosen;
  for (int task = 0; task < fused->tasks.size(); ++task)
    chosen.push_back(Candidates(fused->context(task), 1)[0]);
  const auto variant = compiler::Assemble(*fused, chosen, DialectOf(gpu.api));
  ASSERT_TRUE(variant.ok()) << variant.status();
  EXPECT_TRUE(absl::StrContains(variant->programs[0].source, instruction));
  EXPECT_TRUE(absl::StartsWith(variant->dispatches.back().kernel, "tensor_core_attention"));
  EXPECT_EQ(variant->needed_extensions, std::vector(gpu.extensions.begin(), gpu.extensions.end()));
  ExpectWithin(variant->needed_limits, gpu.limits);
  ExpectAssembles(*variant);

  const auto chained = compiler::Chained(*variant, chosen, gpu, DialectOf(gpu.api));
  ASSERT_TRUE(chained.ok() && chained->has_value());
  EXPECT_LT((*chained)->dispatches.size(), variant->dispatches.size());
  ExpectAssembles(**chained);
}

TEST(OtherGpus, TensorCoreKernelsAndChainsAssemble) {
  GpuInfo gpu = MadeUpHopper();
  ExpectTensorCoresAndChains(gpu, "wgmma.mma_async");
  gpu.compute_capability = 80;
  gpu.extensions.clear();
  gpu = Recognize(gpu);
  ExpectTensorCoresAndChains(gpu, "Swizzled");
}

TEST(OtherGpus, HalfArithmeticIsOfferedWhereTheDeviceHasIt) {
  TestGraph g;
  g.Check("product", g.Add(op::MatMul{}, {g.Floats({99, 75}), g.Weights({75, 50})}));
  GpuInfo gpu = MadeUpGpu(GpuApi::kOpenCl, "Mali-G76");
  const auto second_guess = [&] {
    const auto fused = compiler::LowerAndFuse(g.Finished(), gpu, {.allow_precision_loss = true});
    return *compiler::Assemble(*fused, {Candidates(fused->context(0), 2)[1]}, DialectOf(gpu.api));
  };
  EXPECT_TRUE(second_guess().needed_extensions.empty());
  gpu.extensions.insert("cl_khr_fp16");
  gpu = Recognize(gpu);
  const plan::Variant variant = second_guess();
  EXPECT_EQ(variant.needed_extensions, std::vector<std::string>{"cl_khr_fp16"});
  EXPECT_TRUE(Accepts("clang -x cl -cl-std=CL1.2 -target spir64 -Werror -fsyntax-only \"$FILE\"",
                      "program.cl", variant.programs[0].source));
}

TEST(OtherGpus, SinglePrecisionNeverUsesTensorCores) {
  const auto variant = compiler::Compile(WideNetwork().Finished(),
                                         {MadeUpHopper(), &DialectOf(GpuApi::kOpenCl)}, {});
  ASSERT_TRUE(variant.ok()) << variant.status();
  for (const plan::Dispatch& dispatch : variant->dispatches) {
    EXPECT_FALSE(absl::StrContains(dispatch.kernel, "tensor_core")) << dispatch.kernel;
    EXPECT_FALSE(absl::StrContains(dispatch.kernel, "attention")) << dispatch.kernel;
  }
}

TEST(OtherGpus, WarpReductionsAndQuantizedProductsAssemble) {
  TestGraph g;
  g.Check("norm", g.Add(op::Norm{{1}, 1e-5f}, {g.Packed({99, 768})}));
  for (const int64_t rows : {1, 99}) {
    g.Check("product", g.Add(op::MatMul{}, {g.Floats({rows, 256}), g.Weights({256, 64})}));
  }
  const auto variant =
      compiler::Compile(g.Finished(), {MadeUpHopper(), &DialectOf(GpuApi::kOpenCl)},
                        {.allow_precision_loss = true, .weights = compiler::Weights::kInt4});
  ASSERT_TRUE(variant.ok()) << variant.status();
  std::string kernels;
  for (const plan::Dispatch& dispatch : variant->dispatches) kernels += dispatch.kernel + " ";
  for (const char* wanted : {"_by_shuffles", "_tensor_core", " tensor_core"}) {
    EXPECT_TRUE(absl::StrContains(kernels, wanted)) << kernels;
  }
  ExpectAssembles(*variant);
}

}  // namespace
}  // namespace ingot
