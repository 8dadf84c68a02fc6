#include <algorithm>
#include <cstdint>
#include <iterator>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/control_flow.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/onnx/node.h"
#include "gpu/common/import/onnx/proto.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/value_type.h"

// Branches and loops.
namespace ingot::onnx {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.

namespace {

bool HasSequence(Node& node, const Values& values) {
  return std::ranges::any_of(values, [&](Value value) { return node.scope().IsSequence(value); });
}

Value True(Lowering& graph) { return graph.Filled({ScalarType::kBool, {}}, 1); }

Results ImportIf(Node& node) {
  const auto lower = [&](const GraphProto& body) {
    const Values results = node.scope().Call(body, {});
    if (HasSequence(node, results)) node.graph().RequireConstant(node[0]);
    return results;
  };
  const GraphProto& if_true = node.Body("then_branch");
  const GraphProto& if_false = node.Body("else_branch");
  return Branch(
      node[0], [&] { return lower(if_true); }, [&] { return lower(if_false); });
}

// Calls the body, whose results are a condition if it `decides`, as many values as are `carried`,
// and then those that are scanned.
Turn Call(Node& node, const GraphProto& body, const Values& arguments, const Values& carried,
          bool decides) {
  const Values results = node.scope().Call(body, arguments);
  const size_t first = decides ? 1 : 0;
  if (!node.Require(results.size() >= first + carried.size(), "the body has too few outputs"))
    return {.goes_on = node.Failed(), .carried = carried};
  const auto end = results.begin() + static_cast<int64_t>(first + carried.size());
  return {.goes_on = decides ? results[0] : True(node.graph()),
          .carried = {end - std::ssize(carried), end},
          .scanned = {end, results.end()}};
}

// Where only a run knows a loop's turns, what each appends to a carried sequence is scanned.
class Appends {
 public:
  using Body = absl::FunctionRef<Turn(const Values& carried)>;

  explicit Appends(Node& node) : node_(node), scope_(node.scope()) {}

  Turn Call(const Size& turn, const Values& carried, Body body) {
    places_.clear();
    if (turn.is_fixed() || !node_.graph().ok() || !HasSequence(node_, carried))
      return body(carried);
    FindChanged(carried, body);
    // The body cannot see the earlier elements of those.
    Values hidden = carried;
    for (const int i : places_)
      hidden[i] = scope_.MakeSequence({.unseen = node_.graph().builder().size()});
    Turn next = body(hidden);
    for (const int i : places_) {
      const Sequence added = scope_.SequenceOf(std::exchange(next.carried[i], carried[i]));
      const bool appends =
          added.unseen == scope_.SequenceOf(hidden[i]).unseen && !added.elements.empty();
      next.scanned.push_back(
          appends ? added.Stacked()
                  : node_.Refuse("a carried sequence that a loop changes other than by appending"));
    }
    return next;
  }

  Values Gather(Values results) {
    for (; !places_.empty() && results.size() > places_.back() + 1; places_.pop_back()) {
      const Value turns = results.back();
      results.pop_back();
      Value& token = results[places_.back()];
      const Sequence before = scope_.SequenceOf(token);
      const Value stack = turns.Reshape(Join({{ElementCount(turns.sizes(0, 2))}, turns.sizes(2)}));
      if (before.unseen != 0) node_.Refuse("appending to one sequence in nested loops");
      token =
          scope_.MakeSequence(before.stack ? Sequence{.stack = Concat({before.Stacked(), stack}, 0)}
                                           : Sequence{.leading = before.elements, .stack = stack});
    }
    return results;
  }

 private:
  void FindChanged(const Values& carried, Body body) {
    const Lowering::Mark start = node_.graph().mark();
    const Values next = body(carried).carried;
    const bool has_failed = node_.graph().HasFailedSince(start);
    node_.graph().Rewind(start);
    for (int i = 0; i < carried.size(); ++i) {
      if (scope_.IsSequence(carried[i]) && (has_failed || next[i].id() != carried[i].id()))
        places_.push_back(i);
    }
  }

  Node& node_;
  Scope& scope_;
  std::vector<int> places_;  // Among the carried values.
};

Results ImportLoop(Node& node) {
  Lowering& graph = node.graph();
  const GraphProto& body = node.Body("body");
  const Value yes = True(graph);
  Appends appends(node);
  const auto step = [&](const Size& turn, const Values& carried) {
    Turn next = appends.Call(turn, carried, [&](const Values& seen) {
      Values arguments = {graph.SizeValue(turn, ScalarType::kInt64), yes};
      arguments.insert(arguments.end(), seen.begin(), seen.end());
      return Call(node, body, arguments, seen, true);
    });
    // Without a condition to start with, it is a `for` loop.
    if (!node.Has(1)) next.goes_on = yes;
    return next;
  };
  return appends.Gather(Loop(node.Optional(0), node.Has(1) ? node[1] : yes, node.Inputs(2), step));
}

int64_t Entry(const Shape& list, size_t i) { return i < list.size() ? list[i] : 0; }

// Takes the inputs' slices along their first axes, from the start or, by `directions`, the end.
Values Scan(Node& node, const GraphProto& body, const Values& state, const Values& inputs,
            const Shape& directions) {
  Lowering& graph = node.graph();
  const Size turns = inputs[0].size(0);
  for (const Value input : inputs)
    graph.RequireEqual(input.size(0), turns, "the scanned inputs differ in length");
  return Loop(
      graph.SizeValue(turns), True(graph), state, [&](const Size& turn, const Values& carried) {
        Values arguments = carried;
        for (size_t i = 0; i < inputs.size(); ++i) {
          arguments.push_back(
              turns == 0 ? graph.Filled({inputs[i].scalar(), inputs[i].sizes(1)}, 0)
                         : inputs[i].At(0, Entry(directions, i) != 0 ? turns - 1 - turn : turn));
        }
        return Call(node, body, arguments, carried, false);
      });
}

// In set 8, every tensor has a batch axis first, and each row may have a length of its own.
Values ScanRows(Node& node, const GraphProto& body, const Values& state, const Values& inputs) {
  const Shape directions = node.Ints("directions");
  const Size most = inputs[0].size(1);
  const int64_t rows = inputs[0].FixedSize(0);
  std::vector<Values> columns;
  for (int64_t row = 0; row < rows && node.graph().ok(); ++row) {
    const Size length = node.Has(0) ? node[0].At(0, row).AsCount(most) : most;
    Values own_state;
    for (const Value value : state) own_state.push_back(value.At(0, row));
    Values own_inputs;
    for (const Value value : inputs) own_inputs.push_back(value.At(0, row).Slice(0, 0, length));
    const Values results = Scan(node, body, own_state, own_inputs, directions);
    columns.resize(results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      const Sizes none(results[i].rank());
      columns[i].push_back(
          i < state.size() ? results[i] : results[i].Pad(none, WithSize(none, 0, most - length)));
    }
  }
  Values results;
  for (const Values& column : columns) results.push_back(Stack(column, 0));
  return results;
}

Results ImportScan(Node& node) {
  const GraphProto& body = node.Body("body");
  const int64_t count = node.Int("num_scan_inputs");
  Values state = node.Inputs(node.opset() < 9 ? 1 : 0);
  if (count < 1 || count > state.size()) return node.Invalid("num_scan_inputs is out of range");
  Values inputs(state.end() - count, state.end());
  state.erase(state.end() - count, state.end());
  if (node.opset() < 9) return ScanRows(node, body, state, inputs);

  const Shape input_axes = node.Ints("scan_input_axes");
  const Shape output_axes = node.Ints("scan_output_axes");
  const Shape output_directions = node.Ints("scan_output_directions");
  for (size_t i = 0; i < inputs.size(); ++i)
    inputs[i] = inputs[i].MoveAxis(Entry(input_axes, i), 0);
  Values results = Scan(node, body, state, inputs, node.Ints("scan_input_directions"));
  for (size_t i = 0; state.size() + i < results.size(); ++i) {
    Value& scanned = results[state.size() + i];
    if (Entry(output_directions, i) != 0) scanned = Reverse(scanned, 0);
    scanned = scanned.MoveAxis(0, Entry(output_axes, i));
  }
  return results;
}

constexpr Operator kOperators[] = {
    {"If", ImportIf, "The branches give equal ranks, unless the condition is constant."},
    {"Loop", ImportLoop,
     "Unless its turns are constant, it only appends to a sequence, and always one shape."},
    {"Scan", ImportScan},
};

}  // namespace

absl::Span<const Operator> ControlOperators() { return kOperators; }

}  // namespace ingot::onnx
