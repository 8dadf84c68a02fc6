#ifndef INGOT_GPU_COMMON_TASK_EXPRESSION_CODE_H_
#define INGOT_GPU_COMMON_TASK_EXPRESSION_CODE_H_

#include <string>
#include <vector>

#include "gpu/common/ir/graph.h"
#include "gpu/common/task/accessor.h"

namespace ingot {

struct MapSettings {
  bool is_exact = true;      // Else a quotient's last digit may be off.
  bool packs_bytes = false;  // With Ability::kByteDots.
};

// Applies a Map to one vector for each of its inputs, and gives the result's name.
std::string ApplyMap(Accessor& accessor, const Graph& graph, const Node& map,
                     const std::vector<std::string>& inputs, const MapSettings& settings);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_EXPRESSION_CODE_H_
