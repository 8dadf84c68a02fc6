#ifndef INGOT_GPU_COMMON_SCHEDULE_ONE_STEP_H_
#define INGOT_GPU_COMMON_SCHEDULE_ONE_STEP_H_

#include <optional>

#include "gpu/common/ir/graph.h"
#include "gpu/common/schedule/size_classes.h"

namespace ingot {

// A decoder spends most runs on appending one place to its cache. Those runs want other tasks than
// a prompt does, not just other kernels, so they get a graph of their own.
struct OneStep {
  Graph graph;  // The new length and the batch are fixed at 1; the cache's length still varies.
  SizeClass size_class;
};

// Absent unless the graph appends to an input whose length varies, and other runs are possible too.
std::optional<OneStep> ForOneStep(const Graph& graph);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_SCHEDULE_ONE_STEP_H_
