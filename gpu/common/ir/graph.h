#ifndef INGOT_GPU_COMMON_IR_GRAPH_H_
#define INGOT_GPU_COMMON_IR_GRAPH_H_

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/conditions.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/statement.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/value_type.h"

namespace ingot {

// A node has one result, so its position in the graph also names that value.
using ValueId = int;

struct Node {
  op::Any op;
  std::vector<ValueId> inputs;
  ValueType type;
  int origin = 0;  // Into Graph::origins.

  template <typename Op>
  const Op* As() const {
    return std::get_if<Op>(&op);
  }
  template <typename Op>
  bool Is() const {
    return std::holds_alternative<Op>(op);
  }
  bool IsConstant() const { return Is<op::Constant>() || Is<op::Quantized>(); }
  // Whether it lies in memory before anything has run.
  bool IsGiven() const { return IsConstant() || Is<op::Input>(); }
};

// An input or output of the model.
struct Port {
  std::string name;
  ValueId value = 0;
  // The value is int32, and its last axis holds the low and the high word of an int64 port.
  bool is_split = false;
  Quantization quantization;
  std::string alias;        // Another name that it answers to: that in its function's signature.
  bool is_float64 = false;  // In the model's file. The value is float32.
};

// An output that a session keeps, to be an input of its next run.
struct StatePair {
  std::string input;  // Ports, by name. Functions share the state whose inputs have one name.
  std::string output;
  std::optional<Tensor> start;  // Without it: zeros, at the input's least size.
};

// An operator of the model, in the model's own words. These are users' text: they go into messages
// and profiles, never into code.
struct Origin {
  // What of it stays in float32 under fp16, beyond what the compiler finds by itself.
  enum class Kept { kNothing, kResults, kAll };

  std::string kind;
  std::string name;
  Kept kept = Kept::kNothing;
  int least_weight_bits = 0;  // Compression stops here; at 32 its weights stay floats.

  // As messages name it: `Conv (node "stem")`.
  std::string Text() const { return name.empty() ? kind : kind + " (node \"" + name + "\")"; }
};

// Nodes come after their inputs. A Builder makes graphs, and checks every node's types.
struct Graph {
  std::vector<Node> nodes;
  std::vector<Port> inputs;
  std::vector<Port> outputs;  // May repeat a value, or name an input or a constant.
  std::vector<Origin> origins = {Origin{}};
  std::vector<StatePair> states;
  std::vector<Statement> statements;  // Empty unless values decide sizes, branches or loops.

  // By their ids. Each is computed, or is the whole size of some input's axis.
  std::vector<Symbol> symbols;
  Conditions conditions;
  // The sizes for which choices that only bear on speed are made. The compiler sets them.
  SymbolValues sample;

  int64_t Typical(const Size& size) const { return size.At(sample); }

  const Node& operator[](ValueId value) const { return nodes[value]; }
  int size() const { return static_cast<int>(nodes.size()); }
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IR_GRAPH_H_
