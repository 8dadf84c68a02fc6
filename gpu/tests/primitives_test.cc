// Each primitive with all its attributes, compiled as a user's model would be.

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/ops.h"
#include "gpu/tests/harness.h"
#include "gtest/gtest.h"

namespace ingot {
namespace {

using op::Combine;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

class Primitives : public DeviceTest {
 protected:
  // Several results in one tensor need one program instead of several.
  void CheckTogether(const std::string& name, const std::vector<ValueId>& values) {
    std::vector<ValueId> rows;
    for (const ValueId value : values)
      rows.push_back(g.Reshape(value, {ElementCount(g.shape(value))}));
    g.Check(name, g.Add(op::Concat{0}, rows));
  }

  TestGraph g;
};

TEST_P(Primitives, FloatOperations) {
  const ValueId any = g.Floats({37}, -3, 3);
  const ValueId other = g.Floats({37}, -3, 3);
  const ValueId small = g.Floats({37}, -0.9f, 0.9f);
  const ValueId large = g.Floats({37}, 1.1f, 9);
  for (int i = static_cast<int>(MapOp::kNegate); i <= static_cast<int>(MapOp::kAtan2); ++i) {
    const auto op = static_cast<MapOp>(i);
    ValueId x = any;
    if (op == MapOp::kAsin || op == MapOp::kAcos || op == MapOp::kAtanh || op == MapOp::kTan)
      x = small;
    if (op == MapOp::kSqrt || op == MapOp::kRsqrt || op == MapOp::kLog || op == MapOp::kAcosh ||
        op == MapOp::kLog1p || op == MapOp::kPower) {
      x = large;
    }
    g.Check(absl::StrCat("operation ", i),
            ArityOf(op) == 1 ? g.Map(op, {x}) : g.Map(op, {x, other}));
  }
  ExpectRight(g);
}

TEST_P(Primitives, FloatEdgeCases) {
  const ValueId extremes =
      g.Given(Tensor::OfFloats({6}, {-200, 200, -kInfinity, kInfinity, 0, 1e-5f}));
  CheckTogether("saturating", {g.Map(MapOp::kTanh, {extremes}), g.Map(MapOp::kSigmoid, {extremes}),
                               g.Map(MapOp::kErf, {extremes})});
  g.Check("NaN", g.Map(MapOp::kIsNan, {g.Given(Tensor::OfFloats({3}, {NAN, kInfinity, 1}))}));
  g.Check("halves",
          g.Map(MapOp::kRound, {g.Given(Tensor::OfFloats({4}, {0.5f, 1.5f, 2.5f, -2.5f}))}));
  const ValueId whole = g.Cast(g.Integers({200}, -30, 30), ScalarType::kFloat32);
  const ValueId divisor = g.Cast(g.Integers({200}, 1, 50), ScalarType::kFloat32);
  const ValueId multiple = g.Map(MapOp::kMultiply, {whole, divisor});
  g.Check("exact quotients", g.Map(MapOp::kFloor, {g.Map(MapOp::kDivide, {multiple, divisor})}));
  g.Check("negative bases", g.Map(MapOp::kPower, {g.Given(Tensor::OfFloats({4}, {-2, -2, 0, 0})),
                                                  g.Given(Tensor::OfFloats({4}, {3, 2, 0, 2}))}));
  const ValueId column = g.Given(Tensor::OfFloats({6, 1}, {-0.f, 0, -1, 1, -kInfinity, kInfinity}));
  const ValueId row =
      g.Given(Tensor::OfFloats({7}, {-0.f, 0, -3, -2, 0.5f, -kInfinity, kInfinity}));
  g.Check("angles of signed zeros and infinities", g.Map(MapOp::kAtan2, {column, row}));
  g.Check("their powers", g.Map(MapOp::kPower, {column, row}));
  ExpectRight(g);
}

TEST_P(Primitives, QuotientsAreRoundedExactly) {
  const ValueId scales = g.Floats({500}, 0.01f, 0.1f);
  const ValueId ties = g.Map(MapOp::kMultiply, {scales, g.Scalar(ScalarType::kFloat32, 25.5)});
  g.Check("ties", ties);
  g.Check("quantized", g.Map(MapOp::kRound, {g.Map(MapOp::kDivide, {ties, scales})}));
  ExpectRight(g);
}

TEST_P(Primitives, IntegerOperations) {
  const ValueId a = g.Integers({41}, -100, 100);
  const ValueId b = g.Integers({41}, -4, 5);
  const ValueId shift = g.Integers({41}, 0, 20);
  std::vector<ValueId> results;
  for (const MapOp op : {MapOp::kNegate, MapOp::kAbs, MapOp::kSign})
    results.push_back(g.Map(op, {b}));
  for (const MapOp op : {MapOp::kSubtract, MapOp::kDivide, MapOp::kRemainder, MapOp::kPower,
                         MapOp::kMin, MapOp::kAnd, MapOp::kOr, MapOp::kXor}) {
    results.push_back(g.Map(op, {a, b}));
  }
  results.push_back(g.Map(MapOp::kShiftLeft, {a, shift}));
  results.push_back(g.Map(MapOp::kShiftRight, {a, shift}));
  results.push_back(g.Map(MapOp::kSelect, {g.Map(MapOp::kLess, {a, b}), a, shift}));
  CheckTogether("int32", results);
  const ValueId bytes = g.Integers({41}, -128, 128, ScalarType::kInt8);
  g.Check("int8 wraps", g.Map(MapOp::kMultiply, {bytes, bytes}));
  g.Check("casts",
          g.Cast(g.Cast(g.Cast(a, ScalarType::kUint8), ScalarType::kFloat16), ScalarType::kInt64));
  g.Check("to bool", g.Cast(b, ScalarType::kBool));
  ExpectRight(g);
}

TEST_P(Primitives, NarrowResultsStayInTheirRange) {
  const ValueId bytes = g.Integers({3, 9}, 100, 256, ScalarType::kUint8);
  const ValueId flags = g.Integers({3, 9}, 0, 2, ScalarType::kBool);
  const ValueId floats = g.Given(Tensor::OfFloats({6}, {-kInfinity, -3e9, -1.5, 300, 7e4, 3e9}));
  std::vector<ValueId> results = {
      g.Map(MapOp::kAdd, {flags, flags}), g.Add(op::Reduce{Combine::kSum, {1}}, {flags}),
      g.Add(op::Scan{Combine::kProduct, 1}, {bytes}),
      g.Add(op::Scatter{1, false}, {bytes, g.Integers({3, 9}, 0, 9), bytes})};
  for (const ScalarType type : {ScalarType::kUint8, ScalarType::kInt16, ScalarType::kInt32}) {
    results.push_back(g.Cast(floats, type));
  }
  for (ValueId& result : results) result = g.Cast(result, ScalarType::kInt32);
  CheckTogether("widened", results);
  ExpectRight(g);
}

TEST_P(Primitives, BroadcastOnEitherSideAtAnyRank) {
  g.Check("constant first", g.Map(MapOp::kSubtract, {g.Weights({5}), g.Floats({3, 7, 5})}));
  g.Check("both",
          g.Map(MapOp::kSubtract, {g.Floats({2, 1, 3, 1, 2, 1}), g.Floats({1, 3, 1, 2, 1, 5})}));
  g.Check("rank 0", g.Map(MapOp::kSubtract, {g.Scalar(ScalarType::kFloat32, 0.3), g.Floats({})}));
  ExpectRight(g);
}

TEST_P(Primitives, Views) {
  const ValueId x = g.Packed({3, 5, 6});
  for (const op::Border border : {op::Border::kFill, op::Border::kEdge, op::Border::kReflect,
                                  op::Border::kSymmetric, op::Border::kWrap}) {
    g.Check(absl::StrCat("border ", static_cast<int>(border)),
            g.Pad(x, {0, 7, 2}, {1, -1, 9}, border, 4));
  }
  g.Check("reversed", g.Slice(x, 2, 5, 3, -2));
  g.Check("realigned", g.Pad(g.Slice(x, 2, 2, 4), {0, 0, 2}, {0, 0, 2}));
  g.Check("shuffled", g.Reshape(g.Transpose(g.Reshape(x, {9, 2, 5}), {2, 0, 1}), {15, 6}));
  ExpectRight(g);
}

TEST_P(Primitives, ConcatenationsAlignedAndNot) {
  const auto branch = [&](int channels) {
    return g.Map(MapOp::kExp, {g.Floats({3, 2, channels})});
  };
  const ValueId aligned = g.Add(op::Concat{2}, {branch(4), branch(8), branch(3)});
  const ValueId ragged = g.Add(op::Concat{2}, {branch(3), branch(1), g.Floats({3, 2, 11})});
  g.Check("nested", g.Add(op::Concat{0}, {aligned, ragged, aligned}));
  g.Check("read", g.Add(op::Softmax{2}, {aligned}));
  ExpectRight(g);
}

TEST_P(Primitives, OutputsThatNothingComputes) {
  const ValueId x = g.Floats({3});
  const ValueId y = g.Map(MapOp::kExp, {x});
  g.Check("input", x);
  g.Check("constant", g.Weights({5}));
  g.Check("once", y);
  g.Check("twice", y);
  g.Check("empty", g.Slice(x, 0, 0, 0));
  ExpectRight(g);
}

TEST_P(Primitives, GatherAndScatter) {
  const ValueId table = g.Packed({7, 6});
  g.Check("rows", g.Add(op::Gather{0}, {table, g.Integers({9, 1}, -9, 9, ScalarType::kInt64)}));
  g.Check("elements", g.Add(op::Gather{1}, {table, g.Integers({7, 5}, -6, 6)}));
  const ValueId updates = g.Floats({9, 6});
  g.Check("replace", g.Add(op::Scatter{0}, {table, g.Integers({9, 1}, -9, 9), updates}));
  g.Check("add",
          g.Add(op::Scatter{0, false, Combine::kSum}, {table, g.Integers({9, 6}, 0, 7), updates}));
  ExpectRight(g);
}

TEST_P(Primitives, Rows) {
  const ValueId x = g.Packed({2, 3, 5, 3}, 0.5f, 1.5f);
  g.Check("product", g.Add(op::Reduce{Combine::kProduct, {1, 3}}, {x}));
  g.Check("all axes", g.Add(op::Reduce{Combine::kMin, {0, 1, 2, 3}}, {x}));
  g.Check("integers", g.Add(op::Reduce{Combine::kMax, {1}}, {g.Integers({3, 5}, -9, -1)}));
  g.Check("running product", g.Add(op::Scan{Combine::kProduct, 3}, {x}));
  g.Check("least", g.Add(op::TopK{2, 2, false}, {x}));
  g.Check("log softmax", g.Add(op::Softmax{1, true}, {x}));
  g.Check("instance norm", g.Add(op::Norm{{1, 2}, 1e-3f}, {x}));
  g.Check("RMS norm", g.Add(op::Norm{{2, 3}, 1e-3f, false}, {x}));
  ExpectRight(g);
}

TEST_P(Primitives, SoftmaxOfExtremeValuesIgnoresUnusedLanes) {
  for (const int channels : {1, 3, 5}) {
    g.Check("very negative", g.Add(op::Softmax{1}, {g.Packed({2, channels}, -9000, -8990)}));
    g.Check("very large", g.Add(op::Softmax{1}, {g.Packed({2, channels}, 8990, 9000)}));
  }
  ExpectRight(g);
}

TEST_P(Primitives, LongReductions) {
  const ValueId ones = g.Cast(g.Integers({1, 300001}, 0, 2), ScalarType::kFloat32);
  g.Check("sum", g.Add(op::Reduce{Combine::kSum, {1}}, {ones}));
  g.Check("product", g.Add(op::MatMul{}, {ones, g.Reshape(ones, {300001, 1})}));
  ExpectRight(g);
}

TEST_P(Primitives, Convolutions) {
  const op::Window strided = {3, 2, 1, 1, 0};
  const op::Window dilated = {2, 1, 3, 2, 2};
  g.Check("channels first",
          g.Add(op::Conv{1, {strided, dilated}},
                {g.Floats({4, 3, 7, 5}), g.Weights({5, 3, 3, 2}), g.Weights({5})}));
  g.Check("groups", g.Add(op::Conv{2, {strided}, 3}, {g.Packed({2, 9, 15}), g.Weights({6, 3, 5})}));
  g.Check("3-D", g.Add(op::Conv{4, {strided, {}, dilated}},
                       {g.Floats({1, 5, 2, 3, 1}), g.Weights({3, 3, 1, 2, 1})}));
  g.Check("computed weights",
          g.Add(op::Conv{3, {strided, strided}}, {g.Floats({1, 5, 5, 5}), g.Floats({3, 3, 3, 5})}));
  g.Check("multiplier", g.Add(op::Conv{1, {dilated, strided}, 3},
                              {g.Floats({2, 3, 5, 7}), g.Weights({6, 1, 2, 3})}));
  g.Check("1-D depthwise",
          g.Add(op::Conv{2, {{7, 1, 1, 3, 3}}, 5}, {g.Floats({3, 9, 5}), g.Floats({5, 7, 1})}));
  g.Check("integers", g.Add(op::MatMul{}, {g.Integers({2, 1, 3, 5}, -999, 999),
                                           g.Integers({1, 3, 5, 2}, -9999, 9999)}));
  ExpectRight(g);
}

TEST_P(Primitives, DegenerateWindows) {
  g.Check("no windows", g.Add(op::Conv{1, {}, 3}, {g.Floats({2, 3}), g.Weights({6, 1})}));
  const ValueId x = g.Floats({1, 3, 2});
  const ValueId pair = g.Add(op::Conv{2, {{3}}, 2}, {x, g.Weights({2, 3, 1})});
  g.Check("scalar result", g.Reshape(g.Slice(pair, 2, 1, 1), {}));
  g.Check("only padding", g.Add(op::Pool{op::Pool::Kind::kAverage, {{}, {2, 1, 1, 2}, {}}}, {x}));
  ExpectRight(g);
}

TEST_P(Primitives, EachRowOfAFixedBatchEqualsThatInputAlone) {
  const ValueId weights = g.Weights({6, 3, 3, 5});
  const auto network = [&](ValueId images) {
    const Size batch = g.shape(images)[0];
    const ValueId features =
        g.Add(op::Conv{3, {{3, 2, 1, 1, 1}, {3, 2, 1, 0, 1}}}, {images, weights});
    return g.Add(op::Concat{1},
                 {g.Reshape(features, {batch, 24, 3}), g.Reshape(images, {batch, 70, 3})});
  };
  const ValueId images = g.Floats({4, 7, 6, 5});
  std::vector<ValueId> alone;
  for (int row = 0; row < 4; ++row) alone.push_back(network(g.Slice(images, 0, row, 1)));
  g.Check("together", network(images));
  g.Check("alone", g.Add(op::Concat{0}, alone));
  const std::vector<Tensor> expected = Interpret(g.Finished(), g.inputs()).value();
  EXPECT_EQ(expected[0].ToDoubles(), expected[1].ToDoubles());
  ExpectRight(g, {.storage = compiler::StorageChoice::kTexture});
}

TEST_P(Primitives, TransposedConvolutions) {
  g.Check("doubling", g.Add(op::ConvTranspose{3, {{2, 2}, {2, 2}}},
                            {g.Packed({2, 3, 5, 5}), g.Weights({4, 2, 2, 5}), g.Weights({4})}));
  g.Check("cropped and extended",
          g.Add(op::ConvTranspose{1, {{4, 3, 1, 4, -2}, {3, 2, 2, -1, 1}}, 2},
                {g.Floats({1, 6, 4, 3}), g.Weights({2, 3, 4, 3}), g.Weights({2})}));
  g.Check("gaps", g.Add(op::ConvTranspose{2, {{2, 3, 1, 1, 0}}, 3},
                        {g.Floats({3, 4, 3}), g.Weights({3, 2, 1})}));
  ExpectRight(g);
}

TEST_P(Primitives, PoolingAndResampling) {
  const ValueId x = g.Packed({3, 7, 5, 5}, -9, -1);
  const std::vector<op::Window> windows = {{}, {3, 2, 1, 1, 2}, {2, 1, 2, 1, 1}, {}};
  g.Check("max", g.Add(op::Pool{op::Pool::Kind::kMax, windows}, {x}));
  g.Check("average", g.Add(op::Pool{op::Pool::Kind::kAverage, windows}, {x}));
  g.Check("global", g.Add(op::Pool{op::Pool::Kind::kAverage, {{}, {7}, {5}, {}}}, {x}));
  const auto along = [](int axis) {
    return op::Resample::Axis{axis, 2, {0, 1, 4, 2, 3, 3}, {0.25f, 0.75f, -1, 2, 0.5f, 0.5f}};
  };
  g.Check("two axes", g.Add(op::Resample{{along(1), along(2)}}, {x}));
  g.Check("three axes", g.Add(op::Resample{{along(1), along(2), along(3)}}, {x}));
  ExpectRight(g);
}

// For tests that look at the launches.
const compiler::Options kUnchained = {.chain = false};

TEST_P(Primitives, FewLongRowsAreReducedInTwoStages) {
  const ValueId groups = g.Reshape(g.Packed({1, 6, 101, 110}, 5, 7), {1, 2, 33330});
  g.Check("group norm", g.Add(op::Norm{.axes = {2}, .epsilon = 1e-5f}, {groups}));
  g.Check("softmax", g.Add(op::Softmax{.axis = 1}, {g.Floats({2, 40001}, -9, -3)}));
  g.Check("least", g.Add(op::Reduce{Combine::kMin, {0}}, {g.Integers({33001, 3}, 5, 99999)}));
  const GpuInfo gpu = AsIfGpu(device().info());
  EXPECT_GE(ExpectRight(g, kUnchained, &gpu).dispatches.size(), 10);
}

TEST_P(Primitives, ALongRowWhoseLengthVaries) {
  const ValueId x = g.Floats({1, g.Varying("length", {50000, 1, 777})});
  g.Check("rms norm", g.Add(op::Norm{.axes = {1}, .epsilon = 1e-5f, .centered = false}, {x}));
  const GpuInfo gpu = AsIfGpu(device().info());
  EXPECT_GE(ExpectRight(g, kUnchained, &gpu).dispatches.size(), 3);
}

bool Launches(const plan::Variant& variant, const std::string& kernel) {
  return std::ranges::count(variant.dispatches, kernel, &plan::Dispatch::kernel) > 0;
}

// With so little local memory, short rows take every stage of a sort.
GpuInfo SmallGpu(const GpuInfo& info) {
  GpuInfo gpu = AsIfGpu(info);
  gpu.limits.local_memory_bytes = 1024;
  return gpu;
}

TEST_P(Primitives, FewLongRowsAreScannedInParts) {
  const Size length = g.Varying("length", {20001, 1, 1024});
  g.Check("sum", g.Add(op::Scan{Combine::kSum, 1}, {g.Floats({2, length}, 0, 1)}));
  g.Check("greatest", g.Add(op::Scan{Combine::kMax, 0}, {g.Integers({17001, 3}, -99999, -5)}));
  const GpuInfo gpu = AsIfGpu(device().info());
  EXPECT_GE(ExpectRight(g, kUnchained, &gpu).dispatches.size(), 6);
}

// Elements tie with each other, and with the padding of the last part.
TEST_P(Primitives, LongRowsAreSortedInStages) {
  const Size length = g.Varying("length", {1692, 0, 120});
  const ValueId ties = g.Cast(g.Integers({2, length}, -40, 40), ScalarType::kFloat32);
  const ValueId x = g.Pad(ties, {0, 4}, {0, 5}, op::Border::kFill, -INFINITY);
  g.Check("all", g.Add(op::TopK{1, length + 9}, {x}));
  g.Check("few of a column", g.Add(op::TopK{0, 9, false}, {g.Integers({4201, 3}, -300, 300)}));
  const GpuInfo gpu = SmallGpu(device().info());
  const plan::Variant variant = ExpectRight(g, kUnchained, &gpu);
  EXPECT_TRUE(Launches(variant, "top_k_by_sorting"));
  EXPECT_TRUE(Launches(variant, "top_k_by_merging"));
}

// Places are hit several times, from both ends, and missed.
TEST_P(Primitives, ManyUpdatesAreSortedByTheirPlaces) {
  const Size count = g.Varying("count", {301, 0, 7});
  g.Check("rows",
          g.Add(op::Scatter{0, false, Combine::kSum},
                {g.Floats({41, 19}), g.Integers({count, 1}, -90, 50), g.Floats({count, 19})}));
  g.Check("elements", g.Add(op::Scatter{1}, {g.Floats({2, 999}), g.Integers({2, 4099}, -2100, 1100),
                                             g.Floats({2, 4099})}));
  const GpuInfo gpu = AsIfGpu(device().info());
  const plan::Variant variant = ExpectRight(g, kUnchained, &gpu);
  EXPECT_TRUE(Launches(variant, "scatter_sorted"));
  EXPECT_FALSE(Launches(variant, "scatter_spans"));
}

TEST_P(Primitives, AModelSortsItsOwnIndices) {
  const ValueId indices = g.Integers({37}, -12, 12);
  const ValueId sorted = g.Add(op::Gather{0}, {indices, g.Add(op::TopK{0, 37, false}, {indices})});
  g.Check("replace", g.Add(op::Scatter{0}, {g.Floats({9}), sorted, g.Floats({37})}));
  EXPECT_TRUE(Launches(ExpectRight(g, kUnchained), "scatter_sorted"));
}

TEST_P(Primitives, ConstantIndicesMakeAScatterAGather) {
  const ValueId data = g.Floats({2, 7, 5});
  const ValueId updates = g.Floats({2, 4, 5});
  const ValueId repeated = g.Constant(Tensor::OfInts({2, 4, 1}, {6, 0, -1, 7, -8, 3, 3, -7}));
  const ValueId distinct = g.Constant(Tensor::OfInts({1, 4, 1}, {5, -7, 9, 2}));
  g.Check("replace", g.Add(op::Scatter{1}, {data, repeated, updates}));
  g.Check("product", g.Add(op::Scatter{1, false, Combine::kProduct}, {data, distinct, updates}));
  EXPECT_FALSE(Launches(ExpectRight(g, kUnchained), "scatter"));
  g.Check("sum", g.Add(op::Scatter{1, false}, {data, repeated, updates}));
  EXPECT_TRUE(Launches(ExpectRight(g, kUnchained), "scatter"));
}

TEST_P(Primitives, LargeWindowsTakeOneAxisAtATime) {
  const ValueId x = g.Floats({2, 23, 19, 3});
  const std::vector<op::Window> windows = {{}, {13, 1, 1, 6, 4}, {9, 1, 2, 5, 8}, {}};
  g.Check("max", g.Add(op::Pool{op::Pool::Kind::kMax, windows}, {x}));
  g.Check("average", g.Add(op::Pool{op::Pool::Kind::kAverage, windows}, {x}));
  const auto along = [](int axis) {
    return op::Resample::Axis{axis, 7, {0, 1, 4, 2, 9, 3, 18}, {1, 0.75f, -1, 2, 0.5f, 0.5f, 3}};
  };
  g.Check("resample", g.Add(op::Resample{{along(1), along(2)}}, {x}));
  EXPECT_GE(ExpectRight(g, kUnchained).dispatches.size(), 6);
}

TEST_P(Primitives, ResamplingPlanes) {
  const op::Resample::Axis rows = {2, 1, {0, 0, 2, 1, 2}, {1, 2, 3, 4, 5}};
  const op::Resample::Axis columns = {3, 2, {0, 1, 0, 1, 4, 2}, {0.25f, 0.75f, -1, 2, 0.5f, 0.5f}};
  g.Check("planes", g.Add(op::Resample{{rows, columns}}, {g.Floats({2, 7, 3, 5})}));
  ExpectRight(g);
}

// The values lie far from 0, so a variance by the difference of two sums would be wrong.
TEST_P(Primitives, LongRowsOfEqualPiecesAreNormalizedByTheirMoments) {
  const Size batch = g.Varying("batch", {2, 1});
  g.Check("pixels", g.Add(op::Norm{.axes = {2, 3}, .epsilon = 1e-5f},
                          {g.Packed({batch, 3, 190, 181}, 50, 52)}));
  g.Check("one axis",
          g.Add(op::Norm{.axes = {1}, .epsilon = 1e-5f}, {g.Floats({2, 65536}, 50, 52)}));
  const GpuInfo gpu = AsIfGpu(device().info());
  const plan::Variant variant = ExpectRight(g, kUnchained, &gpu);
  EXPECT_EQ(std::ranges::count_if(
                variant.dispatches,
                [](const auto& launch) { return launch.kernel.starts_with("moments"); }),
            4);
}

INSTANTIATE_TEST_SUITE_P(On, Primitives, testing::ValuesIn(TestDevices()), DeviceTestName);

}  // namespace
}  // namespace ingot
