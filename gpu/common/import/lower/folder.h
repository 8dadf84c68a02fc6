#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_FOLDER_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_FOLDER_H_

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "gpu/common/import/limits.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/tensor.h"

namespace ingot::lower {

// Computes, on demand and once, the values of a graph that depend on no input. The graph may grow.
class Folder {
 public:
  Folder(const Graph* graph, Limit steps) : graph_(*graph), steps_(steps) {}

  Budget& steps() { return steps_; }
  bool IsConstant(ValueId value);

  // These fail once all calls together pass the limit on steps.
  absl::StatusOr<std::vector<ValueId>> InputsBehind(ValueId value);
  // Also fails for a value that depends on an input.
  absl::StatusOr<Tensor> Fold(ValueId value);

 private:
  const Graph& graph_;
  Budget steps_;
  std::vector<bool> is_constant_;
  absl::flat_hash_map<ValueId, Tensor> folded_;
};

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_FOLDER_H_
