#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/tflite/node.h"
#include "gpu/common/import/tflite/schema_generated.h"

// Branches, loops, calls and resource variables.
namespace ingot::tflite {
namespace {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.
using Code = schema::Builtin;

Results ImportIf(Node& node) {
  const auto& options = node.Options<schema::IfOptions>();
  return node.Call(node[0].Int() != 0 ? options.then_subgraph() : options.else_subgraph(),
                   node.Inputs(1));
}

Results ImportWhile(Node& node) {
  const auto& options = node.Options<schema::WhileOptions>();
  std::vector<Value> state = node.Inputs();
  while (true) {
    const std::vector<Value> proceed = node.Call(options.condition_subgraph(), state);
    if (!node.Require(proceed.size() == 1, "the condition is not one value")) return state;
    if (proceed[0].Int() == 0) return state;
    state = node.Call(options.body_subgraph(), state);
  }
}

Results ImportComposite(Node& node) {
  const schema::CompositeOptions* options = node.stored().later_options_as_CompositeOptions();
  if (!options) return node.Invalid("the decomposition is missing");
  return node.Call(options->subgraph(), node.Inputs());
}

// A handle is its variable's number.
Results ImportVarHandle(Node& node) {
  return node.graph().Filled({ScalarType::kInt32, {}},
                             node.context().variables.NumberOf(node.stored()));
}

int ReadHandle(Node& node) {
  if (!node[0].IsConstant()) node.Refuse("a variable that each run chooses");
  return static_cast<int>(node[0].Int());
}

Results ImportReadVariable(Node& node) {
  const auto found = node.context().held.find(ReadHandle(node));
  if (found == node.context().held.end())
    return node.Invalid("a variable is read before it has a value");
  node.Require(found->second.scalar() == node.OutputType(), "the variable has another type");
  return found->second;
}

Results ImportAssignVariable(Node& node) {
  node.context().held.insert_or_assign(ReadHandle(node), node.Raw(1));
  return {};
}

// Its subgraph has run before all else, to give the variables their starts.
Results ImportCallOnce(Node& /*node*/) { return {}; }

constexpr Operator kOperators[] = {
    {Code::ASSIGN_VARIABLE, ImportAssignVariable, "A variable keeps its shape from run to run."},
    {Code::CALL_ONCE, ImportCallOnce, "It gives variables constant values."},
    {Code::IF, ImportIf, "The condition is constant."},
    {Code::READ_VARIABLE, ImportReadVariable},
    {Code::STABLEHLO_COMPOSITE, ImportComposite},
    {Code::VAR_HANDLE, ImportVarHandle},
    {Code::WHILE, ImportWhile, "The number of turns does not depend on the inputs' values."},
};

}  // namespace

absl::Span<const Operator> ControlOperators() { return kOperators; }

}  // namespace ingot::tflite
