#ifndef INGOT_GPU_TESTS_CONDITIONING_H_
#define INGOT_GPU_TESTS_CONDITIONING_H_

#include <algorithm>
#include <cmath>
#include <vector>

#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/testing/dice.h"
#include "gpu/tests/harness.h"

namespace ingot {

// Follows a growing graph twice: as the interpreter computes it, and with the errors that a device
// may add. Where the two part, a difference on a device would prove nothing.
class Conditioning {
 public:
  explicit Conditioning(bool allows_precision_loss)
      : error_(allows_precision_loss ? 4e-4 : 2e-7), drift_(Tolerance(allows_precision_loss) / 3) {}

  SymbolValues sizes;
  std::vector<Tensor> inputs;

  // Whether the nodes added since the last call, to make `result`, take these sizes and are well
  // conditioned.
  bool Follow(const Graph& graph, ValueId result, Dice& dice) {
    for (const Condition& condition : graph.conditions.all()) {
      if (!condition.HoldsAt(sizes)) return false;
    }
    // Such as a softmax over nothing, which has an infinite maximum inside.
    const bool is_unseen = ElementCount(graph[result].type.shape).At(sizes) == 0;
    while (exact_.size() < graph.size()) {
      const Node& node = graph.nodes[exact_.size()];
      std::vector<Tensor> exact;
      std::vector<Tensor> rounded;
      for (const ValueId input : node.inputs) {
        if (Jumps(node) && !(exact_[input].ToDoubles() == rounded_[input].ToDoubles()))
          return false;
        exact.push_back(exact_[input]);
        rounded.push_back(rounded_[input]);
      }
      exact_.push_back(node.Is<op::Input>() ? inputs[inputs_seen_++]
                                            : EvaluateInRun(node, sizes, exact).value());
      rounded_.push_back(node.inputs.empty() ? exact_.back()
                                             : EvaluateInRun(node, sizes, rounded).value());
      if (Rounds(node)) rounded_.back() = Disturbed(rounded_.back(), dice);
      if (is_unseen) continue;
      if (!IsModerate(exact_.back()) || !Matches(rounded_.back(), exact_.back(), drift_)) {
        return false;
      }
    }
    return true;
  }

 private:
  static bool Applies(const Node& node, const std::vector<MapOp>& ops) {
    const auto* map = node.As<op::Map>();
    return map != nullptr && std::count(ops.begin(), ops.end(), map->expression.back().op) > 0;
  }

  static bool Jumps(const Node& node) {
    return node.type.scalar != ScalarType::kFloat32 ||
           Applies(node, {MapOp::kSign, MapOp::kFloor, MapOp::kCeil, MapOp::kRound,
                          MapOp::kRemainder, MapOp::kAtan2});
  }

  static bool Rounds(const Node& node) {
    return node.type.scalar == ScalarType::kFloat32 && !node.inputs.empty() &&
           !node.Is<op::View>() && !node.Is<op::Reshape>() && !node.Is<op::Concat>() &&
           !node.Is<op::Gather>() &&
           !Applies(node, {MapOp::kCast, MapOp::kNegate, MapOp::kAbs, MapOp::kSign, MapOp::kFloor,
                           MapOp::kCeil, MapOp::kRound, MapOp::kMin, MapOp::kMax, MapOp::kSelect});
  }

  // Half precision holds every whole number up to this.
  static bool IsModerate(const Tensor& tensor) {
    const std::vector<double> values = tensor.ToDoubles();
    return std::all_of(values.begin(), values.end(), [](double x) { return std::abs(x) <= 2048; });
  }

  // Sums and functions such as sin also err by an absolute amount.
  Tensor Disturbed(const Tensor& tensor, Dice& dice) const {
    std::vector<double> values = tensor.ToDoubles();
    for (double& x : values) x += (dice.OneIn(2) ? 1 : -1) * (error_ * std::abs(x) + 2e-7);
    return Tensor::OfDoubles(tensor.type(), values);
  }

  double error_;
  double drift_;
  std::vector<Tensor> exact_;
  std::vector<Tensor> rounded_;
  int inputs_seen_ = 0;
};

}  // namespace ingot

#endif  // INGOT_GPU_TESTS_CONDITIONING_H_
