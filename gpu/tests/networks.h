#ifndef INGOT_GPU_TESTS_NETWORKS_H_
#define INGOT_GPU_TESTS_NETWORKS_H_

#include <cstdint>

#include "gpu/common/ir/ops.h"
#include "gpu/tests/harness.h"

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

}  // namespace ingot

#endif  // INGOT_GPU_TESTS_NETWORKS_H_
