#include "gpu/common/import/lower/folder.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"

namespace ingot::lower {
namespace {

// Shapes, axes and scales are small. A damaged file must not exhaust the memory.
constexpr int64_t kMaxFoldedElements = 1 << 24;

}  // namespace

bool Folder::IsConstant(ValueId value) {
  while (is_constant_.size() <= value) {
    const Node& node = graph_.nodes[is_constant_.size()];
    is_constant_.push_back(!node.Is<op::Input>() &&
                           std::all_of(node.inputs.begin(), node.inputs.end(),
                                       [&](ValueId input) { return is_constant_[input]; }));
  }
  return is_constant_[value];
}

absl::StatusOr<Tensor> Folder::Fold(ValueId value) {
  if (!IsConstant(value)) {
    return absl::UnimplementedError(
        "a shape, axis or setting that depends on the values of the inputs is not supported");
  }
  std::vector<ValueId> pending = {value};
  while (!pending.empty()) {
    const ValueId next = pending.back();
    const Node& node = graph_[next];
    if (ElementCount(node.type.shape) > kMaxFoldedElements) {
      return absl::UnimplementedError(absl::StrCat("a shape, axis or setting that comes from ",
                                                   ShapeText(node.type.shape),
                                                   " values is not supported"));
    }
    std::vector<Tensor> arguments;
    for (ValueId input : node.inputs) {
      if (const auto found = folded_.find(input); found != folded_.end()) {
        arguments.push_back(found->second);
      } else {
        pending.push_back(input);
      }
    }
    if (arguments.size() < node.inputs.size()) continue;
    if (!folded_.contains(next)) folded_[next] = Evaluate(node, arguments);
    pending.pop_back();
  }
  return folded_[value];
}

}  // namespace ingot::lower
