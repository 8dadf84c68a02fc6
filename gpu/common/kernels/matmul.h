#ifndef INGOT_GPU_COMMON_KERNELS_MATMUL_H_
#define INGOT_GPU_COMMON_KERNELS_MATMUL_H_

#include <optional>
#include <string>

#include "gpu/common/kernels/matmul_tiling.h"
#include "gpu/common/kernels/task_context.h"
#include "gpu/common/task/arguments.h"

// What attention shares with matrix products.
namespace ingot {

// The constants of matmul_tile.cl.
void AddTiling(Arguments& args, const Tiling& tiling);

// The right side of matmul_square.cl, which is read to `depth` slices.
void AddSquares(Arguments& args, const TaskContext& context, ValueId value, int64_t depth,
                const std::optional<TensorLayout>& packing = std::nullopt);

// Tensor cores take eight halves at a time: through a pointer where they lie so in memory, and else
// through two reads of `slices`. The constant `is_half_name` tells the kernel which.
void AddOctets(Arguments& args, const TaskContext& context, const std::string& name,
               const std::string& is_half_name, ValueId value, const Addressing& slices,
               const std::optional<TensorLayout>& packing = std::nullopt);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_KERNELS_MATMUL_H_
