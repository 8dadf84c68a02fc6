#ifndef INGOT_GPU_TESTING_GRAPH_TEST_FIXTURE_H_
#define INGOT_GPU_TESTING_GRAPH_TEST_FIXTURE_H_

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/ops.h"
#include "gpu/testing/test_graph.h"
#include "gtest/gtest.h"

namespace ingot {

// A fixture with short names for the steps of a test's graph.
class GraphTest : public testing::Test {
 protected:
  // The graph so far, with this as its last output.
  Graph GraphOf(ValueId result) const {
    TestGraph test = g;
    test.Check("result", result);
    return test.Finished();
  }

  ValueId Number(double value) { return g.Scalar(ScalarType::kFloat32, value); }
  ValueId Times(ValueId a, ValueId b) { return g.Map(MapOp::kMultiply, {a, b}); }
  ValueId Plus(ValueId a, ValueId b) { return g.Map(MapOp::kAdd, {a, b}); }
  ValueId Minus(ValueId a, ValueId b) { return g.Map(MapOp::kSubtract, {a, b}); }
  ValueId Mean(ValueId x, double count = 5) {
    return g.Map(MapOp::kDivide, {g.Add(op::Reduce{op::Combine::kSum, {1}}, {x}), Number(count)});
  }
  ValueId Conv(ValueId x, int channel_axis = 3) {
    Shape weights = {8, 3, 3, 3};
    weights[channel_axis] = g.shape(x)[channel_axis].value();
    return g.Add(op::Conv{channel_axis, {{3}, {3}}}, {x, g.Weights(weights)});
  }

  TestGraph g;
};

}  // namespace ingot

#endif  // INGOT_GPU_TESTING_GRAPH_TEST_FIXTURE_H_
