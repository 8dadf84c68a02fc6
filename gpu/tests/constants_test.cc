// Constants lie on the device once, in the precision asked for, and within its buffers.

#include <cstdint>

#include "gpu/common/base/bytes.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/testing/best_guesses.h"
#include "gpu/tests/harness.h"
#include "gtest/gtest.h"
#include "serialization/plan.h"

namespace ingot {
namespace {

constexpr int64_t kWords = 2200;
constexpr int64_t kWidth = 128;
constexpr int64_t kTableBytes = kWords * kWidth * sizeof(float);

class Constants : public DeviceTest {
 protected:
  // As a language model's embedding, with the same table for its logits.
  void AddTiedEmbedding(int64_t tokens) {
    const ValueId table = g.Weights({kWords, kWidth});
    const ValueId rows =
        g.Add(op::Gather{.axis = 0}, {table, g.Integers({tokens, 1}, -kWords, kWords)});
    g.Check("rows", rows);
    g.Check("logits", g.Add(op::MatMul{}, {rows, g.Transpose(table, {1, 0})}));
  }

  TestGraph g;
};

TEST_P(Constants, ATiedTableIsHeldOnceAndInHalvesUnderFp16) {
  AddTiedEmbedding(9);
  EXPECT_EQ(WeightBytes(ExpectRight(g)), kTableBytes);
  EXPECT_EQ(WeightBytes(ExpectRight(g, {.allow_precision_loss = true})), kTableBytes / 2);
}

TEST_P(Constants, ATiedTableServesTheKernelForOneRow) {
  AddTiedEmbedding(1);
  const GpuInfo gpu = AsIfGpu(device().info());
  const plan::Variant variant = ExpectRight(g, {}, &gpu);
  EXPECT_EQ(variant.dispatches.back().kernel.find("matrix_vector"), 0);
  EXPECT_EQ(WeightBytes(variant), kTableBytes);
}

TEST_P(Constants, ProductsOfAnyShapesShareTheirWeights) {
  const ValueId weights = g.Weights({kWords, kWidth});
  for (const int64_t rows : {1, 3, 3, 70}) {
    g.Check("product",
            g.Add(op::MatMul{}, {g.Floats({rows, kWidth}), g.Transpose(weights, {1, 0})}));
  }
  EXPECT_EQ(WeightBytes(ExpectRight(g)), kTableBytes);
}

// A file's tensors may overlap.
TEST_P(Constants, OneThatStartsAnotherIsNotTakenForIt) {
  const Tensor whole = g.node(g.Weights({4096})).As<op::Constant>()->tensor;
  const Tensor start({.shape = {2048}},
                     SharedBytes(nullptr, whole.bytes().span().first(2048 * sizeof(float))));
  for (const Tensor& constant : {start, whole}) {
    g.Check("sum", g.Map(MapOp::kAdd, {g.Floats(constant.shape()), g.Constant(constant)}));
  }
  ExpectRight(g);
}

TEST_P(Constants, WhatExceedsABufferIsSplit) {
  AddTiedEmbedding(40);
  GpuInfo small = device().info();
  small.limits.buffer_bytes = kTableBytes / 2;
  const plan::Variant variant = ExpectRight(g, {}, &small);
  EXPECT_LE(variant.needed_limits.buffer_bytes, small.limits.buffer_bytes);
  EXPECT_LT(WeightBytes(variant), kTableBytes * 5 / 4);
}

INSTANTIATE_TEST_SUITE_P(On, Constants, testing::ValuesIn(TestDevices()), DeviceTestName);

}  // namespace
}  // namespace ingot
