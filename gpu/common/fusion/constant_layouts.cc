#include "gpu/common/fusion/constant_layouts.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "gpu/common/fusion/task_limits.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

// A second copy of a smaller constant costs too little to give up a kernel's own packing, or
// digits.
constexpr int64_t kFewestElements = 1 << 16;
constexpr int64_t kComparedElements = 1 << 10;

bool IsTable(const Graph& graph, ValueId value, const std::vector<ValueId>& users) {
  return graph[value].Is<op::Constant>() &&
         std::all_of(users.begin(), users.end(), [&](ValueId user) {
           return user != kOutputUser && graph[user].Is<op::Gather>() &&
                  graph[user].inputs[0] == value;
         });
}

bool IsWeightsOf(const Graph& graph, ValueId value, ValueId user) {
  return user != kOutputUser && graph[user].Is<op::MatMul>() && graph[user].inputs[1] == value;
}

// A sample decides, as only memory is at stake: constants are merged by their packed bytes.
bool IsTransposeOf(const Node& weights, const Node& table) {
  const Shape shape = weights.type.shape.value();
  if (!weights.Is<op::Constant>() || ElementCount(table.type.shape) != ElementCount(shape) ||
      table.type.shape.back() != shape[1] || shape[0] != 1) {
    return false;
  }
  const Tensor columns = weights.As<op::Constant>()->tensor.Loaded();
  const Tensor rows = table.As<op::Constant>()->tensor.Loaded();
  for (int64_t i = 0; i < rows.size(); i += rows.size() / kComparedElements + 1) {
    if (rows.DoubleAt(i) != columns.DoubleAt(i % shape[1] * shape[2] + i / shape[1])) return false;
  }
  return true;
}

}  // namespace

void ChooseConstantLayouts(const Graph& graph, const Widths& widths, const GpuInfo& info,
                           const compiler::Options& options, Layouts& layouts) {
  const std::vector<std::vector<ValueId>> users = Users(graph);
  std::vector<ValueId> tables;
  std::vector<ValueId> weights;
  for (ValueId value = 0; value < graph.size(); ++value) {
    const Node& node = graph[value];
    if (!node.IsConstant()) continue;
    TensorLayout& layout = layouts[value].emplace(
        TensorLayout::Dense(node.type.shape, ComputedType(node.type.scalar)));
    if (SuitsConstantBuffer(node, info)) layout.storage = StorageKind::kConstantBuffer;
    if (ElementCount(node.type.shape).value() < kFewestElements) continue;
    // Each product of bytes has its own.
    if (node.Is<op::Constant>() && node.type.scalar == ScalarType::kInt8) continue;
    if (IsTable(graph, value, users[value])) {
      tables.push_back(value);
      if (IsFloat(node.type.scalar) && !widths[value].is_wide) layout.scalar = ScalarType::kFloat16;
    } else if (std::all_of(users[value].begin(), users[value].end(),
                           [&](ValueId user) { return IsWeightsOf(graph, value, user); })) {
      weights.push_back(value);
    }
  }

  for (const ValueId value : weights) {
    const Node& node = graph[value];
    const auto differs = [&](ValueId user) {
      return graph[user].type != graph[users[value][0]].type;
    };
    const auto is_tied = [&](ValueId table) { return IsTransposeOf(node, graph[table]); };
    if (!options.shares_weights &&
        std::none_of(users[value].begin(), users[value].end(), differs) &&
        std::none_of(tables.begin(), tables.end(), is_tied)) {
      continue;
    }
    const bool is_half = node.type.scalar == ScalarType::kFloat32 &&
                         std::all_of(users[value].begin(), users[value].end(), [&](ValueId user) {
                           return MayRoundOperand(graph, widths, user, 1);
                         });
    layouts[value] = TensorLayout::SlicesInnermost(
        node.type.shape, is_half ? ScalarType::kFloat16 : layouts[value]->scalar, 1);
  }
}

}  // namespace ingot
