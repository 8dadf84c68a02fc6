#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/onnx/node.h"
#include "gpu/common/import/onnx/proto.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/value_type.h"

// Control flow and sequences. All are unrolled while importing.
namespace ingot::onnx {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.

namespace {

Results ImportIf(Node& node) {
  const GraphProto& if_true = node.Body("then_branch");
  const GraphProto& if_false = node.Body("else_branch");
  return node.scope().Call(node[0].Int() != 0 ? if_true : if_false, {});
}

// Runs a body once. Its first results replace `state`, and the rest are added to `collected`.
bool Turn(Node& node, const GraphProto& body, const std::vector<Value>& arguments,
          std::vector<Value>& state, std::vector<std::vector<Value>>& collected) {
  const std::vector<Value> results = node.scope().Call(body, arguments);
  if (!node.Require(results.size() >= state.size(), "the body has too few outputs")) return false;
  std::copy_n(results.begin(), state.size(), state.begin());
  collected.resize(results.size() - state.size());
  for (size_t i = 0; i < collected.size(); ++i) collected[i].push_back(results[state.size() + i]);
  return true;
}

Results ImportLoop(Node& node) {
  Lowering& graph = node.graph();
  const GraphProto& body = node.Body("body");
  const int64_t limit = node.Has(0) ? node[0].Int() : INT64_MAX;
  std::vector<Value> state = node.Inputs(2);
  state.insert(state.begin(), node.Has(1) ? node[1] : graph.Filled({ScalarType::kBool, {}}, 1));
  std::vector<std::vector<Value>> collected;
  for (int64_t turn = 0; turn < limit && (!node.Has(1) || state[0].Int() != 0); ++turn) {
    std::vector<Value> arguments = state;
    arguments.insert(arguments.begin(), graph.Integers({turn}).Reshape({}));
    if (!Turn(node, body, arguments, state, collected)) break;
  }
  state.erase(state.begin());
  for (const std::vector<Value>& slices : collected) state.push_back(Stack(slices, 0));
  return state;
}

Results ImportScan(Node& node) {
  if (node.opset() < 9) return node.Refuse("the form of set 8");
  const GraphProto& body = node.Body("body");
  const int64_t count = node.Int("num_scan_inputs");
  if (count < 1 || count > node.input_count())
    return node.Invalid("num_scan_inputs is out of range");
  const auto entry = [](const Shape& list, size_t i) { return i < list.size() ? list[i] : 0; };
  const Shape input_axes = node.Ints("scan_input_axes");
  const Shape input_directions = node.Ints("scan_input_directions");
  const Shape output_axes = node.Ints("scan_output_axes");
  const Shape output_directions = node.Ints("scan_output_directions");
  std::vector<Value> state = node.Inputs();
  const std::vector<Value> scanned(state.end() - count, state.end());
  state.erase(state.end() - count, state.end());
  std::vector<std::vector<Value>> collected;
  const int64_t turns = node.graph().Fixed(scanned[0].size(entry(input_axes, 0)),
                                           "the number of turns, which are unrolled,");
  for (int64_t turn = 0; turn < turns; ++turn) {
    std::vector<Value> arguments = state;
    for (size_t i = 0; i < scanned.size(); ++i) {
      arguments.push_back(scanned[i].At(entry(input_axes, i),
                                        entry(input_directions, i) != 0 ? turns - 1 - turn : turn));
    }
    if (!Turn(node, body, arguments, state, collected)) break;
  }
  for (size_t i = 0; i < collected.size(); ++i) {
    if (entry(output_directions, i) != 0) std::reverse(collected[i].begin(), collected[i].end());
    state.push_back(Stack(collected[i], entry(output_axes, i)));
  }
  return state;
}

std::vector<Value> Elements(Node& node) { return node.scope().ElementsOf(node[0]); }

// The position in input `index`, among `size` elements; it must come out below `end`.
std::optional<int64_t> Position(Node& node, int index, size_t size, size_t end) {
  int64_t position = node[index].Int();
  if (position < 0) position += static_cast<int64_t>(size);
  if (!node.Require(position >= 0 && position < end, "the position is outside the sequence"))
    return std::nullopt;
  return position;
}

Results ImportSequenceConstruct(Node& node) {
  node.Ignore("dtype");
  return node.scope().MakeSequence(node.Inputs());
}

Results ImportSequenceLength(Node& node) {
  return node.graph().Filled({ScalarType::kInt64, {}}, static_cast<double>(Elements(node).size()));
}

Results ImportSequenceAt(Node& node) {
  const std::vector<Value> elements = Elements(node);
  const std::optional<int64_t> at = Position(node, 1, elements.size(), elements.size());
  return at ? elements[*at] : node.Failed();
}

Results ImportSequenceInsert(Node& node) {
  std::vector<Value> elements = Elements(node);
  const std::optional<int64_t> at =
      node.Has(2) ? Position(node, 2, elements.size(), elements.size() + 1) : elements.size();
  if (at) elements.insert(elements.begin() + *at, node[1]);
  return node.scope().MakeSequence(std::move(elements));
}

Results ImportSplitToSequence(Node& node) {
  constexpr int64_t kMaxParts = 1 << 16;
  const int64_t axis = node.Int("axis", 0);
  const bool squeezes = !node.Flag("keepdims", true) && !node.Has(1);
  Sizes sizes = node.Has(1) ? node[1].AsSizes() : Sizes{1};
  if (!node.Has(1) || node[1].rank() == 0) {
    const int64_t whole = node[0].FixedSize(axis);
    const int64_t chunk = sizes.empty() ? 0 : node.graph().Fixed(sizes[0], "the size of the parts");
    if (chunk <= 0 || whole / chunk > kMaxParts)
      return node.Invalid("the size of the parts is out of range");
    sizes.assign(whole / chunk, chunk);
    if (whole % chunk != 0) sizes.push_back(whole % chunk);
  }
  std::vector<Value> parts = Split(node[0], axis, sizes);
  for (Value& part : parts) part = squeezes ? Squeeze(part, {axis}) : part;
  return node.scope().MakeSequence(std::move(parts));
}

Results ImportConcatFromSequence(Node& node) {
  const std::vector<Value> elements = Elements(node);
  if (elements.empty()) return node.Invalid("the sequence is empty");
  return node.Flag("new_axis") ? Stack(elements, node.Int("axis"))
                               : Concat(elements, node.Int("axis"));
}

constexpr Operator kOperators[] = {
    {"ConcatFromSequence", ImportConcatFromSequence},
    {"If", ImportIf, "The condition is constant."},
    {"Loop", ImportLoop, "The number of turns does not depend on the inputs' values."},
    {"Scan", ImportScan, "From set 9 on."},
    {"SequenceAt", ImportSequenceAt},
    {"SequenceConstruct", ImportSequenceConstruct},
    {"SequenceEmpty", ImportSequenceConstruct},
    {"SequenceInsert", ImportSequenceInsert},
    {"SequenceLength", ImportSequenceLength},
    {"SplitToSequence", ImportSplitToSequence},
};

}  // namespace

absl::Span<const Operator> SequenceOperators() { return kOperators; }

}  // namespace ingot::onnx
