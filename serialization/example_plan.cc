#include "serialization/example_plan.h"

#include <numeric>
#include <vector>

#include "gpu/common/base/bytes.h"

namespace ingot::plan {
namespace {

constexpr char kOpenClProgram[] = R"(
#define AT(buffer) ((__global float4*)(buffer + buffer##_offset))
#define BUFFER(name) __global char* name, ulong name##_offset
#define KERNEL __kernel __attribute__((reqd_work_group_size(2, 1, 1))) void
KERNEL scale(BUFFER(x), BUFFER(scales), __constant float4* bias, __write_only image2d_t scaled) {
  int i = get_global_id(0), row = get_global_id(2);
  write_imagef(scaled, (int2)(i, row), AT(x)[row * 2 + i] * AT(scales)[i] + bias[0]);
}
KERNEL shift(__read_only image2d_t scaled, __read_only image2d_t shifts, BUFFER(y), int amount) {
  const sampler_t exact = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
  int i = get_global_id(0), row = get_global_id(2);
  AT(y)[row * 2 + i] = read_imagef(scaled, exact, (int2)(i, row)) +
                       read_imagef(shifts, exact, (int2)(i, 0)) + (float)amount;
})";

constexpr char kScaleShader[] = R"(#version 310 es
layout(local_size_x = 2) in;
layout(std430, binding = 0) readonly buffer X { vec4 x[]; };
layout(std430, binding = 1) readonly buffer Scales { vec4 scales[]; };
layout(std140, binding = 0) uniform Bias { vec4 bias; };
layout(rgba32f, binding = 0) writeonly uniform highp image2D scaled;
void main() {
  ivec2 at = ivec2(gl_GlobalInvocationID.xz);
  imageStore(scaled, at, x[at.y * 2 + at.x] * scales[at.x] + bias);
})";

constexpr char kShiftShader[] = R"(#version 310 es
layout(local_size_x = 2) in;
layout(rgba32f, binding = 0) readonly uniform highp image2D scaled;
layout(binding = 0) uniform highp sampler2D shifts;
layout(std430, binding = 0) writeonly buffer Y { vec4 y[]; };
layout(location = 0) uniform ivec4 parameters[1];
void main() {
  ivec2 at = ivec2(gl_GlobalInvocationID.xz);
  y[at.y * 2 + at.x] =
      imageLoad(scaled, at) + texelFetch(shifts, ivec2(at.x, 0), 0) + float(parameters[0].x);
})";

constexpr int kAmount = 1000;

std::vector<float> Counting(int count, float first) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

}  // namespace

Variant ExamplePlan(const DeviceInfo& gpu) {
  enum { kX, kScales, kBias, kScaled, kShifts, kY };
  constexpr int64_t kRowBytes = kExampleRow * sizeof(float);
  const bool is_cl = gpu.api == GpuApi::kOpenCl;
  const TensorType row = {ScalarType::kFloat32, {1, kExampleRow}};
  return {
      .api = gpu.api,
      .device = gpu.name,
      .platform = gpu.platform,
      .driver = gpu.driver,
      .needed_limits = {.work_group_size = 2, .constant_buffers = 1, .sampled_textures = 1},
      .needed_loop_iterations = 1,
      .model = "example",
      .compiler = "none",
      .options = "--precision fp32",
      .is_tuned = true,
      .max_batch = kExampleMaxBatch,
      .programs = is_cl ? std::vector<Program>{{kOpenClProgram}}
                        : std::vector<Program>{{kScaleShader}, {kShiftShader}},
      .memories = {{.bytes = kRowBytes},
                   {.bytes = 256 + kRowBytes,
                    .pieces = {{256, SharedBytes::Own(Counting(kExampleRow, 2))}}},
                   {.bytes = 16, .pieces = {{0, SharedBytes::Own(Counting(4, 10))}}},
                   {.kind = MemoryKind::kTexture, .width = 2, .height = 1},
                   {.kind = MemoryKind::kTexture,
                    .width = 2,
                    .height = 1,
                    .pieces = {{0, SharedBytes::Own(Counting(kExampleRow, 100))}}},
                   {.bytes = kRowBytes}},
      .dispatches = {{.entry = "scale",
                      .bindings = {{BindingKind::kBuffer, kX, 0, kRowBytes},
                                   {BindingKind::kBuffer, kScales, 256, kRowBytes},
                                   {BindingKind::kConstantBuffer, kBias, 0, 16},
                                   {BindingKind::kWriteImage, kScaled}},
                      .group_size = 2,
                      .kernel = "scale",
                      .operators = {"MUL", "ADD"},
                      .flops = 16,
                      .bytes_moved = 112},
                     {.program = is_cl ? 0 : 1,
                      .entry = "shift",
                      .bindings = {{BindingKind::kReadImage, kScaled},
                                   {BindingKind::kSampledTexture, kShifts},
                                   {BindingKind::kBuffer, kY, 0, kRowBytes}},
                      .parameters = {kAmount},
                      .group_size = 2,
                      .kernel = "shift"}},
      .inputs = {{.name = "x", .type = row, .quantization = {0.5, 3}, .memory = kX}},
      .outputs = {{.name = "y", .type = row, .memory = kY}},
  };
}

std::vector<float> ExampleInput(int batch, int seed) {
  return Counting(batch * kExampleRow, static_cast<float>(seed));
}

// Small whole numbers, so every device gives exactly this.
std::vector<float> ExampleOutput(const std::vector<float>& input) {
  std::vector<float> output;
  for (int index = 0; const float x : input) {
    const int column = index++ % kExampleRow;
    output.push_back(x * static_cast<float>(2 + column) +
                     static_cast<float>(10 + column % 4 + 100 + column + kAmount));
  }
  return output;
}

}  // namespace ingot::plan
