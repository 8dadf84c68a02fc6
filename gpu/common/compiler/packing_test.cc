#include "gpu/common/compiler/packing.h"

#include <cstdint>
#include <numeric>
#include <vector>

#include "gpu/common/base/arithmetic.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/task/tensor_layout.h"
#include "gtest/gtest.h"

namespace ingot::compiler {
namespace {

// The sizes end within a tile, a block of lanes and a thread's share.
TEST(Pack, PutsEachElementOfALargeTensorInItsPlace) {
  constexpr int64_t kMatrices = 2, kRows = 701, kColumns = 333, kBlock = 8;
  const Shape shape = {kMatrices, kRows, kColumns};
  std::vector<int32_t> values(ElementCount(shape));
  std::iota(values.begin(), values.end(), 1);
  const Tensor tensor = Tensor::OfInts(shape, values);
  Graph graph;
  graph.nodes.push_back({.op = op::Constant{tensor}, .type = tensor.type()});

  const auto expect = [&](int packed_axis, int outer_axes, auto offset_in_matrix) {
    const TensorLayout layout =
        TensorLayout::SlicesOutermost(shape, ScalarType::kInt32, packed_axis, outer_axes, kBlock);
    std::vector<int32_t> expected(layout.size().value());
    const int64_t matrix = std::ssize(expected) / kMatrices;
    for (int64_t i = 0; i < values.size(); ++i) {
      expected[i / (kRows * kColumns) * matrix +
               offset_in_matrix(i / kColumns % kRows, i % kColumns)] = values[i];
    }
    EXPECT_TRUE(Pack(graph, {.tensor = 0, .layout = layout}).value().span() ==
                SharedBytes::Own(expected).span())
        << packed_axis << " " << outer_axes;
  };
  expect(1, 1,
         [](int64_t y, int64_t x) { return (y / kBlock * kColumns + x) * kBlock + y % kBlock; });
  expect(2, 1, [](int64_t y, int64_t x) { return (x / kBlock * kRows + y) * kBlock + x % kBlock; });
  expect(1, 2, [=](int64_t y, int64_t x) { return x * RoundUp(kRows, kBlock) + y; });
}

}  // namespace
}  // namespace ingot::compiler
