#ifndef INGOT_GPU_TESTS_RANDOM_GRAPH_H_
#define INGOT_GPU_TESTS_RANDOM_GRAPH_H_

#include <cstdint>
#include <vector>

#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/testing/dice.h"

namespace ingot {

struct Sample {
  Graph graph;
  std::vector<std::vector<Tensor>> rows;  // The inputs for each row of a batch, or each run.
};

struct SampleKind {
  int rows = 1;
  // Whether it has symbols. The rows are then runs: at the least sizes, the greatest, and between.
  bool varies = false;
  bool allows_precision_loss = false;
  int64_t most_elements = 0;  // In a tensor, apart from those inside a block of layers.
};

// A graph over all primitives. On these inputs each of its values is well conditioned: rounding
// moves it by much less than the harness's tolerance.
Sample RandomGraph(Dice& dice, const SampleKind& kind);

}  // namespace ingot

#endif  // INGOT_GPU_TESTS_RANDOM_GRAPH_H_
