#ifndef INGOT_GPU_COMMON_SCHEDULE_BLOCKS_H_
#define INGOT_GPU_COMMON_SCHEDULE_BLOCKS_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "gpu/common/fusion/task_graph.h"
#include "gpu/common/ir/conditions.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/statement.h"

namespace ingot {

// A stretch of a graph that runs with no word from the host. Blocks pass values to each other in
// slots, which are dense buffers. The first slots are the whole graph's inputs.
struct Block {
  std::vector<Condition> checks;  // Come before it.
  // Has no statements, and no outputs if there is nothing to launch. Only the ports of the whole
  // graph have names.
  Graph graph;
  // The slot of each port. Where an output has that of an input, it starts with all of that input,
  // which therefore need not be copied.
  std::vector<int> inputs;
  std::vector<int> outputs;
  bool shares_weights = false;  // With another block.
  // Come after it: reads, whose `target` is a slot, and then at most one statement that is neither
  // that nor a load, a store or a check.
  std::vector<Statement> statements;
};

// The last block has the whole graph's outputs, and no others. Each may be the slot in which its
// value already lies, if `is_dense` says that it has no format.
absl::StatusOr<std::vector<Block>> CutIntoBlocks(const Graph& graph,
                                                 absl::FunctionRef<bool(const Port&)> is_dense);

// Drops the block's tasks that would copy a slot's contents to where they are.
void DropCopiesInPlace(const Block& block, TaskGraph& fused);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_SCHEDULE_BLOCKS_H_
