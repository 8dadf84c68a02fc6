// Shaders for GPUs that are not here are held to their limits, and to Khronos's compiler.

#include "gpu/backends/dialects.h"
#include "gpu/common/compiler/compile.h"
#include "gpu/testing/made_up_gpus.h"
#include "gpu/testing/networks.h"
#include "gpu/testing/outside_tools.h"
#include "gtest/gtest.h"
#include "serialization/plan.h"

namespace ingot {
namespace {

plan::Variant ExpectValidShaders(const GpuInfo& gpu, const compiler::Options& options) {
  const auto variant =
      compiler::Compile(WideNetwork().Finished(), {gpu, &DialectOf(gpu.api)}, options);
  EXPECT_TRUE(variant.ok()) << variant.status();
  if (!variant.ok()) return {};
  EXPECT_FALSE(variant->programs.empty());
  ExpectWithin(variant->needed_limits, gpu.limits);
  for (const plan::Program& program : variant->programs) {
    EXPECT_TRUE(Accepts("glslangValidator --quiet \"$FILE\"", "shader.comp", program.source))
        << program.source;
  }
  return *variant;
}

TEST(Glsl, TheValidatorRefusesABrokenShader) {
  EXPECT_FALSE(Accepts("glslangValidator \"$FILE\" >/dev/null", "shader.comp",
                       "#version 310 es\nvoid main() { float x = 1; }\n"));
}

TEST(Glsl, TheLeastThatOpenGlEsGuarantees) {
  const GpuInfo gpu = MadeUpGpu(GpuApi::kOpenGl, "some GPU");
  EXPECT_EQ(ExpectValidShaders(gpu, {}).needed_limits.buffers, 4);
  EXPECT_GT(
      ExpectValidShaders(gpu, {.storage = compiler::StorageChoice::kTexture}).needed_limits.images,
      0);
}

TEST(Glsl, AdrenoGetsTextures) {
  const GpuInfo gpu = MadeUpGpu(GpuApi::kOpenGl, "Adreno (TM) 640",
                                {1024, 32 << 10, 128 << 20, 64 << 10, 16384, 64, 24, 14, 8, 16});
  const plan::Variant variant =
      ExpectValidShaders(gpu, {.allow_precision_loss = true, .sampler_textures = true});
  EXPECT_GT(variant.needed_limits.sampled_textures, 0);
}

TEST(Glsl, MaliGetsBuffers) {
  const GpuInfo gpu = MadeUpGpu(GpuApi::kOpenGl, "Mali-G76",
                                {384, 32 << 10, 256 << 20, 64 << 10, 8192, 256, 35, 36, 8, 16});
  EXPECT_EQ(ExpectValidShaders(gpu, {.allow_precision_loss = true, .inline_parameters = true})
                .needed_limits.images,
            0);
}

}  // namespace
}  // namespace ingot
