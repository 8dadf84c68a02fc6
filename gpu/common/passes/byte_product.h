#ifndef INGOT_GPU_COMMON_PASSES_BYTE_PRODUCT_H_
#define INGOT_GPU_COMMON_PASSES_BYTE_PRODUCT_H_

#include <optional>

#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/passes/affine.h"

namespace ingot {

// In integers, the product of `codes - zero` and the weights' steps is `sums - zero * totals`.
struct ByteProduct {
  ValueId sums = 0;
  Channels totals;  // Of each channel's steps.
  Channels scale;   // Of a step.
};

// Does a lowered MatMul or depthwise Conv on uint8 codes in place of its first input. Absent unless
// its weights have 8 bits and one scale for each sum, and it is likely to gain.
std::optional<ByteProduct> AddByteProduct(Builder& builder, const Node& product, ValueId codes);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_PASSES_BYTE_PRODUCT_H_
