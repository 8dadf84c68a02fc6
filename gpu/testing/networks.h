#ifndef INGOT_GPU_TESTING_NETWORKS_H_
#define INGOT_GPU_TESTING_NETWORKS_H_

#include <cstdint>

#include "gpu/common/ir/ops.h"
#include "gpu/testing/test_graph.h"

namespace ingot {

// A small vision network with something for every compiler option to change.
inline TestGraph SmallNetwork(int64_t batch = 1) {
  TestGraph g;
  const auto scalar = [&](double value) { return g.Scalar(ScalarType::kFloat32, value); };
  const ValueId image = g.Floats({batch, 13, 9, 3});
  g.BeginOrigin({"Scale"});
  ValueId x = g.Map(MapOp::kMultiply, {image, scalar(0.1)});
  g.BeginOrigin({"Conv"});
  const op::Window strided = {3, 2, 1, 1, 1};
  x = g.Add(op::Conv{3, {strided, strided}}, {x, g.Weights({17, 3, 3, 3}), g.Weights({17})});
  g.BeginOrigin({"Relu"});
  const ValueId skip = g.Map(MapOp::kMax, {x, scalar(0)});
  g.BeginOrigin({"Depthwise"});
  // Too many taps to join the next read, which would leave nothing to be written in place.
  x = g.Add(op::Conv{3, {{5, 1, 1, 2, 2}, {3, 1, 1, 1, 1}}, 17}, {skip, g.Weights({17, 5, 3, 1})});
  g.BeginOrigin({"Pointwise"});
  x = g.Add(op::Conv{3, {{}, {}}}, {x, g.Weights({17, 1, 1, 17}), g.Weights({17})});
  g.BeginOrigin({"Residual"});
  x = g.Map(MapOp::kAdd, {x, skip});
  g.BeginOrigin({"Pool"});
  x = g.Add(op::Pool{op::Pool::Kind::kMax, {{}, strided, strided, {}}}, {x});
  g.Check("features", x);
  return g;
}

// Adds every other kernel family, and more operands than a small device can bind at once.
inline TestGraph WideNetwork() {
  TestGraph g = SmallNetwork(2);
  const ValueId x = g.Packed({2, 33, 65, 24});
  ValueId sum = g.Add(op::MatMul{}, {x, g.Weights({1, 1, 24, 24})});
  for (int i = 0; i < 14; ++i) {
    sum = g.Map(MapOp::kAdd,
                {g.Map(MapOp::kErf, {sum}), i % 2 == 0 ? g.Weights({24}) : g.Floats({65, 24})});
  }
  g.Check("sum", sum);
  g.Check("softmax", g.Add(op::Softmax{3}, {x}));
  g.Check("norm", g.Add(op::Norm{{1, 2}, 1e-5f}, {x}));
  g.Check("scan", g.Add(op::Scan{op::Combine::kSum, 2}, {x}));
  g.Check("top", g.Add(op::TopK{3, 2}, {x}));
  g.Check("resample", g.Add(op::Resample{{{1, 1, {0, 5}, {1, 1}}}}, {x}));
  const ValueId indices = g.Integers({2, 33, 65, 1}, 0, 24);
  g.Check("scatter", g.Add(op::Scatter{3}, {x, indices, g.Add(op::Gather{3}, {x, indices})}));
  return g;
}

// Adds a large product and attention, which matrix units take in half precision.
inline TestGraph MatrixNetwork() {
  TestGraph g = SmallNetwork();
  g.Check("product", g.Add(op::MatMul{}, {g.Packed({2000, 512}), g.Weights({512, 500})}));
  const ValueId x = g.Packed({2, 50, 64});
  const ValueId scores = g.Add(op::MatMul{}, {x, g.Transpose(x, {0, 2, 1})});
  g.Check("attention", g.Add(op::MatMul{}, {g.Add(op::Softmax{2}, {scores}), x}));
  return g;
}

// Short products in a row, each with its own width, so that no two share a kernel.
inline TestGraph SmallLayers(int count) {
  TestGraph g;
  ValueId x = g.Floats({16, 32});
  for (int i = 0; i < count; ++i) x = g.Add(op::MatMul{}, {x, g.Weights({32 + 4 * i, 36 + 4 * i})});
  g.Check("x", x);
  return g;
}

}  // namespace ingot

#endif  // INGOT_GPU_TESTING_NETWORKS_H_
