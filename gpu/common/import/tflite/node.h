#ifndef INGOT_GPU_COMMON_IMPORT_TFLITE_NODE_H_
#define INGOT_GPU_COMMON_IMPORT_TFLITE_NODE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/tflite/file.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/import/tflite/variables.h"

namespace ingot::tflite {

// What all the subgraphs of one import share.
struct Context {
  const File& file;
  const Variables& variables;
  // What the variables hold at this point, by their numbers: the values as they are stored.
  std::map<int, lower::Value> held;
};

// Every field has its default where the operator has no such options.
template <typename Table>
const Table& OptionsOf(const schema::Operator& op) {
  // A vtable with no fields, and a table that points back to it.
  alignas(int32_t) static constexpr uint8_t kEmpty[] = {4, 0, 4, 0, 4, 0, 0, 0};
  const bool present = op.options_type() == schema::OptionsTraits<Table>::enum_value;
  return *static_cast<const Table*>(present && op.options() ? op.options() : &kEmpty[4]);
}

// One operator of a subgraph. Its inputs are real numbers: float16 and quantized tensors arrive as
// float32. A result is converted to the type of its tensor, and quantized if it is a float.
class Node : public lower::Operands {
 public:
  using Value = lower::Value;

  Node(lower::Operands operands, const schema::Operator* stored)
      : lower::Operands(std::move(operands)), stored_(*stored) {}
  virtual ~Node() = default;

  const schema::Operator& stored() const { return stored_; }
  int output_count() const { return static_cast<int>(stored_.outputs()->size()); }

  template <typename Table>
  const Table& Options() const {
    return OptionsOf<Table>(stored_);
  }

  // An input's integers as they are stored.
  virtual Value Raw(int index) const = 0;
  virtual ScalarType OutputType(int output = 0) const = 0;
  // An input of complex numbers arrives as its real part. A complex output takes two results.
  virtual Value Imaginary(int index) const = 0;

  virtual Context& context() const = 0;
  virtual const schema::Subgraph& subgraph() const = 0;
  // Gives the subgraph's outputs, or else those of its tensors that are `wanted`.
  virtual std::vector<Value> Call(int subgraph, const std::vector<Value>& arguments,
                                  const std::vector<int64_t>* wanted) const = 0;
  std::vector<Value> Call(int subgraph, const std::vector<Value>& arguments) const {
    return Call(subgraph, arguments, nullptr);
  }
  // A constant of another subgraph.
  virtual Value Load(const schema::Subgraph& subgraph, int64_t tensor) const = 0;

  // The state in a recurrent layer's variable input, as floats. Nothing unless it is kept between
  // runs: the layer then starts from zeros, and KeepState does nothing.
  virtual std::optional<Value> KeptState(int index) const = 0;
  virtual void KeepState(int index, Value state) const = 0;

 private:
  const schema::Operator& stored_;
};

struct Operator {
  schema::Builtin code;
  lower::Results (*lower)(Node&);
  const char* limits = "";
  const char* custom_name = "";  // For the code CUSTOM.
};

absl::Span<const Operator> MathOperators();
absl::Span<const Operator> MovementOperators();
absl::Span<const Operator> LayerOperators();
absl::Span<const Operator> RecurrentOperators();
absl::Span<const Operator> ControlOperators();
absl::Span<const Operator> SignalOperators();
absl::Span<const Operator> DetectionOperators();

lower::Value Weights(Node& node, int index);
lower::Value Activate(lower::Value x, schema::Activation activation);

}  // namespace ingot::tflite

#endif  // INGOT_GPU_COMMON_IMPORT_TFLITE_NODE_H_
