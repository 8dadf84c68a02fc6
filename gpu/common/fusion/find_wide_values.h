#ifndef INGOT_GPU_COMMON_FUSION_FIND_WIDE_VALUES_H_
#define INGOT_GPU_COMMON_FUSION_FIND_WIDE_VALUES_H_

#include "gpu/common/ir/graph.h"
#include "gpu/common/task/task.h"

namespace ingot {

// Finds what needs more range or more digits than float16 has: from what its numbers may be, from
// what it is used for, and from what its operator is told to keep. Terms count as nodes do, so
// fusing element-wise work changes nothing.
Widths FindWideValues(const Graph& graph);

// Tells the operators so, before a graph is cut into blocks that cannot see each other's needs.
void KeepExactProducts(Graph& graph);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_FUSION_FIND_WIDE_VALUES_H_
