#ifndef INGOT_GPU_COMMON_IR_MATCHING_H_
#define INGOT_GPU_COMMON_IR_MATCHING_H_

#include <optional>
#include <vector>

#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"

// Tells what a node computes, before Maps are fused.
namespace ingot {

// The inputs of a Map that is just this one operation, in the operation's order; else none.
inline std::vector<ValueId> ArgumentsOf(const Node& node, MapOp op) {
  const auto* map = node.As<op::Map>();
  if (map == nullptr || map->expression.back().op != op) return {};
  std::vector<ValueId> arguments;
  for (const int argument : map->expression.back().arguments) {
    if (map->expression[argument].op != MapOp::kOperand) return {};
    arguments.push_back(node.inputs[map->expression[argument].operand]);
  }
  return arguments;
}

// Whether it is a MatMul or a Conv of bytes.
inline bool MultipliesBytes(const Graph& graph, const Node& node) {
  return (node.Is<op::MatMul>() || node.Is<op::Conv>()) &&
         graph[node.inputs[0]].type.scalar == ScalarType::kUint8;
}

// Gives x where `value` is x times x, or x to the power of 2.
inline std::optional<ValueId> RootOfSquare(const Graph& graph, ValueId value) {
  const std::vector<ValueId> factors = ArgumentsOf(graph[value], MapOp::kMultiply);
  if (!factors.empty() && factors[0] == factors[1]) return factors[0];
  const std::vector<ValueId> power = ArgumentsOf(graph[value], MapOp::kPower);
  if (power.empty()) return std::nullopt;
  const auto* exponent = graph[power[1]].As<op::Constant>();
  const bool is_two = exponent && exponent->tensor.size() == 1 && exponent->tensor.DoubleAt(0) == 2;
  return is_two ? std::optional(power[0]) : std::nullopt;
}

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IR_MATCHING_H_
