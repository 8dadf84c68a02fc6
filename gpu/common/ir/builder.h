#ifndef INGOT_GPU_COMMON_IR_BUILDER_H_
#define INGOT_GPU_COMMON_IR_BUILDER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"

namespace ingot {

// Appends type-checked nodes to a graph. The first error sticks: from then on every call gives a
// stand-in scalar, and Finish fails. A result with no elements becomes a Constant, and no other
// node is left with an empty input.
class Builder {
 public:
  Builder() = default;
  // Starts with all of another graph but its nodes and ports, to rewrite it.
  static Builder Like(const Graph& graph);

  // A new symbol, for the shape of an input; a number if `min` is `max`.
  Size NewSymbol(std::string name, int64_t min, int64_t max);
  // One that statements give its values. `rule` is as in Symbol, but for the operator's name.
  Symbol NewComputedSymbol(int64_t min, int64_t max, absl::string_view rule);
  // Each fails if it holds in no run, and else leaves it for runs to check where that is needed.
  // They give whether nothing has failed.
  bool RequireEqual(const Size& a, const Size& b, absl::string_view problem);
  bool RequireAtMost(const Size& a, const Size& b, absl::string_view problem);
  // The shape that both broadcast to.
  Sizes BroadcastShapes(const Sizes& a, const Sizes& b);

  // Later nodes belong to this operator of the model.
  void BeginOrigin(Origin origin);
  void ResumeOrigin(int origin);
  int origin() const { return origin_; }

  ValueId Input(std::string name, ValueType type, Quantization quantization = {});
  void Output(std::string name, ValueId value, Quantization quantization = {});
  ValueId Add(op::Any op, std::vector<ValueId> inputs);

  // Puts it after the nodes so far, and gives its number.
  int AddStatement(Statement statement);
  Statement& statement(int number) { return graph_.statements[number]; }
  int NewVariable() { return variables_++; }
  ValueId Load(int variable, ValueType type);

  ValueId Constant(Tensor tensor);
  ValueId Scalar(ScalarType type, double value);
  // An int32 scalar.
  ValueId SizeValue(const Size& size);
  // A view of one scalar.
  ValueId Filled(const ValueType& type, double value);

  // One operation. Inputs of lower rank gain leading axes, as in NumPy.
  ValueId Map(MapOp op, std::vector<ValueId> inputs);
  ValueId Cast(ValueId value, ScalarType type);

  // These, and Cast, give `value` itself where they would change nothing.
  ValueId Reshape(ValueId value, Sizes shape);
  // Axis i of the result is axis `order[i]` of `value`.
  ValueId Transpose(ValueId value, const std::vector<int>& order);
  ValueId Slice(ValueId value, int axis, const Size& start, const Size& size, int64_t step = 1);
  // A negative amount crops.
  ValueId Pad(ValueId value, const Sizes& before, const Sizes& after,
              op::Border border = op::Border::kFill, double fill = 0);
  ValueId Broadcast(ValueId value, const Sizes& shape);

  // The reference lasts until the next node is added.
  const Node& node(ValueId value) const { return graph_.nodes[value]; }
  ValueType type(ValueId value) const { return node(value).type; }
  Sizes shape(ValueId value) const { return node(value).type.shape; }

  const Graph& graph() const { return graph_; }
  int size() const { return graph_.size(); }

  const absl::Status& status() const { return status_; }
  // Keeps the first error, with the current origin's name in front, and gives the stand-in.
  ValueId Fail(const absl::Status& error);
  // Lets building go on, to find further errors. Stand-ins stay in the graph.
  void ClearError() { status_ = absl::OkStatus(); }

  // What Rewind returns to.
  struct Mark {
    int nodes = 0;
    int statements = 0;
    int symbols = 0;
    int origin = 0;
    int conditions = 0;
    int depth = 0;
    int checks = 0;
  };
  Mark mark() const;
  // Forgets later statements, symbols, conditions and errors. Nodes stay, so constants still serve.
  void Rewind(const Mark& mark);

  // Drops the nodes, other than inputs, that no output needs.
  absl::StatusOr<Graph> Finish() &&;

 private:
  ValueId Append(op::Any op, std::vector<ValueId> inputs, ValueType type);
  ValueId AddWithEmptyInput(op::Any op, std::vector<ValueId> inputs, const ValueType& type);
  ValueId Invalid(absl::string_view message) { return Fail(absl::InvalidArgumentError(message)); }
  // The value under another expression for its sizes, which each run must find equal. Sizes that
  // are 1 on either side stay if they `may_broadcast`.
  ValueId Matched(ValueId value, const Sizes& shape, bool may_broadcast);
  // Makes the sizes that the primitive needs equal the same expressions.
  void MatchInputs(const op::Any& op, std::vector<ValueId>& inputs);
  bool Adopt(const Conditions& conditions, bool can_hold, absl::string_view problem);
  ValueId WithRank(ValueId value, int rank);

  Graph graph_;
  // What statements have checked: outside all branches and loops, and in each that is open.
  std::vector<Conditions> checks_ = {Conditions()};
  int variables_ = 0;
  int origin_ = 0;
  absl::Status status_;
  ValueId stand_in_ = 0;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IR_BUILDER_H_
