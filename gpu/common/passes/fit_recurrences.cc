#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/rewrite.h"

namespace ingot {
namespace {

using Layer = op::Recurrent;

constexpr int64_t kMostPieces = 4096;

bool ReadsOnlySteps(const Graph& graph, ValueId user, const Size& steps) {
  const auto* view = user == kOutputUser ? nullptr : graph[user].As<op::View>();
  return view != nullptr && IsAtMost(op::ReadRange(*view, 0).second + 1, steps);
}

// Unlike a Slice, this leaves no condition for runs to check.
ValueId Steps(Builder& builder, ValueId value, const Size& first, const Size& count) {
  op::View view = op::IdentityView(builder.shape(value));
  view.start[0] = first;
  view.axes[0].size = count;
  return builder.Add(view, {value});
}

Size StepsInPiece(const Size& steps, int64_t piece, int64_t most) {
  return Size::Min(Size::Max(steps - piece * most, 0), most);
}

// Joins a few pieces at a time and gives them their plain size again, as the sum of many sizes that
// vary would be a long formula.
ValueId Joined(Builder& builder, const std::vector<ValueId>& pieces, const Size& steps,
               int64_t most) {
  constexpr int64_t kJoinedAtOnce = 12;
  if (pieces.size() <= kJoinedAtOnce)
    return Steps(builder, builder.Add(op::Concat{0}, pieces), 0, steps);
  std::vector<ValueId> longer;
  for (auto first = pieces.begin(); first != pieces.end();) {
    const auto end = first + std::min<int64_t>(kJoinedAtOnce, pieces.end() - first);
    const Size length = StepsInPiece(steps, std::ssize(longer), most * kJoinedAtOnce);
    longer.push_back(Joined(builder, {first, end}, length, most));
    first = end;
  }
  return Joined(builder, longer, steps, most * kJoinedAtOnce);
}

// A layer in one direction, as a series of layers of at most `most` steps.
ValueId InPieces(Builder& builder, Layer layer, const std::vector<ValueId>& inputs, int64_t most) {
  const Size steps = builder.shape(inputs[Layer::kSums])[0];
  const int64_t count = DivideRoundUp(steps.max(), most);
  const bool gives_state = std::exchange(layer.gives_state, true);
  std::vector<ValueId> parts(count);
  // One table for all pieces, as a literal in each would give each a kernel of its own.
  ValueId lengths = 0;
  if (layer.has_lengths) {
    const ValueId firsts = builder.Add(op::Range{.count = count, .step = most}, {});
    lengths = builder.Map(MapOp::kSubtract,
                          {inputs[layer.lengths_input()], builder.Reshape(firsts, {count, 1})});
  }
  std::vector<ValueId> own = inputs;
  for (int64_t turn = 0; turn < count; ++turn) {
    const int64_t piece = layer.direction == Layer::Direction::kBackward ? count - 1 - turn : turn;
    const Size length = StepsInPiece(steps, piece, most);
    own[Layer::kSums] = Steps(builder, inputs[Layer::kSums], piece * most, length);
    if (layer.has_lengths) own[layer.lengths_input()] = Steps(builder, lengths, piece, 1);
    const ValueId result = builder.Add(layer, own);
    parts[piece] = Steps(builder, result, 0, length);
    own[Layer::kStart] = Steps(builder, result, length, layer.states());
  }
  const ValueId outputs = Joined(builder, parts, steps, most);
  return gives_state ? builder.Add(op::Concat{0}, {outputs, own[Layer::kStart]}) : outputs;
}

// The two directions go through their pieces in opposite orders.
ValueId EachDirectionInPieces(Builder& builder, const Layer& both,
                              const std::vector<ValueId>& inputs, int64_t most) {
  std::vector<ValueId> results;
  for (const int direction : {0, 1}) {
    Layer layer = both;
    layer.direction = direction == 0 ? Layer::Direction::kForward : Layer::Direction::kBackward;
    std::vector<ValueId> own = inputs;
    for (int i = 0; i < own.size(); ++i) {
      if (layer.has_lengths && i == layer.lengths_input()) continue;
      own[i] = builder.Slice(own[i], i == Layer::kSums || i == Layer::kStart ? 2 : 0, direction, 1);
    }
    results.push_back(InPieces(builder, layer, own, most));
  }
  return builder.Add(op::Concat{2}, results);
}

}  // namespace

absl::StatusOr<Graph> FitRecurrences(const Graph& graph,
                                     absl::FunctionRef<int64_t(const Node&)> most_steps) {
  const std::vector<std::vector<ValueId>> users = Users(graph);
  return Rewrite(graph, [&](Builder& builder, const Node& node, ValueId old) {
    if (!node.Is<Layer>()) return Keep(builder, node);
    Layer layer = *node.As<Layer>();
    const Size steps = builder.shape(node.inputs[Layer::kSums])[0];
    layer.gives_state &= !std::all_of(users[old].begin(), users[old].end(), [&](ValueId user) {
      return ReadsOnlySteps(graph, user, steps);
    });
    const int64_t most = most_steps(graph[old]);
    if (steps.max() <= most) return builder.Add(layer, node.inputs);
    if (steps.max() > most * kMostPieces) {
      return builder.Fail(absl::UnimplementedError(absl::StrCat(
          "it may take ", steps.max(),
          " steps, but this device ends long loops, and so takes at most ", most * kMostPieces)));
    }
    return layer.directions() == 1 ? InPieces(builder, layer, node.inputs, most)
                                   : EachDirectionInPieces(builder, layer, node.inputs, most);
  });
}

}  // namespace ingot
