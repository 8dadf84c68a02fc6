#ifndef INGOT_GPU_COMMON_IMPORT_ONNX_NODE_H_
#define INGOT_GPU_COMMON_IMPORT_ONNX_NODE_H_

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/onnx/proto.h"
#include "gpu/common/ir/value_type.h"

namespace ingot::onnx {

// A list of tensors. Where only a run knows its length, some lie in one tensor.
struct Sequence {
  // Not 0 if unknown ones come first: those of a loop's earlier turns. It tells such lists apart.
  int unseen = 0;
  std::vector<lower::Value> leading;  // Only before a stack.
  std::optional<lower::Value> stack;  // Along its axis 0.
  std::vector<lower::Value> elements;

  // All of them along axis 0. There is at least a stack or an element.
  lower::Value Stacked() const;
};

// What an operator can ask of the graph around it.
class Scope {
 public:
  using Value = lower::Value;

  virtual ~Scope() = default;

  virtual int64_t opset() const = 0;
  virtual Value Load(const TensorProto& tensor) = 0;
  // Whether a constant that has eight bits here had four in the file.
  virtual bool HasFourBits(Value value) const = 0;
  virtual std::vector<Value> Call(const GraphProto& body, const std::vector<Value>& arguments) = 0;

  // Sequences exist only while importing. A token, which is no tensor, stands for each.
  virtual Value MakeSequence(Sequence sequence) = 0;
  virtual bool IsSequence(Value value) const = 0;
  virtual Sequence SequenceOf(Value token) = 0;
};

using Attributes = std::map<absl::string_view, const AttributeProto*>;

// One node of a graph. float16 inputs arrive as float32. An attribute that the operator does not
// read is refused afterwards, so none is ever ignored by accident.
class Node : public lower::Operands {
 public:
  using Value = lower::Value;

  Node(lower::Operands operands, const NodeProto* proto, Attributes attributes, Scope* scope)
      : lower::Operands(std::move(operands)),
        proto_(*proto),
        attributes_(attributes),
        unread_(std::move(attributes)),
        scope_(*scope) {}

  Scope& scope() const { return scope_; }
  int64_t opset() const { return scope_.opset(); }
  int output_count() const { return static_cast<int>(proto_.outputs.size()); }
  bool Wants(int output) const {
    return output < output_count() && !proto_.outputs[output].empty();
  }

  bool HasAttribute(absl::string_view name) const { return attributes_.contains(name); }
  // Without a default, the attribute is required.
  int64_t Int(absl::string_view name, std::optional<int64_t> absent = std::nullopt);
  bool Flag(absl::string_view name, bool absent = false) { return Int(name, absent) != 0; }
  float Float(absl::string_view name, float absent);
  absl::string_view String(absl::string_view name, absl::string_view absent = "");
  // The position of the attribute's value among `choices`, the first of which is the default.
  int Choice(absl::string_view name, std::initializer_list<absl::string_view> choices);
  std::vector<int64_t> Ints(absl::string_view name, std::vector<int64_t> absent = {});
  std::vector<float> Floats(absl::string_view name);
  std::vector<absl::string_view> Strings(absl::string_view name);
  // For a list that later operator sets moved from an attribute to an input. Empty if absent.
  std::vector<int64_t> IntsOrInput(absl::string_view name, int input);
  Sizes SizesOrInput(absl::string_view name, int input);
  // From an attribute that holds a data type. float64 counts as float32.
  ScalarType Type(absl::string_view name, std::optional<ScalarType> absent = std::nullopt);
  // Unlike Int and Ints, which give settings, this keeps all 64 bits.
  Value IntegerValue(absl::string_view name, AttributeProto::Type type);
  Value TensorValue(absl::string_view name);
  const GraphProto& Body(absl::string_view name);
  // For attributes that make no difference to inference.
  void Ignore(absl::string_view name) { unread_.erase(name); }

  void RefuseUnread() const;

 private:
  // An empty attribute if it is absent, and then a failure if it is `required`.
  const AttributeProto& Read(absl::string_view name, AttributeProto::Type type,
                             bool required = false);

  const NodeProto& proto_;
  const Attributes attributes_;
  Attributes unread_;
  Scope& scope_;
};

struct Operator {
  const char* name;  // After its domain and a dot, unless that is the standard one.
  lower::Results (*lower)(Node&);
  const char* limits = "";
};

absl::Span<const Operator> MathOperators();
absl::Span<const Operator> ReductionOperators();
absl::Span<const Operator> AttentionOperators();
absl::Span<const Operator> MovementOperators();
absl::Span<const Operator> WindowOperators();
absl::Span<const Operator> SamplingOperators();
absl::Span<const Operator> PointOperators();
absl::Span<const Operator> FourierOperators();
absl::Span<const Operator> RandomOperators();
absl::Span<const Operator> QuantizedOperators();
absl::Span<const Operator> RecurrentOperators();
absl::Span<const Operator> SequenceOperators();
absl::Span<const Operator> ControlOperators();
absl::Span<const Operator> DecoderOperators();
absl::Span<const Operator> ClassicalOperators();

// The float operators inside the quantized ones; they read the node's attributes.
lower::Value Convolve(Node& node, lower::Value x,
                      const std::vector<lower::Value>& weights_and_bias);
lower::Value AveragePool(Node& node, lower::Value x);
lower::Value Gemm(Node& node, lower::Value a, lower::Value b);

}  // namespace ingot::onnx

#endif  // INGOT_GPU_COMMON_IMPORT_ONNX_NODE_H_
