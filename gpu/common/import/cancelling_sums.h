#ifndef INGOT_GPU_COMMON_IMPORT_CANCELLING_SUMS_H_
#define INGOT_GPU_COMMON_IMPORT_CANCELLING_SUMS_H_

#include "gpu/common/ir/graph.h"

namespace ingot {

// A variance written as mean(x * x) - mean(x) * mean(x), as Flax does, magnifies the rounding of
// its sums until their order shows in the model's result. Models are validated with engines that
// add from first to last, so this marks such sums to be added in that order. It is for agreement:
// any split sum is faster, and nearer the exact value.
void OrderCancellingSums(Graph& graph);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IMPORT_CANCELLING_SUMS_H_
