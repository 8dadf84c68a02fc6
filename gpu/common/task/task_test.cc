#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/target/gpu_info.h"
#include "gpu/common/target/occupancy.h"
#include "gpu/common/task/arguments.h"
#include "gpu/common/task/buffer_descriptor.h"
#include "gpu/common/task/candidate.h"
#include "gpu/common/task/dialect.h"
#include "gpu/common/task/index.h"
#include "gpu/common/task/stored_tensor.h"
#include "gpu/common/task/tensor_descriptor.h"
#include "gpu/common/task/tensor_layout.h"
#include "gtest/gtest.h"

namespace ingot {
namespace {

constexpr ScalarType kFloat = ScalarType::kFloat32;

std::string Text(const Index& index) {
  return index.Text([](const Size& number) { return number.Text(); });
}

TEST(Index, FlatteningUndoesUnflattening) {
  const Index x = Index::Variable("x", 3 * 5 * 7);
  EXPECT_EQ(Text((x / 35 * 5 + x / 7 % 5) * 7 + x % 7), "x");
}

TEST(Index, LanesDropOutOfQuotientsAndStayInRemainders) {
  const Index element = Index::Variable("s", 100) * 4 + Index::Lane(4);
  EXPECT_EQ(Text(element / 64), "QUOTIENT(s, 16)");
  EXPECT_EQ(Text(*(element % 64).AsVector(4)), "MODULO(s, 16)");
  EXPECT_FALSE((element % 6).AsVector(4));
  EXPECT_FALSE((element + 2).AsVector(4));
}

TEST(Index, WhatIsDividedMustFitInt32Too) {
  const Index x = Index::Variable("x", 1 << 30);
  EXPECT_TRUE((x * 2 + 1).FitsInt32());
  EXPECT_FALSE((x * 2 + 2).FitsInt32());
  EXPECT_FALSE((x * -3).FitsInt32());
  EXPECT_TRUE((x * 2 % 7).FitsInt32());
  EXPECT_FALSE((x * 5 % 7).FitsInt32());
}

// A lane is the one variable that can be given a value, so it stands in for any.
TEST(Index, SimplifiedArithmeticEqualsPlainArithmetic) {
  uint32_t seed = 7;
  const auto below = [&](int limit) {
    return static_cast<int>(((seed = seed * 1664525 + 1013904223) >> 8) % limit);
  };
  const auto floor_divide = [](int64_t a, int64_t b) { return a / b - (a % b < 0); };
  constexpr int kValues = 24;
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<Index> indices = {Index::Lane(kValues)};
    std::vector<std::vector<int64_t>> values(1);
    for (int i = 0; i < kValues; ++i) values[0].push_back(i);
    for (int step = 0; step < 6; ++step) {
      const int a = below(step + 1), b = below(step + 1), kind = below(4), n = below(8) + 1,
                c = below(9) - 4;
      indices.push_back(kind == 0   ? indices[a] * n + indices[b] * c + c
                        : kind == 1 ? indices[a] / n
                        : kind == 2 ? indices[a] % n
                                    : Index::Min(indices[a], indices[b] + c));
      values.emplace_back();
      for (int i = 0; i < kValues; ++i) {
        const int64_t x = values[a][i], y = values[b][i];
        const int64_t expected = kind == 0   ? x * n + y * c + c
                                 : kind == 1 ? floor_divide(x, n)
                                 : kind == 2 ? x - floor_divide(x, n) * n
                                             : std::min(x, y + c);
        values.back().push_back(expected);
        ASSERT_EQ(indices.back().AtLane(i).min(), expected) << Text(indices.back());
        ASSERT_TRUE(indices.back().min() <= expected && expected <= indices.back().max());
      }
    }
  }
}

TEST(TensorLayout, TheUsualLayoutsAreValuesOfIt) {
  const Shape nhwc = {2, 3, 5, 17};
  const std::vector<Index> at = {1, 2, 4, 6};
  EXPECT_EQ(TensorLayout::Dense(nhwc, kFloat).Offset(at).min(), ((1 * 3 + 2) * 5 + 4) * 17 + 6);
  EXPECT_EQ(TensorLayout::SlicesInnermost(nhwc, kFloat, 3).Offset(at).min(),
            ((1 * 3 + 2) * 5 + 4) * 20 + 6);
  EXPECT_EQ(TensorLayout::SlicesOutermost(nhwc, kFloat, 3, 1).Offset(at).min(),
            (((1 * 5 + 1) * 3 + 2) * 5 + 4) * 4 + 2);
  EXPECT_EQ(TensorLayout::SlicesOutermost(nhwc, kFloat, 3, 1, 16).Offset(at).min(),
            (((1 * 2 + 0) * 3 + 2) * 5 + 4) * 16 + 6);

  const TensorLayout hwbc4 = *TensorLayout::Texture(nhwc, kFloat, 3, 2048);
  EXPECT_EQ(hwbc4.texture_width(), 5 * 2);
  EXPECT_EQ(hwbc4.Texel(at)[0].min(), 4 * 2 + 1);
  EXPECT_EQ(hwbc4.Texel(at)[1].min(), 1 * 3 + 2);
  EXPECT_FALSE(TensorLayout::Texture(nhwc, kFloat, 3, 14));
}

// Spells accesses so that a test can count them.
class PlainDialect : public Dialect {
 public:
  using View = absl::string_view;
  int kernels_per_program() const override { return 1; }
  std::string Prelude() const override { return ""; }
  std::string Define(const Kernel& kernel, View) const override { return kernel.code; }
  std::string Parameter(int index) const override { return absl::StrCat("p", index); }
  std::string Load(const Resource&, View i) const override {
    return absl::StrCat("vector[", i, "]");
  }
  std::string LoadScalar(const Resource&, View) const override { return "scalar"; }
  std::string Store(const Resource&, View, View) const override { return "store"; }
  std::string LoadTexel(const Resource&, View, View) const override { return "texel"; }
  std::string StoreTexel(const Resource&, View, View, View) const override { return "paint"; }
  bool branches_around_loads() const override { return false; }
  bool has_pointers() const override { return false; }
};

absl::StatusOr<Kernel> Resolve(const std::string& body, const TensorLayout& layout,
                               bool inlined = true) {
  Arguments args;
  args.AddInt("count", 100);
  args.AddConstant("OFF", 0);
  args.AddObject("tile", BufferDescriptor::Local(kFloat, 8));
  args.AddObject("src",
                 TensorDescriptor({kFloat, layout.shape}, {{{0}, {1}}, 1},
                                  std::make_shared<StoredTensor>(0, layout, StoredTensor::Use{})));
  return args.Resolve("void Main(int tile, int thread) {\n" + body + "\n}\n", PlainDialect(),
                      inlined);
}

TEST(Selectors, AReadIsOneVectorWhereTheLayoutAllows) {
  const std::string read = "args.src.Read(thread, 0);";
  const std::string aligned = Resolve(read, TensorLayout::Dense({9, 8}, kFloat))->code;
  EXPECT_TRUE(absl::StrContains(aligned, "= vector[c0 * 2 + c1];")) << aligned;
  EXPECT_FALSE(absl::StrContains(aligned, "?"));
  EXPECT_TRUE(
      absl::StrContains(Resolve(read, TensorLayout::Dense({9, 7}, kFloat))->code, "scalar"));

  const std::string packed = Resolve(read, TensorLayout::SlicesInnermost({9, 7}, kFloat, 1))->code;
  EXPECT_FALSE(absl::StrContains(packed, "scalar"));
  EXPECT_TRUE(absl::StrContains(packed, "v0.w : 0.0f")) << "The last slice is masked.\n" << packed;
}

TEST(Selectors, OnlyWhatIsUsedBecomesAResourceOrParameter) {
  const TensorLayout layout = TensorLayout::Dense({9, 8}, kFloat);
  const auto kernel =
      Resolve("args.tile.Read(args.count);\n#if OFF\nargs.src.Read(0, 0);\n#endif", layout, false);
  ASSERT_EQ(kernel->resources.size(), 1);
  EXPECT_EQ(kernel->local_bytes(), 8 * 16);
  EXPECT_EQ(kernel->parameters, std::vector<Size>{100});
  EXPECT_TRUE(Resolve("args.count;", layout, true)->parameters.empty());
}

TEST(Selectors, MistakesAreNamed) {
  const TensorLayout layout = TensorLayout::Dense({9, 8}, kFloat);
  EXPECT_EQ(Resolve("args.src.Peek(1);", layout).status().message(),
            "args.src has no selector Peek");
  EXPECT_EQ(Resolve("args.src.Read(min(1, 2));", layout).status().message(),
            "args.src.Read takes 2 arguments, not 1");
  EXPECT_EQ(Resolve("args.tile.GetPtr(0);", layout).status().message(),
            "args.tile has no selector GetPtr");
  EXPECT_EQ(Resolve("args.width;", layout).status().message(), "there is no args.width");
}

TEST(WorkGroups, ALargeGridUsesASecondAxis) {
  EXPECT_EQ(WorkGroupCount(65535), (std::array<Size, 2>{65535, 1}));
  EXPECT_EQ(WorkGroupCount(65537), (std::array<Size, 2>{32769, 2}));
}

TEST(WorkGroups, ConvolutionBlocksGrowWithTheTaskAndHalfPrecision) {
  const GpuInfo mali = Recognize({.name = "Mali-G78", .compute_units = 10});
  EXPECT_EQ(RecommendedConvBlockSize(mali, false, 100), 1);
  EXPECT_EQ(RecommendedConvBlockSize(mali, false, 1 << 20), 4);
  EXPECT_EQ(RecommendedConvBlockSize(mali, true, 1 << 20), 8);
}

TEST(GpuInfo, AProcessorsMakerIsNotAGpuVendor) {
  const GpuInfo info =
      Recognize({.name = "pthread-AMD EPYC", .platform = "Portable Computing Language"});
  EXPECT_EQ(info.vendor, GpuVendor::kPocl);
}

}  // namespace
}  // namespace ingot
