#ifndef INGOT_GPU_COMMON_PASSES_LOWER_WINDOWS_H_
#define INGOT_GPU_COMMON_PASSES_LOWER_WINDOWS_H_

#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/graph.h"

// The part of LowerToKernels that handles sliding windows. The Views that it makes are never
// stored: they become the address arithmetic of a kernel's reads.
namespace ingot {

ValueId LowerConv(Builder& builder, const Node& node);  // Also a ConvTranspose.
ValueId LowerPool(Builder& builder, const Node& node);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_PASSES_LOWER_WINDOWS_H_
