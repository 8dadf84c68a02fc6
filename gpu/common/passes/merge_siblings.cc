#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "gpu/common/ir/matching.h"
#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

// Each part of the result can then still be read eight halves at a time.
constexpr int64_t kChannelMultiple = 8;
constexpr int kLongestTail = 16;

// A convolution or product with the element-wise work that follows it alone. That must be merged
// too, or it would need launches of its own.
struct Sibling {
  std::vector<ValueId> nodes;  // The first has the weights, and only the last has other users.
  int channel_axis = 0;
  int weight_axis = 0;  // That counts the same channels.
};

class Merger {
 public:
  explicit Merger(const Graph& graph) : graph_(graph), users_(Users(graph)) {}

  absl::StatusOr<Graph> Run() && {
    std::map<std::string, std::vector<Sibling>> families;
    for (ValueId value = 0; value < graph_.size(); ++value) {
      if (const std::optional<Sibling> sibling = SiblingAt(value)) {
        families[Likeness(*sibling)].push_back(*sibling);
      }
    }
    std::map<ValueId, const std::vector<Sibling>*> eldest;
    for (const auto& [likeness, family] : families) {
      if (family.size() > 1) eldest[family[0].nodes[0]] = &family;
    }
    return Rewrite(graph_, [&](Builder& builder, const Node& node, ValueId old) {
      if (eldest.contains(old)) Merge(builder, node.inputs[0], *eldest[old]);
      return parts_.contains(old) ? parts_[old] : Keep(builder, node);
    });
  }

 private:
  static int PlaceIn(const Sibling& sibling, ValueId value) {
    const auto found = std::find(sibling.nodes.begin(), sibling.nodes.end(), value);
    return found == sibling.nodes.end() ? -1 : static_cast<int>(found - sibling.nodes.begin());
  }

  bool IsScalar(ValueId value) const { return ElementCount(graph_[value].type.shape) == 1; }

  // Whether it is a Map of the sibling's values, and of constants that differ only by channel.
  bool Continues(const Sibling& sibling, ValueId value) const {
    if (value == kOutputUser || !graph_[value].Is<op::Map>()) return false;
    const std::vector<ValueId>& inputs = graph_[value].inputs;
    return std::all_of(inputs.begin(), inputs.end(), [&](ValueId input) {
      const Sizes& shape = graph_[input].type.shape;
      return PlaceIn(sibling, input) >= 0 || (graph_[input].Is<op::Constant>() &&
                                              ElementCount(shape) == shape[sibling.channel_axis]);
    });
  }

  // Such a user costs nothing after a convolution of its own, but a launch after a part of one.
  bool JoinsWrite(ValueId user) const {
    while (user != kOutputUser && users_[user].size() == 1 &&
           (graph_[user].Is<op::View>() || graph_[user].Is<op::Reshape>())) {
      user = users_[user][0];
    }
    return user == kOutputUser || graph_[user].Is<op::Map>() || graph_[user].Is<op::Concat>();
  }

  std::optional<Sibling> SiblingAt(ValueId value) const {
    const Node& node = graph_[value];
    const auto* conv = node.As<op::Conv>();
    if (conv != nullptr ? conv->groups != 1 : !node.Is<op::MatMul>()) return std::nullopt;
    // One row waits for memory once in each launch, and its reader takes what follows for free.
    const bool is_one_row =
        conv == nullptr &&
        ElementCount(Sizes(node.type.shape.begin(), node.type.shape.end() - 1)).min() <= 1;
    // Merging would copy weights that are shared.
    if (users_[node.inputs[1]].size() != 1 ||
        !std::all_of(node.inputs.begin() + 1, node.inputs.end(), [&](ValueId input) {
          return is_one_row ? graph_[input].IsConstant() : graph_[input].Is<op::Constant>();
        })) {
      return std::nullopt;
    }
    const int last = node.type.rank() - 1;
    Sibling sibling =
        conv != nullptr
            ? Sibling{.nodes = {value}, .channel_axis = conv->channel_axis, .weight_axis = 0}
            : Sibling{.nodes = {value}, .channel_axis = last, .weight_axis = last};
    if (node.type.shape[sibling.channel_axis] % kChannelMultiple != 0) return std::nullopt;

    std::vector<ValueId> waiting = users_[value];
    while (!waiting.empty() && sibling.nodes.size() < kLongestTail) {
      const ValueId next = *std::min_element(waiting.begin(), waiting.end());
      if (!Continues(sibling, next) ||
          (is_one_row && ArgumentsOf(graph_[next], MapOp::kAdd).empty())) {
        break;
      }
      sibling.nodes.push_back(next);
      std::erase(waiting, next);
      waiting.insert(waiting.end(), users_[next].begin(), users_[next].end());
    }
    if (waiting != users_[sibling.nodes.back()] ||
        (!is_one_row && std::all_of(waiting.begin(), waiting.end(),
                                    [this](ValueId user) { return JoinsWrite(user); }))) {
      return std::nullopt;
    }
    return sibling;
  }

  // Equal for those that can be merged.
  std::string Likeness(const Sibling& sibling) const {
    const Node& first = graph_[sibling.nodes[0]];
    Sizes weights = graph_[first.inputs[1]].type.shape;
    weights[sibling.weight_axis] = 0;
    std::string text = absl::StrCat(first.inputs[0], " ", first.inputs.size(), " ",
                                    sibling.channel_axis, " ", ShapeText(weights));
    const auto* quantized = graph_[first.inputs[1]].As<op::Quantized>();
    if (quantized != nullptr)
      absl::StrAppend(&text, " bits ", quantized->bits, " ", quantized->block.end()[-2]);
    if (const auto* conv = first.As<op::Conv>()) {
      for (const op::Window& w : conv->windows) {
        absl::StrAppend(&text, " window ", w.stride, " ", w.dilation, " ", w.pad_before, " ",
                        w.pad_after);
      }
    }
    for (const ValueId value : sibling.nodes) {
      absl::StrAppendFormat(&text, " kept %d", graph_.origins[graph_[value].origin].kept);
    }
    for (int i = 1; i < sibling.nodes.size(); ++i) {
      const Node& map = graph_[sibling.nodes[i]];
      for (const Term& term : map.As<op::Map>()->expression) {
        absl::StrAppendFormat(&text, " term %d %d %d %a %s", term.op, term.type, term.operand,
                              term.literal, absl::StrJoin(term.arguments, ","));
      }
      for (const ValueId input : map.inputs) {
        absl::StrAppend(&text, " input ", PlaceIn(sibling, input));
        if (!IsScalar(input)) continue;
        absl::StrAppendFormat(&text, " %a", graph_[input].As<op::Constant>()->tensor.DoubleAt(0));
      }
    }
    return text;
  }

  // The constant that each sibling has at this place, as one.
  ValueId Joined(Builder& builder, const std::vector<Sibling>& family, int place, int input) const {
    std::vector<ValueId> parts;
    for (const Sibling& sibling : family) {
      const ValueId constant = graph_[sibling.nodes[place]].inputs[input];
      parts.push_back(builder.Add(graph_[constant].op, {}));
      if (IsScalar(constant)) return parts[0];
    }
    const int axis = place > 0 ? family[0].channel_axis : family[0].weight_axis;
    return builder.Add(op::Concat{axis}, parts);
  }

  void Merge(Builder& builder, ValueId source, const std::vector<Sibling>& family) {
    const Sibling& model = family[0];
    std::vector<ValueId> merged;
    for (int place = 0; place < model.nodes.size(); ++place) {
      Node node = graph_[model.nodes[place]];
      for (int i = 0; i < node.inputs.size(); ++i) {
        const int earlier = PlaceIn(model, node.inputs[i]);
        if (place == 0 && i == 0) {
          node.inputs[i] = source;
        } else {
          node.inputs[i] = earlier >= 0 ? merged[earlier] : Joined(builder, family, place, i);
        }
      }
      builder.ResumeOrigin(node.origin);
      merged.push_back(Keep(builder, node));
    }
    Size start = 0;
    for (const Sibling& sibling : family) {
      const Size& channels = graph_[sibling.nodes[0]].type.shape[model.channel_axis];
      builder.ResumeOrigin(graph_[sibling.nodes[0]].origin);
      parts_[sibling.nodes.back()] =
          builder.Slice(merged.back(), model.channel_axis, start, channels);
      start += channels;
    }
  }

  const Graph& graph_;
  std::vector<std::vector<ValueId>> users_;
  std::map<ValueId, ValueId> parts_;  // The new value for the last node of each merged sibling.
};

}  // namespace

absl::StatusOr<Graph> MergeSiblings(const Graph& graph) { return Merger(graph).Run(); }

}  // namespace ingot
