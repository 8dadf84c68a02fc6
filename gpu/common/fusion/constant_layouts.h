#ifndef INGOT_GPU_COMMON_FUSION_CONSTANT_LAYOUTS_H_
#define INGOT_GPU_COMMON_FUSION_CONSTANT_LAYOUTS_H_

#include <vector>

#include "gpu/common/ir/graph.h"
#include "gpu/common/target/gpu_info.h"
#include "gpu/common/target/options.h"
#include "gpu/common/task/task.h"

namespace ingot {

// Gives each constant its layout. Most are dense, and a product packs its own weights anew. But
// weights that products of different shapes read, or that are also a lookup's table, get the one
// layout that suits them all, so that there is one copy. In fp16, large tables are float16.
void ChooseConstantLayouts(const Graph& graph, const Widths& widths, const GpuInfo& info,
                           const compiler::Options& options, Layouts& layouts);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_FUSION_CONSTANT_LAYOUTS_H_
