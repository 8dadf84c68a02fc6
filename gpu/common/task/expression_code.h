#ifndef INGOT_GPU_COMMON_TASK_EXPRESSION_CODE_H_
#define INGOT_GPU_COMMON_TASK_EXPRESSION_CODE_H_

#include <string>
#include <vector>

#include "gpu/common/ir/graph.h"
#include "gpu/common/task/accessor.h"

namespace ingot {

// Applies a Map to one vector for each of its inputs, and gives the result's name. Unless
// `is_exact`, a quotient's last digit may be off.
std::string ApplyMap(Accessor& accessor, const Graph& graph, const Node& map,
                     const std::vector<std::string>& inputs, bool is_exact);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_EXPRESSION_CODE_H_
