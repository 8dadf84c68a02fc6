#ifndef INGOT_GPU_COMMON_PASSES_FOLD_QUANTIZED_H_
#define INGOT_GPU_COMMON_PASSES_FOLD_QUANTIZED_H_

#include <optional>

#include "absl/types/span.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"

// Folds constants without expanding the quantized ones.
namespace ingot {

// The same integers as codes of four or eight bits. Absent for a wider type, or a small tensor.
std::optional<op::Quantized> AsQuantized(const Tensor& integers);

// The result of `node`, whose inputs are all Constant or Quantized, if it can stay quantized. That
// covers the steps of dequantizing (a cast, a subtraction, a product) and most ways to move data.
std::optional<op::Quantized> FoldQuantized(const Node& node, absl::Span<const Node* const> inputs);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_PASSES_FOLD_QUANTIZED_H_
