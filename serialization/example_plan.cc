#include "serialization/example_plan.h"

#include <array>
#include <cstdint>
#include <cstdio>
#include <map>
#include <numeric>
#include <string>
#include <utility>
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

// OpenGL ES counts the bindings of each kind, and Vulkan all together.
constexpr char kShaderStart[] = R"(#version 310 es
#ifdef VULKAN
#define AT(of_kind, of_all) binding = of_all
#define PARAMETERS(count) layout(push_constant) uniform P { ivec4 parameters[count]; }
#else
#define AT(of_kind, of_all) binding = of_kind
#define PARAMETERS(count) layout(location = 0) uniform ivec4 parameters[count]
#endif)";

constexpr char kScaleShader[] = R"(
layout(local_size_x = 2) in;
layout(std430, binding = 0) readonly buffer X { vec4 x[]; };
layout(std430, binding = 1) readonly buffer Scales { vec4 scales[]; };
layout(std140, AT(0, 2)) uniform Bias { vec4 bias; };
layout(rgba32f, AT(0, 3)) writeonly uniform highp image2D scaled;
void main() {
  ivec2 at = ivec2(gl_GlobalInvocationID.xz);
  imageStore(scaled, at, x[at.y * 2 + at.x] * scales[at.x] + bias);
})";

constexpr char kShiftShader[] = R"(
layout(local_size_x = 2) in;
layout(rgba32f, binding = 0) readonly uniform highp image2D scaled;
layout(AT(0, 1)) uniform highp sampler2D shifts;
layout(std430, AT(0, 2)) writeonly buffer Y { vec4 y[]; };
PARAMETERS(1);
void main() {
  ivec2 at = ivec2(gl_GlobalInvocationID.xz);
  y[at.y * 2 + at.x] =
      imageLoad(scaled, at) + texelFetch(shifts, ivec2(at.x, 0), 0) + float(parameters[0].x);
})";

// Both work out y[i] = x[i] * scale + bias[i % columns + 1]. The second divides by multiplying.
constexpr char kSizedOpenClProgram[] = R"(
#define AT(buffer) ((__global float*)(buffer + buffer##_offset))
#define BUFFER(name) __global char* name, ulong name##_offset
#define KERNEL __kernel __attribute__((reqd_work_group_size(4, 1, 1))) void
KERNEL few(BUFFER(x), BUFFER(bias), BUFFER(y), int columns, int scale) {
  int column = get_global_id(0), i = get_global_id(1) * columns + column;
  if (column < columns) AT(y)[i] = AT(x)[i] * scale + AT(bias)[column + 1];
}
KERNEL many(BUFFER(x), BUFFER(bias), BUFFER(y), int columns, int scale, int count, int reciprocal,
            int shift) {
  int i = get_global_id(0), row = mul_hi((uint)(2 * i), (uint)reciprocal) >> shift;
  if (i < count) AT(y)[i] = AT(x)[i] * scale + AT(bias)[i - row * columns + 1];
}
KERNEL tail(BUFFER(x), BUFFER(bias), BUFFER(y), int count) {
  int i = get_global_id(0);
  if (i < count) AT(y)[i] = AT(bias)[i + 2];
})";

constexpr char kSizedShaderStart[] = R"(
layout(local_size_x = 4) in;
layout(std430, binding = 0) readonly buffer X { float x[]; };
layout(std430, binding = 1) readonly buffer Bias { float bias[]; };
layout(std430, binding = 2) writeonly buffer Y { float y[]; };
PARAMETERS(2);
void main() {
  int i = int(gl_GlobalInvocationID.x);
  ivec4 p = parameters[0];
)";

constexpr const char* kSizedShaderEnds[] = {
    R"(int at = int(gl_GlobalInvocationID.y) * p.x + i;
       if (i < p.x) y[at] = x[at] * float(p.y) + bias[i + 1]; })",
    R"(uint high, low;
       umulExtended(uint(2 * i), uint(p.w), high, low);
       int row = int(high >> parameters[1].x);
       if (i < p.z) y[i] = x[i] * float(p.y) + bias[i - row * p.x + 1]; })",
    R"(if (i < p.x) y[i] = bias[i + 2]; })"};

constexpr int kAmount = 1000;
constexpr int kScale = 3;

std::vector<float> Counting(int count, float first) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

// By Khronos's program, so that tests of the runtime link no compiler. Empty if that fails.
SharedBytes SpirvOf(const std::string& source) {
  static auto& known = *new std::map<std::string, SharedBytes>;
  if (known.contains(source)) return known[source];
  const std::string command =
      "glslangValidator --quiet --target-env vulkan1.1 --stdin -S comp -o /dev/fd/3 3>&1 "
      ">/dev/null "
      "<<'END'\n" +
      source + "\nEND";
  std::vector<uint8_t> spirv;
  if (FILE* const output = popen(command.c_str(), "r")) {
    for (int byte = 0; (byte = std::fgetc(output)) != EOF;) spirv.push_back(byte);
    pclose(output);
  }
  return known[source] = SharedBytes::Own(std::move(spirv));
}

Program Shader(const DeviceInfo& gpu, const std::string& text) {
  Program program = {.source = kShaderStart + text};
  if (gpu.api == GpuApi::kVulkan) program.portable = SpirvOf(program.source);
  return program;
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
                        : std::vector{Shader(gpu, kScaleShader), Shader(gpu, kShiftShader)},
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

Variant SizedExamplePlan(const DeviceInfo& gpu) {
  using enum Expression::Kind;
  enum { kX, kBias, kY, kTail };
  constexpr int64_t kRows = 40;
  constexpr int64_t kColumns = 9;
  const bool is_cl = gpu.api == GpuApi::kOpenCl;
  Variant plan = {.api = gpu.api,
                  .device = gpu.name,
                  .platform = gpu.platform,
                  .driver = gpu.driver,
                  .needed_limits = {.work_group_size = 4},
                  .model = "example",
                  .compiler = "none",
                  .options = "--precision fp32",
                  .memories = {{.bytes = kRows * kColumns * 4},
                               {.bytes = (kColumns + 1) * 4},
                               {.bytes = kRows * kColumns * 4},
                               {.bytes = (kColumns - 1) * 4}},
                  .symbols = {{.name = "rows", .min = 0, .max = kRows},
                              {.name = "columns", .min = 1, .max = kColumns}},
                  .samples = {{2, 3}, {20, 5}}};
  if (is_cl) {
    plan.programs = {{kSizedOpenClProgram}};
  } else {
    for (const char* end : kSizedShaderEnds)
      plan.programs.push_back(Shader(gpu, std::string(kSizedShaderStart) + end));
  }

  const auto add = [&](Expression::Kind kind, int64_t a, int64_t b = 0) {
    plan.expressions.push_back({.kind = kind, .a = a, .b = b});
    return static_cast<int32_t>(plan.expressions.size()) - 1;
  };
  const auto with = [&](Expression::Kind kind, int32_t entry, int64_t constant) {
    return add(kind, entry, add(kConstant, constant));
  };
  const auto groups_for = [&](int32_t entry) { return with(kDivide, with(kAdd, entry, 3), 4); };
  const int32_t rows = add(kSymbol, 0);
  const int32_t columns = add(kSymbol, 1);
  const int32_t count = add(kMultiply, rows, columns);
  const int32_t tail = with(kAdd, columns, -1);
  const int32_t flops = with(kMultiply, count, 2);
  plan.conditions = {{.left = count,
                      .right = add(kConstant, 300),
                      .is_equality = false,
                      .rule = "Add needs at most 300 elements",
                      .symbols = {0, 1}}};

  const auto port = [](const char* name, int memory, Shape largest, std::vector<int32_t> sizes) {
    return Port{.name = name,
                .type = {ScalarType::kFloat32, std::move(largest)},
                .memory = memory,
                .sizes = std::move(sizes)};
  };
  plan.inputs = {port("x", kX, {kRows, kColumns}, {rows, columns}),
                 port("bias", kBias, {kColumns + 1}, {with(kAdd, columns, 1)})};
  plan.outputs = {port("y", kY, {kRows, kColumns}, {rows, columns}),
                  port("tail", kTail, {kColumns - 1}, {tail})};

  const auto launch = [&](const char* name, int output, std::vector<int32_t> parameters,
                          DispatchSizes sizes) {
    Dispatch dispatch = {.program = is_cl ? 0 : static_cast<int32_t>(plan.dispatches.size()),
                         .entry = name,
                         .parameters = std::move(parameters),
                         .group_size = 4,
                         .kernel = name,
                         .sizes = std::move(sizes)};
    for (const int memory : std::array<int, 3>{kX, kBias, output}) {
      dispatch.bindings.push_back({.memory = memory,
                                   .bytes = plan.memories[memory].bytes,
                                   .is_read = memory != output,
                                   .is_written = memory == output});
    }
    plan.dispatches.push_back(std::move(dispatch));
  };
  launch("few", kY, {1, kScale},
         {.when = with(kAdd, with(kMultiply, rows, -1), 5),
          .groups = {groups_for(columns), rows},
          .parameters = {columns, kFixed},
          .flops = flops});
  launch("many", kY, {1, kScale, 1, INT32_MIN, 0},
         {.when = with(kAdd, rows, -4),
          .groups = {groups_for(count), kFixed},
          .parameters = {columns, kFixed, count, add(kReciprocal, columns), add(kShift, columns)},
          .flops = flops});
  launch("tail", kTail, {1},
         {.groups = {groups_for(tail), kFixed},
          .parameters = {tail},
          .bytes_moved = with(kMultiply, tail, 8)});
  return plan;
}

Variant SteppedExamplePlan(const DeviceInfo& gpu) {
  using enum Expression::Kind;
  using enum Step::Kind;
  enum { kLength = 2, kTurn };
  Variant plan = SizedExamplePlan(gpu);
  const auto add = [&](Expression::Kind kind, int64_t a, int64_t b = 0) {
    plan.expressions.push_back({.kind = kind, .a = a, .b = b});
    return static_cast<int32_t>(plan.expressions.size()) - 1;
  };
  plan.symbols.push_back({.name = "length", .max = 8, .rule = "the tail is too long"});
  plan.symbols.push_back({.name = "turn", .max = 8, .rule = "the loop does not end"});
  plan.samples = {{2, 3, 2, 1}};
  const int32_t length = add(kSymbol, kLength);
  const int32_t turn = add(kSymbol, kTurn);
  const int32_t room = std::exchange(plan.outputs[1].sizes[0], length);
  plan.dispatches[2].sizes = {.groups = {turn, kFixed},
                              .parameters = {turn},
                              .flops = add(kConstant, 1),
                              .bytes_moved = turn};
  plan.steps = {
      {.kind = kRead, .memory = plan.inputs[0].memory, .symbols = {kLength}},
      {.kind = kCheck,
       .conditions = {{.left = length,
                       .right = room,
                       .is_equality = false,
                       .rule = "the tail must lie in the bias",
                       .symbols = {kLength}}}},
      {.kind = kLaunch, .first = 2, .end = 3},
      {.kind = kJump,
       .first = 6,
       .unless = add(kAdd, length, add(kMultiply, turn, add(kConstant, -1)))},
      {.kind = kAssign, .symbols = {kTurn}, .entries = {add(kAdd, turn, add(kConstant, 1))}},
      {.kind = kJump, .first = 2}};
  return plan;
}

SizedExampleRun SizedExample(int rows, int columns) {
  SizedExampleRun run = {.input_shapes = {{rows, columns}, {columns + 1}},
                         .x = Counting(rows * columns, static_cast<float>(rows)),
                         .bias = Counting(columns + 1, static_cast<float>(kAmount * columns))};
  for (int i = 0; i < run.x.size(); ++i)
    run.y.push_back(run.x[i] * kScale + run.bias[i % columns + 1]);
  run.tail.assign(run.bias.begin() + 2, run.bias.end());
  return run;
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
