#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_SIZE_ARITHMETIC_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_SIZE_ARITHMETIC_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/limits.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/tensor.h"

// The arithmetic that models do on their shapes, done on expressions.
namespace ingot::lower {

// An element of a tensor that follows from the sizes alone. An integer or a bool has the
// denominator
// 1. A float32 is the one nearest to the quotient.
struct SizeElement {
  Size numerator;
  Size denominator = 1;  // Positive, wherever the model does not divide by zero.

  bool is_fixed() const { return numerator.is_fixed() && denominator.is_fixed(); }
};

using SizeElements = std::vector<SizeElement>;

// Each of these gives nothing where no expression is exact in every run, or the budget is spent.

std::optional<SizeElements> ElementsOf(const Tensor& tensor);
// Only if all are fixed.
std::optional<Tensor> TensorOf(const SizeElements& elements, const TensorType& type);

// The elements of a node from those of its inputs. All their shapes are fixed.
std::optional<SizeElements> EvaluateOnSizes(const Graph& graph, const Node& node,
                                            absl::Span<const SizeElements> inputs, Budget& steps);

// The floor of the float32 product.
std::optional<Size> FloorOfProduct(const Size& size, float scale, Budget& steps);

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_SIZE_ARITHMETIC_H_
