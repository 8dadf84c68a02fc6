#ifndef INGOT_GPU_COMMON_KERNELS_PROCESSOR_WIDE_MATMUL_H_
#define INGOT_GPU_COMMON_KERNELS_PROCESSOR_WIDE_MATMUL_H_

#include <vector>

#include "gpu/common/task/candidate.h"
#include "gpu/common/task/task_context.h"

// Matrix products and convolutions for processors with vectors of 8 or 16 floats.
namespace ingot {

// None on other devices, or for integers.
std::vector<Candidate> WideMatMulCandidates(const TaskContext& context);

// Whether the product is large enough for these to beat the portable kernels.
bool FillsWideVectors(const TaskContext& context);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_KERNELS_PROCESSOR_WIDE_MATMUL_H_
