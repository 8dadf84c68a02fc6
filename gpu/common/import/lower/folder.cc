#include "gpu/common/import/lower/folder.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/ir/cost.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"

namespace ingot::lower {

bool Folder::IsConstant(ValueId value) {
  while (is_constant_.size() <= value) {
    const Node& node = graph_.nodes[is_constant_.size()];
    is_constant_.push_back(!node.Is<op::Input>() &&
                           std::all_of(node.inputs.begin(), node.inputs.end(),
                                       [&](ValueId input) { return is_constant_[input]; }));
  }
  return is_constant_[value];
}

absl::StatusOr<std::vector<ValueId>> Folder::InputsBehind(ValueId value) {
  std::vector<ValueId> inputs;
  std::set<ValueId> pending = {value};  // The last goes first, so none comes back.
  while (!pending.empty()) {
    const ValueId next = pending.extract(std::prev(pending.end())).value();
    if (IsConstant(next)) continue;
    const Node& node = graph_[next];
    RETURN_IF_ERROR(steps_.Spend(1 + std::ssize(node.inputs)));
    if (node.Is<op::Input>()) inputs.push_back(next);
    pending.insert(node.inputs.begin(), node.inputs.end());
  }
  std::reverse(inputs.begin(), inputs.end());
  return inputs;
}

absl::StatusOr<Tensor> Folder::Fold(ValueId value) {
  if (!IsConstant(value)) {
    return absl::UnimplementedError(
        "a shape, axis or setting that depends on the values of the inputs is not supported");
  }
  std::vector<ValueId> pending = {value};
  while (!pending.empty()) {
    const ValueId next = pending.back();
    if (folded_.contains(next)) {
      pending.pop_back();
      continue;
    }
    const Node& node = graph_[next];
    std::vector<Tensor> arguments;
    for (ValueId input : node.inputs) {
      if (const auto found = folded_.find(input); found != folded_.end()) {
        arguments.push_back(found->second);
      } else {
        pending.push_back(input);
      }
    }
    if (arguments.size() < node.inputs.size()) continue;
    RETURN_IF_ERROR(steps_.Spend(CostToEvaluate(graph_, node)));
    folded_[next] = Evaluate(node, arguments);
  }
  return folded_[value];
}

}  // namespace ingot::lower
