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

// Builds a small graph, and remembers a value for each of its inputs, in each of a few runs.
class TestGraph : public Builder {
 public:
  // A size that has these values in the runs, and no others beyond them. All come before the
  // inputs, and list as many runs.
  Size Varying(const std::string& name, const std::vector<int64_t>& values);

  ValueId Given(const Tensor& tensor);
  // Random, in [low, high).
  ValueId Floats(const Sizes& shape, float low = -1, float high = 1);
  ValueId Integers(const Sizes& shape, int low, int high, ScalarType type = ScalarType::kInt32);
  ValueId Weights(const Shape& shape);
  // An input after it has passed through a kernel: packed along its last axis, as inside a model.
  ValueId Packed(const Sizes& shape, float low = -1, float high = 1);

  // Makes `value` an output. A failure calls it by this name.
  void Check(const std::string& name, ValueId value);

  Graph Finished() const;
  const std::vector<Tensor>& inputs() const { return runs_[0]; }
  const std::vector<std::vector<Tensor>>& runs() const { return runs_; }

 private:
  Tensor Random(const TensorType& type, double low, double high);
  ValueId RandomInput(const ValueType& type, double low, double high);

  std::vector<std::vector<Tensor>> runs_ = {{}};
  std::vector<SymbolValues> sizes_ = {{}};  // Of each run.
  uint32_t seed_ = 1;
};

// Of each element, relative to its own size plus the typical size in its tensor.
constexpr double Tolerance(bool allows_precision_loss) {
  return allows_precision_loss ? 4e-3 : 2e-5;
}

testing::AssertionResult Matches(const Tensor& got, const Tensor& expected, double tolerance);

}  // namespace ingot

#endif  // INGOT_GPU_TESTING_TEST_GRAPH_H_
