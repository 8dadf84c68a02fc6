#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

// Larger constants are equal only if they share their bytes.
constexpr int64_t kMostComparedBytes = 4096;

std::string KeyOf(const Tensor& tensor) {
  if (tensor.is_deferred() || tensor.type().bytes() > kMostComparedBytes)
    return absl::StrCat("at ", absl::Hex(tensor.identity()));
  const auto bytes = tensor.values<char>();
  return "is " + std::string(bytes.begin(), bytes.end());
}

std::string KeyOf(const Expression& expression) {
  std::string key;
  for (const Term& term : expression) {
    absl::StrAppendFormat(&key, "%d %d %d %a %s;", term.op, term.type, term.operand, term.literal,
                          absl::StrJoin(term.arguments, ","));
  }
  return key;
}

std::string KeyOf(const op::View& view) {
  std::string key = absl::StrFormat("%d %a", view.border, view.fill);
  for (const op::View::Axis& axis : view.axes)
    absl::StrAppend(&key, " ", axis.source, "*", axis.step);
  for (const Size& start : view.start) absl::StrAppend(&key, " +", start.Key());
  return key;
}

// What the node's type and inputs leave open. Nothing for layers, which models do not repeat.
std::optional<std::string> SettingsOf(const Node& node) {
  if (const auto* constant = node.As<op::Constant>()) return KeyOf(constant->tensor);
  if (const auto* map = node.As<op::Map>()) return KeyOf(map->expression);
  if (const auto* view = node.As<op::View>()) return KeyOf(*view);
  if (const auto* range = node.As<op::Range>())
    return absl::StrCat(range->step, " ", range->start.Key());
  if (const auto* concat = node.As<op::Concat>()) return absl::StrCat(concat->axis);
  if (const auto* gather = node.As<op::Gather>()) return absl::StrCat(gather->axis);
  if (const auto* scan = node.As<op::Scan>())
    return absl::StrFormat("%d %d", scan->combine, scan->axis);
  if (const auto* reduce = node.As<op::Reduce>())
    return absl::StrFormat("%d %s", reduce->combine, absl::StrJoin(reduce->axes, ","));
  if (node.Is<op::Reshape>() || node.Is<op::MatMul>()) return "";
  return std::nullopt;
}

// These take no launch, and fuse better with one user each.
bool IsFree(const Node& node) {
  return node.inputs.empty() || node.Is<op::View>() || node.Is<op::Reshape>();
}

}  // namespace

absl::StatusOr<Graph> MergeEqualNodes(const Graph& graph) {
  std::map<std::string, ValueId> known;
  std::vector<ValueId> first(graph.size());  // For each value, the earliest that equals it.
  for (ValueId value = 0; value < graph.size(); ++value) {
    const Node& node = graph[value];
    first[value] = value;
    const std::optional<std::string> settings = SettingsOf(node);
    if (!settings) continue;
    const Origin& origin = graph.origins[node.origin];
    std::string key = absl::StrFormat("%d %d %d %d", node.op.index(), node.type.scalar, origin.kept,
                                      origin.least_weight_bits);
    for (const Size& size : node.type.shape) absl::StrAppend(&key, " x", size.Key());
    for (const ValueId input : node.inputs) absl::StrAppend(&key, " %", first[input]);
    first[value] = known.emplace(absl::StrCat(key, " | ", *settings), value).first->second;
  }
  std::vector<ValueId> renamed(graph.size());
  return Rewrite(graph, [&](Builder& builder, const Node& node, ValueId old) {
    return renamed[old] =
               first[old] == old || IsFree(node) ? Keep(builder, node) : renamed[first[old]];
  });
}

}  // namespace ingot
