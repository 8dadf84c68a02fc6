#ifndef INGOT_GPU_COMMON_KERNELS_RECURRENT_RECURRENT_H_
#define INGOT_GPU_COMMON_KERNELS_RECURRENT_RECURRENT_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/target/gpu_info.h"
#include "gpu/common/task/arguments.h"
#include "gpu/common/task/candidate.h"
#include "gpu/common/task/task_context.h"
#include "gpu/common/task/tensor_layout.h"

namespace ingot {

struct RecurrentSize {
  RecurrentSize(const Graph& graph, const Node& node);

  Size flops() const;

  const op::Recurrent& layer;
  Size steps;
  Size rows;
  int64_t units;
  int64_t outputs;
};

// What every recurrent kernel takes: the settings, the activations, and all tensors but the
// weights, in slices of units. The kernel may reach so many `rows` and `slices`.
void AddRecurrentLayer(const TaskContext& context, const Size& rows, int64_t slices,
                       Arguments& args);

// What recurrent_row.cl takes beyond that, where each of the `threads` has slices of its own.
// Gives how many slices it reaches.
int64_t AddRecurrentRow(const TaskContext& context, int threads,
                        const std::optional<TensorLayout>& packing, Arguments& args);

std::vector<Candidate> RecurrentCandidates(const TaskContext& context);

// The most steps that those may take in one launch.
int64_t MostPortableSteps(const RecurrentSize& size, const GpuInfo& info);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_KERNELS_RECURRENT_RECURRENT_H_
