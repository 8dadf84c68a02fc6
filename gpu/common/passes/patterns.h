#ifndef INGOT_GPU_COMMON_PASSES_PATTERNS_H_
#define INGOT_GPU_COMMON_PASSES_PATTERNS_H_

#include <optional>
#include <utility>
#include <vector>

#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/matching.h"
#include "gpu/common/ir/ops.h"

namespace ingot {

// Looks at how values were made, before Maps are fused.
class Patterns {
 public:
  explicit Patterns(const Builder& builder) : builder_(builder) {}

  std::optional<ValueId> Operand(ValueId value, MapOp op) const {
    const std::vector<ValueId> arguments = ArgumentsOf(builder_.node(value), op);
    return arguments.empty() ? std::nullopt : std::optional(arguments[0]);
  }

  // Each way to read `value` as `a op b`: none, one, or two where the order does not matter.
  std::vector<std::pair<ValueId, ValueId>> Operands(ValueId value, MapOp op) const {
    return Operands(builder_.node(value), op);
  }
  static std::vector<std::pair<ValueId, ValueId>> Operands(const Node& node, MapOp op) {
    const std::vector<ValueId> arguments = ArgumentsOf(node, op);
    if (arguments.empty()) return {};
    if (op != MapOp::kAdd && op != MapOp::kMultiply) return {{arguments[0], arguments[1]}};
    return {{arguments[0], arguments[1]}, {arguments[1], arguments[0]}};
  }

  std::optional<double> Scalar(ValueId value) const {
    const auto* constant = builder_.node(value).As<op::Constant>();
    if (constant == nullptr || constant->tensor.size() != 1) return std::nullopt;
    return constant->tensor.DoubleAt(0);
  }

  // Gives x and c where a float `value` is x times the constant c, or x over its inverse.
  std::optional<std::pair<ValueId, double>> Scaled(ValueId value) const {
    if (!IsFloat(builder_.node(value).type.scalar)) return std::nullopt;
    for (const auto& [x, c] : Operands(value, MapOp::kMultiply)) {
      if (Scalar(c)) return std::pair(x, *Scalar(c));
    }
    for (const auto& [x, c] : Operands(value, MapOp::kDivide)) {
      if (Scalar(c)) return std::pair(x, 1 / *Scalar(c));
    }
    return std::nullopt;
  }

 private:
  const Builder& builder_;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_PASSES_PATTERNS_H_
