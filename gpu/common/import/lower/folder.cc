#include "gpu/common/import/lower/folder.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/import/lower/size_arithmetic.h"
#include "gpu/common/ir/cost.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/symbols.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/value_type.h"

namespace ingot::lower {

bool IsSmall(const ValueType& type) {
  constexpr int64_t kMostExpressions = 64;
  return type.shape.is_fixed() && ElementCount(type.shape).value() <= kMostExpressions;
}

Folder::Kind Folder::KindOf(ValueId value) {
  while (kinds_.size() <= value) {
    const auto next = static_cast<ValueId>(kinds_.size());
    const Node& node = graph_[next];
    Kind kind = node.Is<op::Input>()       ? Kind::kOfInputs
                : SizesIn(node).is_fixed() ? Kind::kConstant
                                           : Kind::kOfSizes;
    for (ValueId input : node.inputs) kind = std::max(kind, kinds_[input]);
    kinds_.push_back(kind);
    if (kind != Kind::kOfSizes) continue;
    if (std::optional<SizeElements> elements = Express(node))
      expressions_[next] = *std::move(elements);
  }
  return kinds_[value];
}

std::optional<SizeElements> Folder::Express(const Node& node) {
  if (!IsSmall(node.type)) return std::nullopt;
  std::vector<SizeElements> inputs;
  for (ValueId input : node.inputs) {
    std::optional<SizeElements> elements = Elements(input);
    if (!elements) return std::nullopt;
    inputs.push_back(*std::move(elements));
  }
  return EvaluateOnSizes(graph_, node, inputs, steps_);
}

const SizeElements* Folder::Expressions(ValueId value) {
  if (KindOf(value) != Kind::kOfSizes) return nullptr;
  const auto found = expressions_.find(value);
  return found == expressions_.end() ? nullptr : &found->second;
}

std::optional<SizeElements> Folder::Elements(ValueId value) {
  if (const SizeElements* known = Expressions(value)) return *known;
  if (!IsConstant(value) || !IsSmall(graph_[value].type)) return std::nullopt;
  const absl::StatusOr<Tensor> tensor = Fold(value);
  return tensor.ok() ? ElementsOf(*tensor) : std::nullopt;
}

absl::StatusOr<Folder::Sources> Folder::SourcesOf(ValueId value) {
  Sources sources;
  std::set<ValueId> pending = {value};  // The last goes first, so none comes back.
  while (!pending.empty()) {
    const ValueId next = pending.extract(std::prev(pending.end())).value();
    if (IsConstant(next)) continue;
    const Node& node = graph_[next];
    RETURN_IF_ERROR(steps_.Spend(1 + std::ssize(node.inputs)));
    if (node.Is<op::Input>()) sources.inputs.push_back(next);
    for (const Size& size : SizesIn(node)) {
      for (const Symbol& symbol : size.Symbols()) sources.symbols[symbol.id] = symbol;
    }
    pending.insert(node.inputs.begin(), node.inputs.end());
  }
  std::reverse(sources.inputs.begin(), sources.inputs.end());
  return sources;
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
