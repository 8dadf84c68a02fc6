#ifndef INGOT_GPU_COMMON_IMPORT_TFLITE_LOOP_FORM_H_
#define INGOT_GPU_COMMON_IMPORT_TFLITE_LOOP_FORM_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/tflite/node.h"
#include "gpu/common/import/tflite/schema_generated.h"

// A WHILE passes everything from turn to turn. This finds what need not be: the counters, the
// values that never change, and the lists that gain an element in each turn.
namespace ingot::tflite {

// Reads a subgraph from its results backwards, to match patterns.
class Dataflow {
 public:
  using Tensors = std::vector<int64_t>;

  Dataflow(Node* caller, const schema::Subgraph* subgraph);

  const Tensors& inputs() const { return inputs_; }
  const Tensors& outputs() const { return outputs_; }
  const schema::Tensor& tensor(int64_t index) const { return *subgraph_.tensors()->Get(index); }
  // Its place among the inputs, or kAbsent.
  int ArgumentOf(int64_t tensor) const;
  // By operators, and as an output.
  int UsesOf(int64_t tensor) const;

  // The operator that makes a tensor, if it has this code.
  const schema::Operator* MakerOf(int64_t tensor, schema::Builtin code) const;
  // What that operator fuses.
  schema::Activation ActivationOf(int64_t tensor) const;
  // Its inputs, if they are `count`, none is absent, and it fuses no activation.
  std::optional<Tensors> OperandsOf(int64_t tensor, schema::Builtin code, int count) const;

  // A constant of the file, also behind a DEQUANTIZE.
  std::optional<lower::Value> ConstantAt(int64_t tensor);
  // Empty unless it is a short constant of integers.
  std::vector<int64_t> IntegersAt(int64_t tensor);

 private:
  Node& caller_;
  const schema::Subgraph& subgraph_;
  Tensors inputs_;
  Tensors outputs_;
  absl::flat_hash_map<int64_t, int> arguments_;
  absl::flat_hash_map<int64_t, int> uses_;
  absl::flat_hash_map<int64_t, const schema::Operator*> makers_;
  absl::flat_hash_map<int64_t, lower::Value> constants_;
};

struct LoopForm {
  enum class Role {
    kCarried,
    kInvariant,
    kCounter,  // It grows by one in each turn.
    kList,     // Turn i replaces its slice i along axis 0, and nothing else reads it.
  };
  struct Argument {
    Role role = Role::kCarried;
    int64_t element = 0;  // For a list: the body's tensor that is the new slice.
  };

  Dataflow body;
  std::vector<Argument> arguments;
  // From the parts of the condition that compare a counter with a limit.
  std::optional<lower::Value> most_turns;
  bool is_counted = false;  // Whether the condition has no other parts.

  // Whether a tensor of the body is the number of the turn.
  bool IsTurn(const Node& loop, int64_t tensor) const;
  // The value of a tensor of the body that is the same in all turns.
  std::optional<lower::Value> InvariantAt(const Node& loop, int64_t tensor);
};

// Fails, and gives nothing, if the subgraphs do not fit the operator.
std::optional<LoopForm> ReadLoopForm(Node& loop);

// What a list holds after a loop whose turns gave these elements.
lower::Value Overwritten(lower::Value list, lower::Value elements);

}  // namespace ingot::tflite

#endif  // INGOT_GPU_COMMON_IMPORT_TFLITE_LOOP_FORM_H_
