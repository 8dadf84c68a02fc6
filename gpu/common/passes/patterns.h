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

// Whether it is one number, which a few steps make from sizes and constants. A kernel computes that
// in less time than a launch of its own would take.
inline bool IsMadeOfSizes(const Graph& graph, ValueId value) {
  constexpr int kMostSteps = 24;
  std::vector<ValueId> steps = {value};
  bool has_size = false;
  for (int i = 0; i < steps.size(); ++i) {
    const Node& node = graph[steps[i]];
    const bool is_simple = node.Is<op::Map>() || node.Is<op::Reshape>() || node.Is<op::Range>() ||
                           node.Is<op::Constant>();
    if (i == kMostSteps || !is_simple || ElementCount(node.type.shape) != 1) return false;
    has_size |= node.Is<op::Range>();
    steps.insert(steps.end(), node.inputs.begin(), node.inputs.end());
  }
  return has_size;
}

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

  // The size that a scalar holds, where that varies.
  std::optional<Size> VaryingSize(ValueId value) const {
    const Node* node = &builder_.node(value);
    while (node->Is<op::Reshape>() ||
           (!ArgumentsOf(*node, MapOp::kCast).empty() && node->inputs.size() == 1 &&
            SizeOf(node->type.scalar) >= 4)) {
      node = &builder_.node(node->inputs[0]);
    }
    const auto* range = node->As<op::Range>();
    if (range == nullptr || range->count != 1 || range->start.is_fixed()) return std::nullopt;
    return range->start;
  }

  // Gives x and n where a float `value` is x over a size n that varies, or x times its inverse.
  std::optional<std::pair<ValueId, Size>> OverSize(ValueId value) const {
    if (!IsFloat(builder_.node(value).type.scalar)) return std::nullopt;
    for (const auto& [x, n] : Operands(value, MapOp::kDivide)) {
      if (const auto size = VaryingSize(n)) return std::pair(x, *size);
    }
    for (auto [x, inverse] : Operands(value, MapOp::kMultiply)) {
      if (builder_.node(inverse).Is<op::Reshape>()) inverse = builder_.node(inverse).inputs[0];
      for (const auto& [one, n] : Operands(inverse, MapOp::kDivide)) {
        if (const auto size = VaryingSize(n); size && Scalar(one) == 1.0)
          return std::pair(x, *size);
      }
    }
    return std::nullopt;
  }

 private:
  const Builder& builder_;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_PASSES_PATTERNS_H_
