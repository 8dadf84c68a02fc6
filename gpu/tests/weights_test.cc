// Weights in eight and four bits: what folding keeps of them, and what kernels make of them.

#include <cmath>
#include <cstdint>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "gpu/common/compiler/compile.h"
#include "gpu/common/fusion/task_graph.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/passes/passes.h"
#include "gpu/tests/dice.h"
#include "gpu/tests/harness.h"
#include "gtest/gtest.h"

namespace ingot {
namespace {

using compiler::Weights;

// `count` different numbers from `first` on, in no order.
ValueId Numbers(Builder& builder, const TensorType& type, double first, int count,
                double step = 1) {
  std::vector<double> values(ElementCount(type.shape));
  uint32_t state = builder.size();
  for (double& value : values) {
    state = state * 1664525 + 1013904223;
    value = first + step * static_cast<int>((state >> 8) % count);
  }
  return builder.Constant(Tensor::OfDoubles(type, values));
}

// As importers write it. The zeros and scales have the shape `table`, which broadcasts.
ValueId Dequantized(Builder& builder, const Shape& shape, const Shape& table, int bits,
                    double zero_step = 1) {
  const int levels = 1 << bits;
  const ValueId codes = Numbers(builder, {ScalarType::kInt8, shape}, -levels / 2.0, levels);
  const ValueId zeros = Numbers(builder, {ScalarType::kFloat32, table}, -2, 5, zero_step);
  const ValueId scales = Numbers(builder, {ScalarType::kFloat32, table}, 1.0 / levels, 99, 1e-4);
  const ValueId steps =
      builder.Map(MapOp::kSubtract, {builder.Cast(codes, ScalarType::kFloat32), zeros});
  return builder.Map(MapOp::kMultiply, {steps, scales});
}

// [depth, columns], in blocks along the depth.
ValueId InBlocks(Builder& builder, int64_t depth, int64_t columns, int64_t block, int bits,
                 double zero_step = 1) {
  const int64_t blocks = (depth + block - 1) / block;
  const ValueId split =
      Dequantized(builder, {columns, blocks, block}, {columns, blocks, 1}, bits, zero_step);
  const ValueId rows = builder.Reshape(split, {columns, blocks * block});
  return builder.Transpose(builder.Slice(rows, 1, 0, depth), {1, 0});
}

// Folds a graph without inputs, and gives the node that is left.
Node ExpectFoldsExactly(Builder builder, ValueId value) {
  builder.Output("result", value);
  const Graph graph = *std::move(builder).Finish();
  const Graph folded = *FoldConstants(graph);
  EXPECT_EQ((*Interpret(folded, {}))[0].ToDoubles(), (*Interpret(graph, {}))[0].ToDoubles());
  return folded[folded.outputs[0].value];
}

TEST(FoldQuantized, KeepsTheModelsBlocksAndBits) {
  for (const int bits : {4, 8}) {
    Builder builder;
    const ValueId weights = InBlocks(builder, 70, 9, 32, bits);
    const Node node = ExpectFoldsExactly(builder, weights);
    ASSERT_TRUE(node.Is<op::Quantized>());
    EXPECT_EQ(node.As<op::Quantized>()->bits, bits);
    EXPECT_EQ(node.As<op::Quantized>()->block, (Shape{32, 1}));
  }
}

TEST(FoldQuantized, ExpandsWhatPaddingHasNoCodeFor) {
  Builder builder;
  const ValueId padded = builder.Pad(InBlocks(builder, 64, 9, 32, 4, 0.25), {0, 1}, {0, 0});
  EXPECT_TRUE(ExpectFoldsExactly(builder, padded).Is<op::Constant>());
}

ValueId RandomMove(Builder& builder, ValueId value, Dice& dice) {
  Shape shape = builder.shape(value);
  const int rank = static_cast<int>(shape.size());
  const int axis = dice.Below(rank);
  const int64_t size = shape[axis];
  Shape before(rank), after(rank);
  switch (dice.Below(7)) {
    case 0: {
      std::vector<int> order(rank);
      for (int i = 0; i < rank; ++i) order[i] = (i + axis) % rank;
      return builder.Transpose(value, order);
    }
    case 1: {
      const int64_t start = dice.Below(static_cast<int>(size + 1) / 2);
      return builder.Slice(value, axis, start, (size - start + 1) / 2, 1 + dice.Below(2));
    }
    case 2:
      before[axis] = dice.Below(5);
      after[axis] = dice.Below(5);
      return builder.Pad(value, before, after,
                         static_cast<op::Border>(dice.Below(2) * dice.Below(5)));
    case 3:
      return builder.Add(op::Concat{axis}, {value, builder.Slice(value, axis, size - 1, size, -1)});
    case 4:
      if (axis > 0) {
        shape[axis - 1] *= size;
        shape.erase(shape.begin() + axis);
      }
      return builder.Reshape(value, shape);
    default: {
      const int64_t factor = std::gcd(size, 2 + dice.Below(7));
      shape[axis] /= factor;
      if (rank < 5 && dice.Below(2) == 0) shape.insert(shape.begin() + axis + 1, 1);
      shape[(axis + 1) % shape.size()] *= factor;
      return builder.Reshape(value, shape);
    }
  }
}

TEST(FoldQuantized, AnyMoveKeepsEveryValue) {
  int quantized = 0;
  for (int seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    Builder builder;
    const Shape table = {dice.Among<int64_t>({1, 6}), dice.Among<int64_t>({1, 4}), 1, 1};
    ValueId value = Dequantized(builder, {6, 4, 3, 24}, table, dice.Among<int>({4, 8}));
    for (int i = 0; i < 4; ++i) value = RandomMove(builder, value, dice);
    quantized += ExpectFoldsExactly(builder, value).Is<op::Quantized>();
  }
  EXPECT_GT(quantized, 300);
}

// Gives the weights of a product after compression.
Node Compressed(const Tensor& weights, int bits) {
  TestGraph g;
  g.Check("y", g.Add(op::MatMul{}, {g.Floats({1, weights.shape()[0]}), g.Constant(weights)}));
  const Graph graph = *CompressWeights(g.Finished(), bits);
  return graph[graph[graph.outputs[0].value].inputs[1]];
}

TEST(CompressWeights, TheErrorIsThatOfRoundingInEachColumn) {
  // Uniform weights rounded to n levels have a relative error of 1 / n.
  for (const auto& [bits, limit] : {std::pair(8, 1.05 / 253), std::pair(4, 1.0 / 16)}) {
    TestGraph g;
    const Tensor uniform = Evaluate(g.node(g.Weights({1000, 4})), {});
    std::vector<double> values = uniform.ToDoubles();
    for (int i = 0; i < values.size(); ++i) values[i] *= std::pow(1e-4, i % 4);
    const Node node = Compressed(Tensor::OfDoubles(uniform.type(), values), bits);
    ASSERT_EQ(node.As<op::Quantized>()->bits, bits);
    const std::vector<double> got = Evaluate(node, {}).ToDoubles();
    for (int column = 0; column < 4; ++column) {
      double error = 0, norm = 0;
      for (int i = column; i < values.size(); i += 4) {
        error += std::pow(got[i] - values[i], 2);
        norm += std::pow(values[i], 2);
      }
      EXPECT_LT(std::sqrt(error / norm), limit) << bits << " bits, column " << column;
    }
  }
}

TEST(CompressWeights, ZerosStayZerosAndInfinitiesStayFloats) {
  std::vector<float> values(2048);
  EXPECT_EQ(Evaluate(Compressed(Tensor::OfFloats({64, 32}, values), 4), {}).ToDoubles(),
            std::vector<double>(2048));
  values[77] = INFINITY;
  EXPECT_TRUE(Compressed(Tensor::OfFloats({64, 32}, values), 4).Is<op::Constant>());
}

TEST(CompressWeights, AModelsSmallestLayersKeepEightBits) {
  TestGraph g;
  const ValueId hidden = g.Add(op::MatMul{}, {g.Floats({1, 32}), g.Weights({32, 64})});
  g.Check("y", g.Add(op::MatMul{}, {hidden, g.Weights({64, 1000})}));
  const Graph graph = *CompressWeights(g.Finished(), 4);
  std::vector<int> bits;
  for (const Node& node : graph.nodes) {
    if (node.Is<op::Quantized>()) bits.push_back(node.As<op::Quantized>()->bits);
  }
  EXPECT_EQ(bits, (std::vector{8, 4}));
}

TEST(FoldConstants, HoldsNoCopyOfRearrangedWeights) {
  TestGraph g;
  const ValueId weights = g.Weights({300, 200});
  const ValueId moved = g.Reshape(g.Transpose(weights, {1, 0}), {100, 600});
  const Node node = ExpectFoldsExactly(g, moved);
  EXPECT_TRUE(node.As<op::Constant>()->tensor.is_deferred());
}

int64_t WeightBytes(const plan::Variant& variant) {
  int64_t bytes = 0;
  for (const plan::Memory& memory : variant.memories) bytes += memory.is_shared() * memory.size();
  return bytes;
}

class Quantized : public DeviceTest {
 protected:
  // Gives the kernels' names.
  std::string ExpectCandidatesRight(ValueId left, ValueId right,
                                    const compiler::Options& options = {}) {
    const auto product = [&](Builder& builder) { return builder.Add(op::MatMul{}, {left, right}); };
    return absl::StrJoin(ExpectEveryCandidateRight(g, product, options), " ");
  }

  // The same on a GPU. A software device, which builds slowly, runs just a GPU's best guess.
  std::string ExpectGpuCandidatesRight(ValueId left, ValueId right,
                                       const compiler::Options& options = {}) {
    if (!device().info().is_software) return ExpectCandidatesRight(left, right, options);
    g.Check("product", g.Add(op::MatMul{}, {left, right}));
    const GpuInfo gpu = AsIfGpu(device().info());
    std::string names;
    for (const plan::Dispatch& dispatch : ExpectRight(g, options, &gpu).dispatches) {
      names += dispatch.kernel;
    }
    return names;
  }

  TestGraph g;
  const compiler::Options half_precision = {.allow_precision_loss = true};
};

TEST_P(Quantized, VectorTimesInt4) {
  EXPECT_TRUE(absl::StrContains(
      ExpectCandidatesRight(g.Floats({1, 1031}), InBlocks(g, 1031, 37, 32, 4)), "matrix_vector"));
}

TEST_P(Quantized, RowsTimesInt8) {
  EXPECT_TRUE(absl::StrContains(
      ExpectGpuCandidatesRight(g.Packed({2, 3, 150}), Dequantized(g, {2, 150, 48}, {1, 1, 1}, 8)),
      "matrix_vector"));
}

TEST_P(Quantized, VectorTimesHalves) {
  EXPECT_TRUE(absl::StrContains(
      ExpectGpuCandidatesRight(g.Packed({1, 301}), g.Weights({301, 96}), half_precision),
      "matrix_vector"));
}

// On NVIDIA these three reach the tensor cores.
TEST_P(Quantized, VectorTimesInt4InHalfPrecision) {
  EXPECT_TRUE(absl::StrContains(
      ExpectGpuCandidatesRight(g.Floats({1, 1003}), Dequantized(g, {1003, 96}, {1, 1}, 4),
                               half_precision),
      "matrix_vector"));
}

TEST_P(Quantized, RowsTimesInt4InHalfPrecision) {
  EXPECT_TRUE(absl::StrContains(
      ExpectGpuCandidatesRight(g.Packed({3, 984}), InBlocks(g, 984, 37, 32, 4), half_precision),
      "matrix_vector"));
}

TEST_P(Quantized, MatrixTimesInt4InHalfPrecision) {
  const int64_t rows = device().info().is_software ? 19 : 1301;
  EXPECT_NE(
      ExpectGpuCandidatesRight(g.Packed({rows, 136}), InBlocks(g, 136, 52, 16, 4), half_precision),
      "");
}

TEST_P(Quantized, EveryUseReadsCodes) {
  const ValueId image = g.Packed({2, 7, 5, 19});
  const std::vector<op::Window> windows = {{3, 2, 1, 1, 1}, {3, 1, 1, 1, 1}};
  const auto filters = [&](const Shape& shape, int bits) {
    return Dequantized(g, shape, {shape[0], 1, 1, 1}, bits);
  };
  g.Check("conv", g.Add(op::Conv{3, windows}, {image, filters({41, 3, 3, 19}, 8)}));
  g.Check("depthwise", g.Add(op::Conv{3, windows, 19}, {image, filters({38, 3, 3, 1}, 4)}));
  const ValueId spread =
      g.Add(op::Conv{3, windows, 32}, {g.Packed({1, 7, 5, 32}), filters({32, 3, 3, 1}, 8)});
  g.Check("separable", g.Add(op::Conv{3, {{}, {}}}, {spread, filters({16, 1, 1, 32}, 8)}));
  g.Check("transposed", g.Add(op::ConvTranspose{3, windows}, {image, filters({5, 3, 3, 19}, 4)}));
  g.Check("fractional zeros",
          g.Add(op::MatMul{}, {g.Floats({1, 192}), InBlocks(g, 192, 20, 64, 4, 0.25)}));
  g.Check("left side", g.Add(op::MatMul{}, {InBlocks(g, 33, 21, 16, 4), g.Floats({21, 5})}));
  const ValueId rows = g.Integers({5, 1}, -50, 50);
  const ValueId table = g.Transpose(InBlocks(g, 70, 50, 32, 4), {1, 0});
  g.Check("embedding", g.Add(op::Gather{0}, {table, rows}));
  g.Check("elements", g.Add(op::Gather{1}, {table, g.Integers({50, 3}, 0, 70)}));
  g.Check("bytes",
          g.Add(op::Gather{0}, {Numbers(g, {ScalarType::kUint8, {50, 40}}, 0, 256), rows}));
  const ValueId integers =
      g.Map(MapOp::kSubtract,
            {g.Cast(Numbers(g, {ScalarType::kInt8, {300, 10}}, -128, 256), ScalarType::kInt32),
             Numbers(g, {ScalarType::kInt32, {10}}, -9, 20)});
  g.Check("integers", g.Add(op::MatMul{}, {g.Integers({3, 300}, -255, 256), integers}));

  const Graph lowered = compiler::LowerAndFuse(g.Finished(), device().info(), {})->graph;
  for (const Node& node : lowered.nodes) {
    EXPECT_FALSE(node.Is<op::Constant>()) << lowered.origins[node.origin].name;
  }
  ExpectRight(g);
}

TEST_P(Quantized, TheOptionShrinksWeightsAndTheInterpreterAgrees) {
  const op::Conv conv = {1, {{3, 1, 1, 1, 1}, {3, 1, 1, 1, 1}}};
  g.Check("conv", g.Add(conv, {g.Floats({1, 64, 5, 3}), g.Weights({32, 64, 3, 3})}));
  g.Check("product", g.Add(op::MatMul{}, {g.Floats({1, 250}), g.Weights({250, 64})}));
  g.Check("lookup", g.Add(op::Gather{0}, {g.Weights({99, 96}), g.Integers({3, 1}, 0, 99)}));
  const compiler::Target target = {device().info(), &DialectOf(device().info().api)};
  const auto floats =
      static_cast<double>(WeightBytes(*compiler::Compile(g.Finished(), target, {})));
  for (const auto& [weights, share] : {std::pair(Weights::kInt8, 0.27), {Weights::kInt4, 0.15}}) {
    const plan::Variant variant = *compiler::Compile(g.Finished(), target, {.weights = weights});
    EXPECT_LT(WeightBytes(variant), share * floats);
    ExpectComputes(variant, *compiler::WithWeights(g.Finished(), weights), {g.inputs()});
  }
}

INSTANTIATE_TEST_SUITE_P(On, Quantized, testing::ValuesIn(TestDevices()), DeviceTestName);

}  // namespace
}  // namespace ingot
