#ifndef INGOT_GPU_COMMON_FUSION_FIND_WIDE_VALUES_H_
#define INGOT_GPU_COMMON_FUSION_FIND_WIDE_VALUES_H_

#include <vector>

#include "gpu/common/ir/graph.h"

namespace ingot {

// For each value: whether it may need more range or more digits than float16 has, though the model
// is well scaled. Such are sums, squares, exponentials, indices and mask constants, and all that is
// made from them until something bounds it.
std::vector<bool> FindWideValues(const Graph& graph);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_FUSION_FIND_WIDE_VALUES_H_
