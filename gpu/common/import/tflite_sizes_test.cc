#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/base/testing.h"
#include "gpu/common/import/import.h"
#include "gpu/common/import/test_models.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/import/tflite_test_writer.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/value_type.h"
#include "gtest/gtest.h"

// Models that compute with their own shapes, which the conformance cases do not.
namespace ingot::tflite {
namespace {

constexpr int64_t kLargest = 7;

// Its input is a picture of two channels, whose height and width are open.
ModelFile ModelOf(const std::function<void(Writer&, int)>& write) {
  Writer w;
  write(w, w.Add({.shape = {1, 4, 4, 2}, .open_shape = {1, -1, -1, 2}}));
  return FileOf(w.Finish());
}

absl::StatusOr<Graph> ImportVarying(const ModelFile& file, int64_t least = 1) {
  return Import(file, {.dims = {{"t0.axis1", {least, kLargest}}, {"t0.axis2", {least, kLargest}}}});
}

// One graph must serve just the sizes that the model does, each as the graph for that size.
void ExpectLikeFixed(const std::function<void(Writer&, int)>& write, int64_t least = 1) {
  const ModelFile file = ModelOf(write);
  const absl::StatusOr<Graph> graph = ImportVarying(file, least);
  ASSERT_OK(graph.status());
  int served = 0;
  for (int64_t height = least; height <= kLargest; ++height) {
    for (int64_t width = least; width <= kLargest; ++width) {
      const Tensor input = MixedTensor({.shape = {1, height, width, 2}});
      SCOPED_TRACE(ShapeText(input.shape()));
      const absl::StatusOr<Graph> fixed = Import(file, {.input_shapes = {{"t0", input.shape()}}});
      const absl::StatusOr<std::vector<Tensor>> got = Interpret(*graph, {input});
      ASSERT_EQ(got.ok(), fixed.ok()) << got.status() << fixed.status();
      if (!got.ok()) continue;
      ASSERT_TRUE(AreNear(got->front(), Interpret(*fixed, {input})->front()));
      ++served;
    }
  }
  EXPECT_GT(served, 1);
}

int Times(Writer& w, int size, int factor) {
  return w.Compute(Builtin::MUL, {size, w.Number(factor)});
}
int Half(Writer& w, int size) { return w.Compute(Builtin::FLOOR_DIV, {size, w.Number(2)}); }

int Weights(Writer& w, const Ints& shape) {
  const Tensor values = MixedTensor({.shape = Shape(shape.begin(), shape.end())}, 1);
  return w.Add({.shape = shape, .data = std::string(AsText(values.bytes().span()))});
}

TEST(TfliteSizesTest, ReshapesByItsShapeAndInfersTheRest) {
  ExpectLikeFixed([](Writer& w, int x) {
    w.Apply(Builtin::RESHAPE, {x, w.Pack({w.SizeOf(x, 2), w.Number(-1), w.Number(2)})});
  });
  ExpectLikeFixed([](Writer& w, int x) { w.Apply(Builtin::RESHAPE, {x, w.List({-1, 12})}); }, 0);
}

TEST(TfliteSizesTest, MultipliesSizesBySegments) {
  ExpectLikeFixed([](Writer& w, int x) {
    const Ints inputs = {w.Compute(Builtin::SHAPE, {x}), w.List({-1, 1, 0, 1}), w.Number(3)};
    w.Apply(Builtin::RESHAPE, {x, w.Compute(Builtin::UNSORTED_SEGMENT_PROD, inputs)});
  });
}

TEST(TfliteSizesTest, FillsCountsAndTiles) {
  ExpectLikeFixed(
      [](Writer& w, int x) {
        const int filled = w.Apply(Builtin::FILL, {w.Compute(Builtin::SHAPE, {x}),
                                                   w.Apply(Builtin::CAST, {w.SizeOf(x, 1)})});
        const int ramp = w.Compute(Builtin::RANGE, {w.SizeOf(x, 2), w.Number(0), w.Number(-1)});
        const int column =
            w.Apply(Builtin::EXPAND_DIMS, {w.Apply(Builtin::CAST, {ramp}), w.Number(1)});
        const int sum = w.Apply(Builtin::ADD, {w.Apply(Builtin::MUL, {x, filled}), column});
        w.Apply(Builtin::TILE,
                {sum, w.Pack({w.SizeOf(x, 1), w.Number(1), w.Number(2), w.Number(1)})});
      },
      0);
}

TEST(TfliteSizesTest, SlicesAndPadsBySizes) {
  for (const int step : {1, 2, -1, -3}) {
    ExpectLikeFixed(
        [step](Writer& w, int x) {
          // This is negative, and so counts from the end, in some runs only.
          const int difference = w.Compute(Builtin::SUB, {w.SizeOf(x, 2), w.Number(4)});
          w.Apply(Builtin::STRIDED_SLICE,
                  {x, w.Pack({w.Number(0), difference, w.Number(-3)}),
                   w.Pack({w.Number(1), w.Number(3), Half(w, w.SizeOf(x, 1))}),
                   w.List({1, step, step})});
        },
        0);
  }
  ExpectLikeFixed([](Writer& w, int x) {
    const int zero = w.Number(0);
    const int rest = w.Number(-1);
    w.Apply(Builtin::SLICE, {x, w.Pack({zero, Half(w, w.SizeOf(x, 1)), zero, zero}),
                             w.Pack({rest, rest, w.SizeOf(x, 1), rest})});
  });
  for (const Builtin code : {Builtin::PAD, Builtin::MIRROR_PAD}) {
    ExpectLikeFixed(
        [code](Writer& w, int x) {
          const int none = w.List({0, 0});
          const int odd = w.Compute(Builtin::FLOOR_MOD, {w.SizeOf(x, 1), w.Number(2)});
          w.Apply(code, {x, w.Pack({none, w.Pack({odd, Half(w, w.SizeOf(x, 1))}), none, none})});
        },
        2);
  }
}

TEST(TfliteSizesTest, TakesMeansAndBroadcasts) {
  ExpectLikeFixed([](Writer& w, int x) {
    w.Apply(Builtin::BROADCAST_TO,
            {w.Apply(Builtin::MEAN, {x, w.List({1, 2})}), w.Compute(Builtin::SHAPE, {x})});
  });
}

TEST(TfliteSizesTest, ResizesToSizesThatVary) {
  for (const bool align : {false, true}) {
    for (const bool half : {false, true}) {
      const auto size = [](Writer& w, int x) {
        return w.Pack({Times(w, w.SizeOf(x, 1), 2), w.SizeOf(x, 1)});
      };
      ExpectLikeFixed([&](Writer& w, int x) {
        const Ints inputs = {x, size(w, x)};
        w.Apply(Builtin::RESIZE_NEAREST_NEIGHBOR, inputs,
                schema::CreateResizeNearestNeighborOptions(w.out(), align, half));
      });
      ExpectLikeFixed([&](Writer& w, int x) {
        const Ints inputs = {x, size(w, x)};
        schema::ResizeBilinearOptionsBuilder options(w.out());
        options.add_align_corners(align);
        options.add_half_pixel_centers(half);
        w.Apply(Builtin::RESIZE_BILINEAR, inputs, options.Finish());
      });
    }
  }
}

TEST(TfliteSizesTest, ConvolvesDownAndBackUpToTheInputsShape) {
  for (const schema::Padding padding : {schema::Padding::SAME, schema::Padding::VALID}) {
    ExpectLikeFixed([padding](Writer& w, int x) {
      const int weights = Weights(w, {2, 3, 4, 2});
      const int bias = Weights(w, {2});
      const int small = w.Apply(Builtin::CONV_2D, {x, weights},
                                schema::CreateConv2DOptions(w.out(), padding, 3, 2));
      const int shape = w.Compute(Builtin::SHAPE, {x});
      w.Apply(Builtin::TRANSPOSE_CONV, {shape, weights, small, bias},
              schema::CreateTransposeConvOptions(w.out(), padding, 3, 2));
    });
  }
}

TEST(TfliteSizesTest, RefusesWhereASizeMustBeFixed) {
  const ModelFile transform = ModelOf([](Writer& w, int x) {
    w.Apply(Builtin::RFFT2D, {x, w.Pack({w.Number(1), w.SizeOf(x, 1)})}, {},
            {.type = ElementType::COMPLEX64});
  });
  EXPECT_TRUE(FailsWith(ImportVarying(transform), "Give \"t0.axis1\" one value"));
  const auto squeeze = [](Writer& w, int x) { w.Apply(Builtin::SQUEEZE, {x}); };
  EXPECT_TRUE(FailsWith(ImportVarying(ModelOf(squeeze)), "whose rank then varies"));
  ExpectLikeFixed(squeeze, 2);
}

// Adds t0 to t1 and t2 joined, or to t1 alone.
absl::StatusOr<Graph> ImportSum(const std::vector<SizeRange>& ranges) {
  Writer w;
  ImportOptions options;
  Ints inputs;
  for (const SizeRange& range : ranges) {
    inputs.push_back(w.Add({.shape = {1}, .open_shape = {-1}}));
    options.input_ranges["t" + std::to_string(inputs.back())] = {range};
  }
  w.Apply(Builtin::ADD, {0, w.Apply(Builtin::CONCATENATION, {inputs.begin() + 1, inputs.end()})});
  return Import(FileOf(w.Finish(inputs)), options);
}

std::string InputText(const Graph& graph, int input) {
  return ShapeText(graph[graph.inputs[input].value].type.shape);
}

TEST(EqualSizesTest, EqualSymbolsBecomeOneWithTheRangeThatTheyShare) {
  const Graph graph = *ImportSum({{2, 8}, {4, 16}});
  ASSERT_EQ(graph.symbols.size(), 1);
  EXPECT_EQ(graph.symbols[0].min, 4);
  EXPECT_EQ(graph.symbols[0].max, 8);
  EXPECT_EQ(InputText(graph, 1), "{t0.axis0}");
  EXPECT_TRUE(graph.conditions.all().empty());
  EXPECT_EQ(InputText(*ImportSum({{2, 4}, {4, 16}}), 1), "4");
  EXPECT_EQ(InputText(*ImportSum({{2, 8}, {3, 3}}), 0), "3");
  EXPECT_TRUE(FailsWith(ImportSum({{2, 3}, {4, 16}}), "do not broadcast"));
}

TEST(EqualSizesTest, ASumKeepsTheRangeOfTheSymbolThatItReplaces) {
  const Graph graph = *ImportSum({{3, 5}, {0, 4}, {2, 3}});
  EXPECT_EQ(InputText(graph, 0), "{t1.axis0 + t2.axis0}");
  for (int64_t total = 0; total < 8; ++total) {
    for (int64_t past = 0; past < 6; ++past) {
      for (const int64_t added : {2, 3}) {
        const std::vector inputs = {MixedTensor({.shape = {total}}), MixedTensor({.shape = {past}}),
                                    MixedTensor({.shape = {added}})};
        EXPECT_EQ(Interpret(graph, inputs).ok(), total == past + added && total >= 3 && total <= 5);
      }
    }
  }
}

}  // namespace
}  // namespace ingot::tflite
