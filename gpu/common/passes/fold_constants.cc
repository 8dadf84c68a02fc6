#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/ir/cost.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/passes/fold_quantized.h"
#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

// A broadcast is free while it is a View, but fills the file and the device once it is folded.
constexpr int64_t kAlwaysFoldedElements = 1 << 16;
constexpr int64_t kLargestGrowth = 8;
// Growth compounds, so a result above this must also be in proportion to all the constants.
constexpr int64_t kLargeElements = 1 << 22;

// What one pass may spend on all nodes together: a base, and more for each element of the graph's
// constants. Every result is held until the pass ends. Winograd's transform, the dearest work that
// is usual, takes about 40 steps and 10 elements for each weight.
constexpr int64_t kBaseSteps = 1 << 30;
constexpr int64_t kStepsForElement = 256;
constexpr int64_t kBaseElements = 1 << 28;
constexpr int64_t kElementsForElement = 32;

ValueId AddConstant(Builder& builder, Tensor tensor) {
  if (auto quantized = AsQuantized(tensor)) return builder.Add(*std::move(quantized), {});
  return builder.Constant(std::move(tensor));
}

// Whether it costs so little that it can be done again whenever the result is read.
bool OnlyCopies(const Node& node) {
  const auto* map = node.As<op::Map>();
  return node.Is<op::View>() ||
         (map != nullptr && map->expression.size() == 2 && map->expression[1].op == MapOp::kCast);
}

// Whether its values are made anew whenever they are read.
bool NeedsExpanding(const Node& node) {
  const auto* constant = node.As<op::Constant>();
  return constant == nullptr || constant->tensor.is_deferred();
}

// Whether it makes the same of its inputs in every run.
bool IsSameInEveryRun(const Node& node) {
  if (const auto* view = node.As<op::View>(); view && !view->start.is_fixed()) return false;
  if (const auto* range = node.As<op::Range>(); range && !range->start.is_fixed()) return false;
  return node.type.shape.is_fixed();
}

// Takes `amount` from `budget`, unless that has less.
bool Spend(int64_t amount, int64_t& budget) {
  if (amount > budget) return false;
  budget -= amount;
  return true;
}

std::string KeyOfCopy(const Node& node) {
  std::string key = absl::StrCat(NameOf(node.type.scalar), " ", ShapeText(node.type.shape));
  if (const auto* constant = node.As<op::Constant>())
    return absl::StrCat(key, " at ", absl::Hex(constant->tensor.identity()));
  absl::StrAppend(&key, " of ", node.inputs[0]);
  if (const auto* view = node.As<op::View>()) {
    for (const op::View::Axis& axis : view->axes)
      absl::StrAppend(&key, " ", axis.source, "*", axis.step);
    for (const Size& start : view->start) absl::StrAppend(&key, " +", start.Key());
    absl::StrAppend(&key, " ", static_cast<int>(view->border), " ",
                    std::bit_cast<int64_t>(view->fill));
  }
  return key;
}

class ConstantFolder {
 public:
  explicit ConstantFolder(int64_t stored_elements)
      : largest_result_(std::max(kLargeElements, kLargestGrowth * stored_elements)),
        steps_left_(kBaseSteps + kStepsForElement * stored_elements),
        elements_left_(kBaseElements + kElementsForElement * stored_elements) {}

  ValueId Fold(Builder& builder, const Node& node) {
    if (const auto* constant = node.As<op::Constant>())
      return AddConstant(builder, constant->tensor);
    if (node.IsGiven() || !IsSameInEveryRun(node)) return Keep(builder, node);
    std::vector<const Node*> inputs;
    int64_t input_elements = 0;
    int64_t expanded_elements = 0;
    for (const ValueId value : node.inputs) {
      const Node& input = builder.node(value);
      if (!input.IsConstant()) return Keep(builder, node);
      inputs.push_back(&input);
      input_elements += ElementCount(input.type.shape.value());
      if (NeedsExpanding(input)) expanded_elements += ElementCount(input.type.shape.value());
    }
    const int64_t elements = ElementCount(node.type.shape.value());
    const int64_t limit =
        std::clamp(kLargestGrowth * input_elements, kAlwaysFoldedElements, largest_result_);
    if (elements > limit) return Keep(builder, node);

    const auto* sole_input = inputs.size() == 1 ? inputs[0]->As<op::Constant>() : nullptr;
    if (sole_input != nullptr && node.Is<op::Reshape>()) {
      return builder.Reshape(node.inputs[0], node.type.shape);
    }
    if (!Spend(std::max(CostToEvaluate(builder.graph(), node), elements), steps_left_)) {
      return Keep(builder, node);
    }
    if (auto quantized = FoldQuantized(node, inputs)) return builder.Add(*std::move(quantized), {});

    if (!Spend(elements, elements_left_)) return Keep(builder, node);
    std::vector<Tensor> values;
    const auto is_plain = [](const Node* input) { return input->Is<op::Constant>(); };
    if (node.Is<op::Concat>() ? std::ranges::all_of(inputs, is_plain)
                              : sole_input != nullptr && OnlyCopies(node)) {
      for (const Node* input : inputs) values.push_back(input->As<op::Constant>()->tensor);
      return AddConstant(builder, EvaluateLater(node, std::move(values)));
    }
    if (!Spend(expanded_elements, steps_left_)) return Keep(builder, node);
    values.reserve(inputs.size());
    for (const Node* input : inputs) values.push_back(Evaluate(*input, {}));
    return AddConstant(builder, Evaluate(node, values));
  }

 private:
  int64_t largest_result_;
  int64_t steps_left_;
  int64_t elements_left_;
};

}  // namespace

absl::StatusOr<Graph> FoldConstants(const Graph& graph) {
  int64_t stored = 0;
  for (const Node& node : graph.nodes) {
    if (node.IsConstant()) stored += ElementCount(node.type.shape.value());
  }
  ConstantFolder folder(stored);
  // Each use of shared weights rearranges them for itself. Equal rearrangements become one
  // constant.
  std::map<std::string, ValueId> copies;
  return Rewrite(graph, [&](Builder& builder, const Node& node, ValueId /*old*/) {
    const bool is_copy = node.Is<op::Constant>() ||
                         ((OnlyCopies(node) || node.Is<op::Reshape>()) &&
                          builder.node(node.inputs[0]).IsConstant() && node.type.shape.is_fixed());
    if (!is_copy) return folder.Fold(builder, node);
    const auto [known, is_new] = copies.try_emplace(KeyOfCopy(node));
    if (is_new) known->second = folder.Fold(builder, node);
    return known->second;
  });
}

}  // namespace ingot
