#include "gpu/common/fusion/find_decoding.h"

#include <map>
#include <set>
#include <vector>

#include "gpu/common/fusion/task_limits.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/kernels/families.h"
#include "gpu/common/passes/rewrite.h"
#include "gpu/common/task/task.h"

namespace ingot {
namespace {

constexpr int kMostMaps = 8;

class Finder {
 public:
  explicit Finder(const Graph& graph) : graph_(graph), users_(Users(graph)) {}

  ValueId SoftmaxBefore(ValueId product) const {
    ValueId value = graph_[product].inputs[0];
    const Size& keys = graph_[value].type.shape.back();
    while (users_[value].size() == 1 && graph_[value].Is<op::Reshape>())
      value = graph_[value].inputs[0];
    const Node& node = graph_[value];
    const auto* softmax = node.As<op::Softmax>();
    return users_[value].size() == 1 && softmax != nullptr && !softmax->logarithm &&
                   softmax->axis + 1 == node.type.rank() && node.type.shape.back() == keys
               ? value
               : kNoValue;
  }

  // The product of this shape that `value` is made from, element by element.
  ValueId ScoresBefore(ValueId value, const Sizes& shape, int maps_left = kMostMaps) const {
    const Node& node = graph_[value];
    if (users_[value].size() != 1) return kNoValue;
    if (node.Is<op::MatMul>())
      return node.type.shape == shape && IsFloat(node.type.scalar) ? value : kNoValue;
    if (node.Is<op::Reshape>()) return ScoresBefore(node.inputs[0], shape, maps_left);
    for (int i = 0; node.Is<op::Map>() && maps_left > 0 && i < node.inputs.size(); ++i) {
      if (graph_[node.inputs[i]].type.shape != node.type.shape) continue;
      const ValueId scores = ScoresBefore(node.inputs[i], shape, maps_left - 1);
      if (scores != kNoValue) return scores;
    }
    return kNoValue;
  }

  std::vector<ValueId> Inner(ValueId product, ValueId softmax, ValueId scores) const {
    std::set<ValueId> inner = OnlyNeededBy(graph_, users_, product, [&](ValueId value) {
      const Node& node = graph_[value];
      return value == softmax || value == scores || node.Is<op::View>() || node.Is<op::Reshape>() ||
             node.Is<op::Map>() || (node.Is<op::Concat>() && node.inputs.size() <= kMostReadParts);
    });
    inner.erase(product);
    return {inner.begin(), inner.end()};
  }

 private:
  const Graph& graph_;
  std::vector<std::vector<ValueId>> users_;
};

}  // namespace

std::map<ValueId, DecodingAttention> FindDecoding(const Graph& graph, const GpuInfo& info) {
  const Finder finder(graph);
  std::map<ValueId, DecodingAttention> found;
  for (ValueId product = 0; product < graph.size(); ++product) {
    if (!graph[product].Is<op::MatMul>()) continue;
    const ValueId softmax = finder.SoftmaxBefore(product);
    if (softmax == kNoValue) continue;
    const ValueId scores =
        finder.ScoresBefore(graph[softmax].inputs[0], graph[graph[product].inputs[0]].type.shape);
    // The last product of one attention cannot also be the first of another.
    if (scores == kNoValue || found.contains(scores) ||
        !SplitsKeys(graph, {.root = product, .scores = scores}, info)) {
      continue;
    }
    found[product] = {.scores = scores, .inner = finder.Inner(product, softmax, scores)};
  }
  return found;
}

}  // namespace ingot
