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

// Sequences, which exist only while importing.
namespace ingot::onnx {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.

namespace {

Sequence Whole(Node& node, Value token) {
  Sequence sequence = node.scope().SequenceOf(token);
  if (sequence.unseen != 0) node.Refuse("reading a sequence in the loop that builds it");
  return sequence;
}

std::vector<Value> Elements(Node& node, Value token) {
  Sequence sequence = Whole(node, token);
  if (!sequence.stack) return std::move(sequence.elements);
  std::vector<Value> elements = sequence.leading;
  const int64_t count = node.graph().Fixed(sequence.stack->size(0), "the length of the sequence");
  for (int64_t i = 0; i < count && node.graph().ok(); ++i)
    elements.push_back(sequence.stack->At(0, i));
  elements.insert(elements.end(), sequence.elements.begin(), sequence.elements.end());
  return elements;
}

Value ListOf(Node& node, std::vector<Value> elements) {
  return node.scope().MakeSequence({.elements = std::move(elements)});
}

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
  return ListOf(node, node.Inputs());
}

Results ImportSequenceLength(Node& node) {
  const Sequence sequence = Whole(node, node[0]);
  const Size stacked = sequence.stack ? sequence.stack->size(0) : 0;
  return node.graph().SizeValue(
      std::ssize(sequence.leading) + stacked + std::ssize(sequence.elements), ScalarType::kInt64);
}

Results ImportSequenceAt(Node& node) {
  const Sequence sequence = Whole(node, node[0]);
  if (sequence.stack || (!node[1].IsConstant() && !sequence.elements.empty()))
    return Take(sequence.Stacked(), node[1].Reshape({}), 0);
  const std::vector<Value> elements = Elements(node, node[0]);
  const std::optional<int64_t> at = Position(node, 1, elements.size(), elements.size());
  return at ? elements[*at] : node.Failed();
}

Results ImportSequenceInsert(Node& node) {
  if (!node.Has(2)) {
    Sequence sequence = node.scope().SequenceOf(node[0]);
    sequence.elements.push_back(node[1]);
    return node.scope().MakeSequence(std::move(sequence));
  }
  std::vector<Value> elements = Elements(node, node[0]);
  const std::optional<int64_t> at = Position(node, 2, elements.size(), elements.size() + 1);
  if (at) elements.insert(elements.begin() + *at, node[1]);
  return ListOf(node, std::move(elements));
}

Results ImportSequenceErase(Node& node) {
  std::vector<Value> elements = Elements(node, node[0]);
  if (elements.empty()) return node.Invalid("the sequence is empty");
  const std::optional<int64_t> at =
      node.Has(1) ? Position(node, 1, elements.size(), elements.size()) : elements.size() - 1;
  if (at) elements.erase(elements.begin() + *at);
  return ListOf(node, std::move(elements));
}

// An input that is no sequence goes to every call.
Results ImportSequenceMap(Node& node) {
  Scope& scope = node.scope();
  const GraphProto& body = node.Body("body");
  const size_t length = Elements(node, node[0]).size();
  std::vector<std::vector<Value>> inputs;
  for (const Value input : node.Inputs()) {
    inputs.push_back(scope.IsSequence(input) ? Elements(node, input) : std::vector(length, input));
    node.Require(inputs.back().size() == length, "the sequences differ in length");
  }
  std::vector<std::vector<Value>> outputs(body.outputs.size());
  for (size_t i = 0; i < length && node.graph().ok(); ++i) {
    std::vector<Value> arguments;
    for (const std::vector<Value>& input : inputs) arguments.push_back(input[i]);
    const std::vector<Value> results = scope.Call(body, arguments);
    for (size_t k = 0; k < results.size(); ++k) outputs[k].push_back(results[k]);
  }
  std::vector<Value> sequences;
  for (std::vector<Value>& output : outputs) sequences.push_back(ListOf(node, std::move(output)));
  return sequences;
}

Results ImportSplitToSequence(Node& node) {
  constexpr int64_t kMaxParts = 1 << 16;
  const int64_t axis = node.Int("axis", 0);
  const bool squeezes = !node.Flag("keepdims", true) && !node.Has(1);
  Sizes sizes = node.Has(1) ? node[1].AsSizes() : Sizes{1};
  if (!node.Has(1) || node[1].rank() == 0) {
    if (sizes == Sizes{1} && !node[0].size(axis).is_fixed()) {
      const Value stack = node[0].MoveAxis(axis, 0);
      return node.scope().MakeSequence(
          {.stack = squeezes ? stack : Unsqueeze(stack, {node[0].Axis(axis) + 1})});
    }
    const int64_t whole = node[0].FixedSize(axis);
    const int64_t chunk = sizes.empty() ? 0 : node.graph().Fixed(sizes[0], "the size of the parts");
    if (chunk <= 0 || whole / chunk > kMaxParts)
      return node.Invalid("the size of the parts is out of range");
    sizes.assign(whole / chunk, chunk);
    if (whole % chunk != 0) sizes.push_back(whole % chunk);
  }
  std::vector<Value> parts = Split(node[0], axis, sizes);
  for (Value& part : parts) part = squeezes ? Squeeze(part, {axis}) : part;
  return ListOf(node, std::move(parts));
}

Results ImportConcatFromSequence(Node& node) {
  const Sequence sequence = Whole(node, node[0]);
  const bool stacks = node.Flag("new_axis");
  const int64_t axis = node.Int("axis");
  if (!sequence.stack) {
    if (sequence.elements.empty()) return node.Invalid("the sequence is empty");
    return stacks ? Stack(sequence.elements, axis) : Concat(sequence.elements, axis);
  }
  if (stacks) return sequence.Stacked().MoveAxis(0, axis);
  const int along = sequence.stack->Axis(axis < 0 ? axis : axis + 1) - 1;
  const Value moved = sequence.stack->MoveAxis(0, along);
  std::vector<Value> parts = sequence.leading;
  parts.push_back(moved.Reshape(Join({moved.sizes(0, along),
                                      {ElementCount(moved.sizes(along, along + 2))},
                                      moved.sizes(along + 2)})));
  parts.insert(parts.end(), sequence.elements.begin(), sequence.elements.end());
  return Concat(parts, axis);
}

constexpr Operator kOperators[] = {
    {"ConcatFromSequence", ImportConcatFromSequence}, {"SequenceAt", ImportSequenceAt},
    {"SequenceConstruct", ImportSequenceConstruct},   {"SequenceEmpty", ImportSequenceConstruct},
    {"SequenceErase", ImportSequenceErase},           {"SequenceInsert", ImportSequenceInsert},
    {"SequenceLength", ImportSequenceLength},         {"SequenceMap", ImportSequenceMap},
    {"SplitToSequence", ImportSplitToSequence},
};

}  // namespace

Value Sequence::Stacked() const {
  std::vector<Value> parts;
  if (!leading.empty()) parts.push_back(Stack(leading, 0));
  if (stack) parts.push_back(*stack);
  if (!elements.empty()) parts.push_back(Stack(elements, 0));
  return Concat(parts, 0);
}

absl::Span<const Operator> SequenceOperators() { return kOperators; }

}  // namespace ingot::onnx
