#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_FOLDER_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_FOLDER_H_

#include <map>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "gpu/common/import/limits.h"
#include "gpu/common/import/lower/size_arithmetic.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/tensor.h"

namespace ingot::lower {

// Whether it is no larger than the shape or the padding of a tensor can be.
bool IsSmall(const ValueType& type);

// Computes, on demand and once, the values of a graph that depend on no input's values: constants,
// and as expressions the small ones that follow from sizes that vary. The graph may grow.
class Folder {
 public:
  // What keeps a value from being constant.
  struct Sources {
    std::vector<ValueId> inputs;
    std::map<int, Symbol> symbols;  // By their ids.
  };

  Folder(const Graph* graph, Limit steps) : graph_(*graph), steps_(steps) {}

  Budget& steps() { return steps_; }
  bool IsConstant(ValueId value) { return KindOf(value) == Kind::kConstant; }
  // Null unless the value is small, depends on sizes alone, and has an exact expression.
  const SizeElements* Expressions(ValueId value);
  // The same, or those of a small constant.
  std::optional<SizeElements> Elements(ValueId value);

  // These fail once all calls together pass the limit on steps.
  absl::StatusOr<Sources> SourcesOf(ValueId value);
  // Also fails for a value that is not constant.
  absl::StatusOr<Tensor> Fold(ValueId value);

 private:
  // Each depends on more than the one before.
  enum class Kind { kConstant, kOfSizes, kOfInputs };

  Kind KindOf(ValueId value);
  std::optional<SizeElements> Express(const Node& node);

  const Graph& graph_;
  Budget steps_;
  std::vector<Kind> kinds_;
  std::map<ValueId, SizeElements> expressions_;
  absl::flat_hash_map<ValueId, Tensor> folded_;
};

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_FOLDER_H_
