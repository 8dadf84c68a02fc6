// Inputs and outputs in an app's formats, against addresses that are worked out here.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/api/tensor_format.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/testing.h"
#include "gpu/common/compiler/compile.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/runtime/executable.h"
#include "gpu/common/runtime/executor.h"
#include "gpu/testing/networks.h"
#include "gpu/tests/harness.h"
#include "gtest/gtest.h"

namespace ingot {
namespace {

using Bytes = std::vector<uint8_t>;

constexpr float kPadding = 9;
constexpr double kInGaps = 101;

int64_t LanesOf(const TensorFormat& format) {
  if (format.layout == Layout::kNc16hw16) return 16;
  return format.layout == Layout::kNc4hw4 ? 4 : 1;
}

bool HasChannelsLast(const TensorFormat& format) {
  return format.layout == Layout::kNhwc || format.layout == Layout::kNhwc4;
}

// The elements of one pixel, or of one block's, and of one row without its gap.
std::pair<int64_t, int64_t> PixelAndRow(const Shape& nchw, const TensorFormat& format) {
  const int64_t texel = format.is_texture || format.layout == Layout::kNhwc4 ? 4 : 1;
  const int64_t pixel = HasChannelsLast(format) ? RoundUp(nchw[1], texel) : LanesOf(format);
  return {pixel, RoundUp(nchw[3] * pixel, texel)};
}

// The values of an NCHW tensor, as the format stores them.
Tensor Stored(const Tensor& values, const TensorFormat& format, double padding) {
  const Shape& s = values.shape();
  const auto [pixel, row] = PixelAndRow(s, format);
  const int64_t stride = std::max(row, format.row_bytes / SizeOf(*format.scalar));
  const int64_t planes = HasChannelsLast(format) ? 1 : DivideRoundUp(s[1], pixel);
  std::vector<double> stored(s[0] * planes * s[2] * stride);
  for (size_t i = 0; i < stored.size(); ++i) stored[i] = i % stride < row ? padding : kInGaps;
  for (int64_t i = 0; i < values.size(); ++i) {
    const int64_t x = i % s[3], y = i / s[3] % s[2], c = i / (s[3] * s[2]) % s[1],
                  n = i / (s[3] * s[2] * s[1]);
    const auto of = [c](const std::vector<float>& numbers, float none) {
      return numbers.empty() ? none : numbers[c % numbers.size()];
    };
    stored[((n * planes + c / pixel) * s[2] + y) * stride + x * pixel + c % pixel] =
        (values.DoubleAt(i) - of(format.offset, 0)) / of(format.scale, 1);
  }
  return Tensor::OfDoubles({*format.scalar, {std::ssize(stored)}}, stored);
}

// Whole numbers from 0 to 50, which every type holds exactly under Varied's scales.
Tensor Pattern(const Shape& shape) {
  std::vector<float> values(ElementCount(shape));
  for (uint32_t seed = 1; float& value : values) {
    seed = seed * 1664525 + 1013904223;
    value = static_cast<float>((seed >> 16) % 51);
  }
  return Tensor::OfFloats(shape, std::move(values));
}

std::vector<TensorFormat> EveryFormat() {
  std::vector<TensorFormat> formats;
  for (const bool is_texture : {false, true}) {
    for (const Layout layout :
         {Layout::kNchw, Layout::kNhwc, Layout::kNhwc4, Layout::kNc4hw4, Layout::kNc16hw16}) {
      for (const ScalarType scalar :
           {ScalarType::kFloat32, ScalarType::kFloat16, ScalarType::kInt8, ScalarType::kUint8}) {
        formats.push_back({.layout = layout,
                           .channel_axis = 1,
                           .scalar = scalar,
                           .is_texture = is_texture,
                           .padding = kPadding});
      }
    }
  }
  return formats;
}

// Gives some formats gaps, and some scales.
TensorFormat Varied(TensorFormat format, const Shape& shape, int number) {
  if (number % 3 == 0 && !format.is_texture) {
    const bool has_blocks = format.layout != Layout::kNchw && format.layout != Layout::kNhwc;
    format.row_bytes =
        (PixelAndRow(shape, format).second + (has_blocks ? 4 : 1) * (1 + number % 4)) *
        SizeOf(*format.scalar);
  }
  for (int c = 0; c < (number % 2 == 0 ? shape[1] : 1); ++c) {
    format.scale.push_back(c % 2 == 0 ? 0.5 : 1);
    format.offset.push_back(
        static_cast<float>(*format.scalar == ScalarType::kUint8 ? -70 - c % 5 : 30 + c % 5));
  }
  if (number % 5 == 0) format.scale = format.offset = {};
  return format;
}

struct Conversion {
  Shape shape;
  TensorFormat from;
  TensorFormat to;
};

std::string Text(const TensorFormat& format) {
  return absl::StrCat("layout ", static_cast<int>(format.layout), " of ", NameOf(*format.scalar),
                      format.is_texture ? " in a texture" : "", ", row_bytes ", format.row_bytes);
}

class Formats : public DeviceTest {
 protected:
  plan::Variant Compiled(const Graph& graph, const compiler::Options& options,
                         const GpuInfo& info) const {
    return compiler::Compile(graph, {info, &DialectOf(info.api), &device()}, options).value();
  }

  // Gives flat tensors, which start as kInGaps.
  std::vector<Tensor> Run(const plan::Variant& variant, const std::vector<Tensor>& inputs,
                          int batch = 1) const {
    const auto executor =
        runtime::Executor::Create(runtime::Executable::Load(device(), variant).value(), batch)
            .value();
    std::vector<InputView> input_views;
    for (const Tensor& input : inputs)
      input_views.emplace_back(input.bytes().data(), input.bytes().size());
    std::vector<Bytes> outputs;
    std::vector<OutputView> output_views;
    for (const plan::Port& port : variant.outputs) {
      const int64_t count = ElementCount(port.type.shape) * batch;
      const Tensor start =
          Tensor::OfDoubles({port.type.scalar, {count}}, std::vector(count, kInGaps));
      outputs.emplace_back(start.bytes().span().begin(), start.bytes().span().end());
      output_views.emplace_back(outputs.back().data(), outputs.back().size());
    }
    EXPECT_OK(executor->FillWithNan());
    EXPECT_OK(executor->Run(input_views, output_views));
    std::vector<Tensor> tensors;
    for (int i = 0; i < outputs.size(); ++i) {
      const ScalarType scalar = variant.outputs[i].type.scalar;
      const TensorType type = {scalar, {std::ssize(outputs[i]) / SizeOf(scalar)}};
      tensors.emplace_back(type, SharedBytes::Own(std::move(outputs[i])));
    }
    return tensors;
  }

  // They share a graph, so that they share programs. Each must be exact, and one launch.
  plan::Variant ExpectExact(const std::vector<Conversion>& conversions, const GpuInfo& info,
                            int batch = 1) const {
    Builder builder;
    compiler::Options options = {.max_batch = batch > 1 ? batch + 1 : 0};
    std::vector<Tensor> values;
    std::vector<Tensor> inputs;
    for (auto [shape, from, to] : conversions) {
      const std::string name = absl::StrCat(inputs.size());
      builder.Output(name, builder.Input(name, {ScalarType::kFloat32, shape}));
      options.input_formats[name] = from;
      options.output_formats[name] = to;
      shape[0] *= batch;
      values.push_back(Pattern(shape));
      inputs.push_back(Stored(values.back(), from, /*padding=*/77));
    }
    plan::Variant variant = Compiled(std::move(builder).Finish().value(), options, info);
    EXPECT_EQ(variant.dispatches.size(), conversions.size());
    const std::vector<Tensor> outputs = Run(variant, inputs, batch);
    for (int i = 0; const auto& [shape, from, to] : conversions) {
      const Tensor expected = Stored(values[i], to, kPadding);
      EXPECT_EQ(outputs[i].size(), expected.size());
      EXPECT_TRUE(Matches(outputs[i++], expected, 0))
          << ShapeText(shape) << " from " << Text(from) << " to " << Text(to);
    }
    return variant;
  }
};

INSTANTIATE_TEST_SUITE_P(, Formats, testing::ValuesIn(TestDevices()), DeviceTestName);

// A round reads and writes every format once. INGOT_FORMAT_ROUNDS=0-39 takes every ordered pair,
// and so every round trip.
TEST_P(Formats, EveryFormatConvertsExactly) {
  const std::vector<Shape> shapes = {{1, 3, 5, 7}, {3, 5, 3, 2},  {2, 17, 3, 9}, {2, 1, 2, 3},
                                     {1, 4, 1, 1}, {2, 16, 2, 8}, {1, 21, 2, 13}};
  const std::vector<TensorFormat> formats = EveryFormat();
  int first = 11, last = 11;
  // OpenCL's software devices build slowly, so by default each takes its own third of a round.
  const char* rounds = std::getenv("INGOT_FORMAT_ROUNDS");
  const GpuInfo& info = device().info();
  const int step = rounds == nullptr && info.is_software && info.api == GpuApi::kOpenCl ? 3 : 1;
  const int start = info.vendor == GpuVendor::kPocl ? step - 1 : 0;
  if (rounds != nullptr) {
    ASSERT_EQ(std::sscanf(rounds, "%d-%d", &first, &last), 2);
  }
  for (int round = first; round <= last; ++round) {
    std::vector<Conversion> conversions;
    for (int i = start; i < formats.size(); i += step) {
      const Shape& shape = shapes[(i + 2 * round) % shapes.size()];
      conversions.push_back(
          {shape, Varied(formats[i], shape, i / 2 + round),
           Varied(formats[(7 * i + round) % formats.size()], shape, i / 3 + round)});
    }
    ExpectExact(conversions, info);
  }
}

TEST_P(Formats, AGpuTransposesThroughLocalMemory) {
  const std::vector<TensorFormat> f = EveryFormat();
  const Shape odd = {1, 67, 3, 37};
  const plan::Variant variant = ExpectExact({{{1, 64, 2, 128}, f[0], f[4]},
                                             {odd, Varied(f[7], odd, 6), Varied(f[1], odd, 3)},
                                             {odd, f[2], f[39]}},
                                            AsIfGpu(device().info()), /*batch=*/2);
  std::multiset<std::string> kernels;
  for (const plan::Dispatch& dispatch : variant.dispatches) kernels.insert(dispatch.kernel);
  EXPECT_EQ(kernels, (std::multiset<std::string>{"transpose", "transpose", "transpose_scalars"}));
}

TEST_P(Formats, NarrowTypesRoundToEven) {
  TestGraph graph;
  const ValueId values =
      graph.Given(Tensor::OfFloats({7}, {-1e9, -1.5, 0.5, 1.5, 2.5, 127.6, 1e9}));
  graph.Check("signed", values);
  graph.Check("unsigned", values);
  const std::vector<double> reals = {2049,  2051,   -0.3947,  0x3p-25, 0x1p-25,
                                     65519, -65520, INFINITY, NAN};
  graph.Check("half", graph.Given(Tensor::OfDoubles({.shape = {9}}, reals)));
  const compiler::Options options = {
      .output_formats = {{"half", {.scalar = ScalarType::kFloat16}},
                         {"signed", {.scalar = ScalarType::kInt8}},
                         {"unsigned", {.scalar = ScalarType::kUint8}}}};
  const auto outputs = Run(Compiled(graph.Finished(), options, device().info()), graph.inputs());
  EXPECT_EQ(outputs[0].ToInts(), (std::vector<int64_t>{-128, -2, 0, 2, 2, 127, 127}));
  EXPECT_EQ(outputs[1].ToInts(), (std::vector<int64_t>{0, 0, 0, 2, 2, 128, 255}));
  EXPECT_TRUE(Matches(outputs[2], Tensor::OfDoubles({ScalarType::kFloat16, {9}}, reals), 0));
}

Tensor Transposed(const Tensor& tensor, const std::vector<int>& order) {
  Builder builder;
  builder.Output("", builder.Transpose(builder.Constant(tensor), order));
  return Interpret(std::move(builder).Finish().value(), {}).value()[0];
}

TEST_P(Formats, AModelsEdgesJoinItsFirstAndLastKernels) {
  const Graph graph = SmallNetwork().Finished();
  const Tensor picture = Pattern({1, 3, 13, 9});
  const Tensor features =
      Transposed(Interpret(graph, {Transposed(picture, {0, 2, 3, 1})}).value()[0], {0, 3, 1, 2});
  const size_t launches = Compiled(graph, {}, device().info()).dispatches.size();

  const TensorFormat rgb = {.layout = Layout::kNhwc,
                            .channel_axis = -1,
                            .scalar = ScalarType::kUint8,
                            .scale = {0.5, 1, 0.25},
                            .offset = {-3},
                            .row_bytes = 29};
  TensorFormat rgba = rgb;
  rgba.row_bytes = 0;
  rgba.is_texture = true;
  const TensorFormat blocks = {.layout = Layout::kNc16hw16,
                               .channel_axis = -1,
                               .scalar = ScalarType::kFloat16,
                               .scale = {2}};
  // The last kernel holds vectors of channels, but these texels run along the width.
  TensorFormat texture = blocks;
  texture.layout = Layout::kNchw;
  texture.is_texture = true;

  for (const auto& [from, to] : {std::pair(rgba, blocks), {rgb, texture}}) {
    const plan::Variant variant = Compiled(
        graph, {.input_formats = {{"input 1", from}}, .output_formats = {{"features", to}}},
        device().info());
    EXPECT_EQ(variant.dispatches.size(), launches + (to.is_texture ? 1 : 0));
    EXPECT_TRUE(Matches(Run(variant, {Stored(picture, from, 255)})[0], Stored(features, to, 0),
                        Tolerance(true)));
  }
}

}  // namespace
}  // namespace ingot
