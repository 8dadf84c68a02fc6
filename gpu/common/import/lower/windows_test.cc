#include "gpu/common/import/lower/windows.h"

#include <cmath>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/base/testing.h"
#include "gpu/common/import/lower/ratio.h"
#include "gpu/common/import/lower/resize.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/value_type.h"
#include "gtest/gtest.h"

// Windows and resizing along an axis that varies must give what they give along a fixed one.
namespace ingot::lower {
namespace {

using Function = std::function<Value(Value)>;
using Filter = Resizing::Filter;
using Rounding = Resizing::Rounding;

// Its input is 1 x length x 2.
absl::StatusOr<Graph> GraphOf(const Function& function, int64_t least, int64_t most) {
  Lowering graph({});
  const Size length = graph.builder().NewSymbol("length", least, most);
  const Value x =
      graph.Input({.name = "x", .type = ValueType(ScalarType::kFloat32, {1, length, 2})});
  graph.builder().Output("y", function(x).id());
  return std::move(graph).Finish();
}

// All are negative, so that zeros in the padding show in a maximum.
Tensor Negatives(const Shape& shape) {
  std::vector<float> values(ElementCount(shape));
  for (int64_t i = 0; i < values.size(); ++i) values[i] = -1 - static_cast<float>(i * i % 11) / 4;
  return Tensor::OfFloats(shape, values);
}

void ExpectLikeFixed(const Function& function, int64_t least = 1, int64_t most = 14) {
  const absl::StatusOr<Graph> graph = GraphOf(function, least, most);
  ASSERT_OK(graph.status());
  for (int64_t length = least; length <= most; ++length) {
    const Tensor input = Negatives({1, length, 2});
    const absl::StatusOr<Graph> fixed = GraphOf(function, length, length);
    const absl::StatusOr<std::vector<Tensor>> got = Interpret(*graph, {input});
    ASSERT_EQ(got.ok(), fixed.ok()) << length << ": " << got.status() << fixed.status();
    if (!got.ok()) continue;
    const Tensor want = Interpret(*fixed, {input})->front();
    ASSERT_EQ(got->front().shape(), want.shape()) << length;
    for (int64_t i = 0; i < want.size(); ++i) {
      ASSERT_NEAR(got->front().DoubleAt(i), want.DoubleAt(i), 1e-5)
          << "length " << length << ", element " << i;
    }
  }
}

TEST(WindowsTest, SamePaddingThatVaries) {
  for (int code = 0; code < 4 * 3 * 2 * 2; ++code) {
    const Window window = {
        .size = 1 + code % 4, .stride = 1 + code / 4 % 3, .dilation = 1 + code / 12 % 2};
    SCOPED_TRACE(code);
    const auto same = [&](Value x) {
      return PadToSame(window, x.size(1), /*extra_first=*/code >= 24);
    };
    ExpectLikeFixed([&](Value x) {
      return Conv(x, {x.graph().Constant(Negatives({3, window.size, 2}))}, 2, {same(x)});
    });
    if (window.dilation > 1) continue;  // A window might then hold nothing.
    for (const op::Pool::Kind kind : {op::Pool::Kind::kMax, op::Pool::Kind::kAverage}) {
      ExpectLikeFixed([&](Value x) {
        return Pool(x, kind, {{}, same(x), {.size = 2, .pad_before = 1}});
      });
    }
  }
}

TEST(WindowsTest, PaddingStaysInTheWindowWhereOnlyItsEndVaries) {
  const Size length = Size::Of({.name = "length", .min = 1, .max = 99});
  const Window window = PadToSame({.size = 2, .stride = 2}, length);
  EXPECT_EQ(window.pad_before, 0);
  EXPECT_EQ(window.pad_after, 1);
}

TEST(WindowsTest, ATransposedConvolutionCropsOrExtendsWithTheBias) {
  ExpectLikeFixed([](Value x) {
    const Window window = {
        .size = 3, .stride = 2, .pad_before = x.size(1) % 3 - 1, .pad_after = x.size(1) - 6};
    return ConvTranspose(
        x, {x.graph().Constant(Negatives({1, 3, 2})), x.graph().Constant(Negatives({1}))}, 2,
        {window});
  });
}

// With the centres of the elements in line, or else with their starts.
Resizing ResizingTo(const Size& size, Value x, bool centered) {
  const Ratio step(x.size(1), size);
  return {.axis = 1, .size = size, .start = centered ? (step - 1) / 2 : 0, .step = step};
}

TEST(ResizeTest, EveryModeAlongAnAxisThatVaries) {
  const std::vector<std::function<Size(const Size&)>> sizes = {
      [](const Size& n) { return n; }, [](const Size& n) { return n * 3; },
      [](const Size&) { return 4; }, [](const Size& n) { return n * 13 / 10; },
      [](const Size& n) { return n / 2; }};
  const std::vector<std::function<void(Resizing&)>> modes = {
      [](Resizing& r) { r.rounding = Rounding::kDown; },
      [](Resizing& r) { r.rounding = Rounding::kUp; },
      [](Resizing& r) { r.rounding = Rounding::kHalfDown; },
      [](Resizing& r) { r.rounding = Rounding::kHalfUp; },
      [](Resizing& r) { r.filter = Filter::kLinear; },
      [](Resizing& r) { r.filter = Filter::kCubic; },
      [](Resizing& r) { r.filter = Filter::kCubic, r.exclude_outside = true; },
      [](Resizing& r) { r.filter = Filter::kLinear, r.stretch = r.step; },
      [](Resizing& r) { r.filter = Filter::kCubic, r.stretch = r.step; },
      [](Resizing& r) { r.filter = Filter::kLinear, r.extrapolation = 9; }};
  for (int size = 0; size < sizes.size(); ++size) {
    for (int mode = 0; mode < modes.size(); ++mode) {
      for (const bool centered : {false, true}) {
        SCOPED_TRACE(absl::StrCat("size ", size, ", mode ", mode, ", centered ", centered));
        ExpectLikeFixed([&](Value x) {
          Resizing resizing = ResizingTo(sizes[size](x.size(1)), x, centered);
          modes[mode](resizing);
          return Resize(x, {resizing});
        });
      }
    }
  }
}

TEST(ResizeTest, PositionsBeyond32BitsStayExact) {
  ExpectLikeFixed([](Value x) { return Resize(x, {ResizingTo(70'000, x, true)}); }, 99'999,
                  100'000);
}

TEST(ResizeTest, ATieFallsAsExactArithmeticHasIt) {
  // In float32, 41 * (2 / 82) is below 1.
  const Graph graph = *GraphOf([](Value x) { return Resize(x, {ResizingTo(82, x, false)}); }, 2, 2);
  const Tensor result = Interpret(graph, {Tensor::OfFloats({1, 2, 2}, {0, 0, 1, 1})})->front();
  EXPECT_EQ(result.DoubleAt(80), 0);
  EXPECT_EQ(result.DoubleAt(82), 1);
}

TEST(ResizeTest, AWholeFactorIsOnlyViews) {
  const Graph graph = *GraphOf(
      [](Value x) {
        Resizing resizing = ResizingTo(x.size(1) * 2, x, true);
        resizing.rounding = Rounding::kHalfDown;
        return Resize(x, {resizing});
      },
      0, 9);
  for (const Node& node : graph.nodes)
    EXPECT_TRUE(node.Is<op::Input>() || node.Is<op::View>() || node.Is<op::Reshape>());
}

TEST(RatioTest, AFloatIsTheSimplestQuotientThatRoundsToIt) {
  EXPECT_EQ(Ratio::Near(1.3f), Ratio(13, 10));
  EXPECT_EQ(Ratio::Near(-1.0f / 3), Ratio(-1, 3));
  EXPECT_EQ(Ratio::Near(2), Ratio(2));
  EXPECT_EQ(Ratio::Near(1e-30f), Ratio(0));
  EXPECT_EQ(Ratio::Near(INFINITY), Ratio(INT32_MAX));
}

}  // namespace
}  // namespace ingot::lower
