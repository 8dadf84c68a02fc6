#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_FOLDER_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_FOLDER_H_

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/tensor.h"

namespace ingot::lower {

// Computes, on demand and once, the values of a graph that depend on no input. The graph may grow.
class Folder {
 public:
  explicit Folder(const Graph* graph) : graph_(*graph) {}

  bool IsConstant(ValueId value);

  // Fails for a value that depends on an input, or that would take much memory to compute.
  absl::StatusOr<Tensor> Fold(ValueId value);

 private:
  const Graph& graph_;
  std::vector<bool> is_constant_;
  absl::flat_hash_map<ValueId, Tensor> folded_;
};

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_FOLDER_H_
