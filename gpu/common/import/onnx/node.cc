#include "gpu/common/import/onnx/node.h"

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/limits.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/onnx/proto.h"
#include "gpu/common/import/onnx/tensors.h"
#include "gpu/common/ir/value_type.h"

namespace ingot::onnx {

const AttributeProto& Node::Read(absl::string_view name, AttributeProto::Type type, bool required) {
  static const auto& none = *new AttributeProto;
  unread_.erase(name);
  const auto found = attributes_.find(name);
  if (found == attributes_.end()) {
    if (required) Invalid(absl::StrCat("the attribute \"", name, "\" is missing"));
    return none;
  }
  if (found->second->type != type) {
    Invalid(absl::StrCat("the attribute \"", name, "\" has the wrong type"));
    return none;
  }
  return *found->second;
}

int64_t Node::Int(absl::string_view name, std::optional<int64_t> absent) {
  const std::vector<int64_t>& ints = Read(name, AttributeProto::kInt, !absent).ints;
  if (!HasAttribute(name)) return absent.value_or(0);
  // Some writers leave out a value that is zero.
  return ints.empty() ? 0 : AsSetting(ints.back());
}

float Node::Float(absl::string_view name, float absent) {
  const std::vector<float>& floats = Read(name, AttributeProto::kFloat).floats;
  if (!HasAttribute(name)) return absent;
  return floats.empty() ? 0 : floats.back();
}

absl::string_view Node::String(absl::string_view name, absl::string_view absent) {
  const std::vector<absl::string_view>& strings = Read(name, AttributeProto::kString).strings;
  return strings.empty() || strings.back().empty() ? absent : strings.back();
}

int Node::Choice(absl::string_view name, std::initializer_list<absl::string_view> choices) {
  const absl::string_view value = String(name, *choices.begin());
  const auto* found = std::find(choices.begin(), choices.end(), value);
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  Refuse(absl::StrCat("the ", name, " \"", value, "\""));
  return 0;
}

std::vector<int64_t> Node::Ints(absl::string_view name, std::vector<int64_t> absent) {
  const std::vector<int64_t>& ints = Read(name, AttributeProto::kInts).ints;
  if (ints.empty()) return absent;
  return AsSettings(ints);
}

lower::Value Node::IntegerValue(absl::string_view name, AttributeProto::Type type) {
  const std::vector<int64_t>& ints = Read(name, type).ints;
  if (type == AttributeProto::kInts) return graph().Integers(ints);
  return graph().Integers({ints.empty() ? 0 : ints.back()}).Reshape({});
}

std::vector<float> Node::Floats(absl::string_view name) {
  return Read(name, AttributeProto::kFloats).floats;
}

std::vector<absl::string_view> Node::Strings(absl::string_view name) {
  return Read(name, AttributeProto::kStrings).strings;
}

std::vector<int64_t> Node::IntsOrInput(absl::string_view name, int input) {
  return Has(input) ? (*this)[input].Ints() : Ints(name);
}

Sizes Node::SizesOrInput(absl::string_view name, int input) {
  return Has(input) ? (*this)[input].AsSizes() : Sizes(Ints(name));
}

ScalarType Node::Type(absl::string_view name, std::optional<ScalarType> absent) {
  if (absent && !HasAttribute(name)) return *absent;
  const absl::StatusOr<ScalarType> type = ScalarTypeOf(Int(name));
  return type.ok() ? *type : graph().Fail(type.status()).scalar();
}

lower::Value Node::TensorValue(absl::string_view name) {
  const std::vector<TensorProto>& tensors = Read(name, AttributeProto::kTensor, true).tensors;
  return tensors.empty() ? Failed() : scope_.Load(tensors.back());
}

const GraphProto& Node::Body(absl::string_view name) {
  static const auto& none = *new GraphProto;
  const std::vector<GraphProto>& graphs = Read(name, AttributeProto::kGraph, true).graphs;
  return Require(!graphs.empty(), "a subgraph is missing") ? graphs.back() : none;
}

void Node::RefuseUnread() const {
  if (unread_.empty()) return;
  std::vector<absl::string_view> names;
  for (const auto& [name, attribute] : unread_) names.push_back(name);
  Refuse(absl::StrCat("the attribute \"", absl::StrJoin(names, "\" or \""), "\""));
}

}  // namespace ingot::onnx
