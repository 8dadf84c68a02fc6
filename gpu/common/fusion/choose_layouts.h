#ifndef INGOT_GPU_COMMON_FUSION_CHOOSE_LAYOUTS_H_
#define INGOT_GPU_COMMON_FUSION_CHOOSE_LAYOUTS_H_

#include <vector>

#include "gpu/common/ir/graph.h"
#include "gpu/common/target/gpu_info.h"
#include "gpu/common/target/options.h"
#include "gpu/common/task/task.h"

namespace ingot {

// Gives a layout to every input, constant and task output. A tensor is packed along the axis on
// which its writers hold vectors, so a transpose between two tasks costs nothing. The model's
// inputs and outputs are stored as their formats say. Other floats that are not wide are stored as
// float16.
Layouts ChooseLayouts(const Graph& graph, const std::vector<Task>& tasks, const Widths& widths,
                      const GpuInfo& info, const compiler::Options& options);

// An output is left dense where its writer holds vectors along the wrong axis for its format. This
// adds a task that copies each such output, and says whether there was one.
bool CopyUnwritableOutputs(const Layouts& layouts, const compiler::Options& options, Graph& graph,
                           std::vector<Task>& tasks);

// Lets element-wise work write over an input that nothing reads afterward.
void ChooseInPlace(const Graph& graph, const Layouts& layouts, std::vector<Task>& tasks);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_FUSION_CHOOSE_LAYOUTS_H_
