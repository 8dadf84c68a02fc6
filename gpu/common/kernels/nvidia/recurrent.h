#ifndef INGOT_GPU_COMMON_KERNELS_NVIDIA_RECURRENT_H_
#define INGOT_GPU_COMMON_KERNELS_NVIDIA_RECURRENT_H_

#include <vector>

#include "gpu/common/kernels/recurrent/recurrent.h"
#include "gpu/common/target/gpu_info.h"
#include "gpu/common/target/options.h"
#include "gpu/common/task/candidate.h"
#include "gpu/common/task/task_context.h"

// Persistent kernels for recurrent layers: the weights stay in registers through all the steps.
namespace ingot::nvidia {

bool SuitsRecurrent(const RecurrentSize& size, const GpuInfo& info,
                    const compiler::Options& options);

// None unless the layer suits them.
std::vector<Candidate> RecurrentCandidates(const TaskContext& context, int limit);

}  // namespace ingot::nvidia

#endif  // INGOT_GPU_COMMON_KERNELS_NVIDIA_RECURRENT_H_
