#ifndef INGOT_GPU_TESTING_TEST_GRAPH_H_
#define INGOT_GPU_TESTING_TEST_GRAPH_H_

#include <cstdint>
#include <string>
#include <vector>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/tensor.h"
#include "gtest/gtest.h"

namespace ingot {

// Builds a small graph, and remembers a value for each of its inputs.
class TestGraph : public Builder {
 public:
  ValueId Given(Tensor tensor);
  // Random, in [low, high).
  ValueId Floats(const Shape& shape, float low = -1, float high = 1);
  ValueId Integers(const Shape& shape, int low, int high, ScalarType type = ScalarType::kInt32);
  ValueId Weights(const Shape& shape);
  // An input after it has passed through a kernel: packed along its last axis, as inside a model.
  ValueId Packed(const Shape& shape, float low = -1, float high = 1);

  // Makes `value` an output. A failure calls it by this name.
  void Check(const std::string& name, ValueId value);

  Graph Finished() const;
  const std::vector<Tensor>& inputs() const { return inputs_; }

 private:
  Tensor Random(const TensorType& type, double low, double high);

  std::vector<Tensor> inputs_;
  uint32_t seed_ = 1;
};

// Of each element, relative to its own size plus the typical size in its tensor.
constexpr double Tolerance(bool allows_precision_loss) {
  return allows_precision_loss ? 4e-3 : 2e-5;
}

testing::AssertionResult Matches(const Tensor& got, const Tensor& expected, double tolerance);

}  // namespace ingot

#endif  // INGOT_GPU_TESTING_TEST_GRAPH_H_
