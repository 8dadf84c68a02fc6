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

Results ImportSequenceErase(Node& node) {
  std::vector<Value> elements = Elements(node);
  if (elements.empty()) return node.Invalid("the sequence is empty");
  const std::optional<int64_t> at =
      node.Has(1) ? Position(node, 1, elements.size(), elements.size()) : elements.size() - 1;
  if (at) elements.erase(elements.begin() + *at);
  return node.scope().MakeSequence(std::move(elements));
}

// An input that is no sequence goes to every call.
Results ImportSequenceMap(Node& node) {
  Scope& scope = node.scope();
  const GraphProto& body = node.Body("body");
  const size_t length = Elements(node).size();
  std::vector<std::vector<Value>> inputs;
  for (const Value input : node.Inputs()) {
    inputs.push_back(scope.IsSequence(input) ? scope.ElementsOf(input)
                                             : std::vector(length, input));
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
  for (std::vector<Value>& output : outputs)
    sequences.push_back(scope.MakeSequence(std::move(output)));
  return sequences;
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
    {"ConcatFromSequence", ImportConcatFromSequence}, {"SequenceAt", ImportSequenceAt},
    {"SequenceConstruct", ImportSequenceConstruct},   {"SequenceEmpty", ImportSequenceConstruct},
    {"SequenceErase", ImportSequenceErase},           {"SequenceInsert", ImportSequenceInsert},
    {"SequenceLength", ImportSequenceLength},         {"SequenceMap", ImportSequenceMap},
    {"SplitToSequence", ImportSplitToSequence},
};

}  // namespace

absl::Span<const Operator> SequenceOperators() { return kOperators; }

}  // namespace ingot::onnx
