#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/lower/control_flow.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/operands.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/import/tflite/loop_form.h"
#include "gpu/common/import/tflite/node.h"
#include "gpu/common/import/tflite/recurrent_loop.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/import/tflite/variables.h"
#include "gpu/common/ir/size.h"

// Branches, loops, calls and resource variables.
namespace ingot::tflite {
namespace {

using namespace lower;  // NOLINT(google-build-using-namespace): formulas are written in its terms.
using Code = schema::Builtin;

// The variables that a branch or a loop may write. They pass through it as its last values.
class WrittenVariables {
 public:
  explicit WrittenVariables(Node& node) : context_(node.context()), before_(context_.held) {
    if (before_.empty()) return;
    const Variables::Writes writes = context_.variables.WrittenBy(
        context_.file.Reached({{.subgraph = &node.subgraph(), .op = &node.stored()}}));
    for (const auto& [number, value] : before_) {
      if (writes.Has(number)) numbers_.push_back(number);
    }
  }

  bool empty() const { return numbers_.empty(); }
  void Restore() { context_.held = before_; }

  Values AppendTo(Values values) const {
    for (const int number : numbers_) values.push_back(context_.held.at(number));
    return values;
  }
  // Gives the rest.
  Values TakeFrom(Values values) {
    Restore();
    for (auto number = numbers_.rbegin(); number != numbers_.rend() && !values.empty(); ++number) {
      context_.held.at(*number) = values.back();
      values.pop_back();
    }
    return values;
  }

 private:
  Context& context_;
  const std::map<int, Value> before_;
  std::vector<int> numbers_;
};

Results ImportIf(Node& node) {
  const auto& options = node.Options<schema::IfOptions>();
  const Values arguments = node.Inputs(1);
  // Only so can a branch give a variable its first value.
  if (node[0].IsConstant())
    return node.Call(node[0].Int() != 0 ? options.then_subgraph() : options.else_subgraph(),
                     arguments);
  WrittenVariables variables(node);
  const auto call = [&](int subgraph) {
    variables.Restore();
    return variables.AppendTo(node.Call(subgraph, arguments));
  };
  return variables.TakeFrom(Branch(
      node[0], [&] { return call(options.then_subgraph()); },
      [&] { return call(options.else_subgraph()); }));
}

// Carries only what it must. An invariant stays as it is, and a list's elements are scanned.
class While {
 public:
  While(Node* node, LoopForm* form)
      : node_(*node),
        options_(node->Options<schema::WhileOptions>()),
        form_(*form),
        variables_(*node) {
    for (int i = 0; i < node->input_count(); ++i) {
      const LoopForm::Role role = form->arguments[i].role;
      if (role == LoopForm::Role::kInvariant) continue;
      (role == LoopForm::Role::kList ? lists_ : carried_).push_back(i);
    }
    for (const int i : carried_) wanted_.push_back(form->body.outputs()[i]);
    for (const int i : lists_) wanted_.push_back(form->arguments[i].element);
  }

  Values Run() {
    if (variables_.empty()) {
      if (std::optional<Values> results = AsRecurrentLayer(node_, form_))
        return *std::move(results);
    }
    const Value goes_on = GoesOn(node_.Inputs());
    Values start;
    for (const int i : carried_) start.push_back(node_[i]);
    start = variables_.AppendTo(std::move(start));
    const Values all = Loop(form_.most_turns, goes_on, start,
                            [&](const Size& /*turn*/, const Values& last) { return Step(last); });
    if (!node_.graph().ok() || all.size() < start.size()) return node_.Inputs();
    Values results = Arguments(variables_.TakeFrom({all.begin(), all.begin() + std::ssize(start)}));
    // A loop without turns may scan nothing.
    for (size_t i = 0; start.size() + i < all.size(); ++i)
      results[lists_[i]] = Overwritten(node_[lists_[i]], all[start.size() + i]);
    return results;
  }

 private:
  // The lists stay as they were at first.
  Values Arguments(const Values& carried) const {
    Values arguments = node_.Inputs();
    for (size_t i = 0; i < carried_.size(); ++i) arguments[carried_[i]] = carried[i];
    return arguments;
  }

  Value GoesOn(const Values& arguments) const {
    if (form_.is_counted) return node_.graph().Filled({ScalarType::kBool, {}}, 1);
    const Values answer = node_.Call(options_.condition_subgraph(), arguments);
    return answer.empty() ? node_.Failed() : answer[0];
  }

  Turn Step(const Values& last) {
    const Values given =
        node_.Call(options_.body_subgraph(), Arguments(variables_.TakeFrom(last)), &wanted_);
    if (!node_.graph().ok()) return {.goes_on = node_.Failed(), .carried = last};
    const auto elements = given.begin() + std::ssize(carried_);
    Turn next = {.goes_on = GoesOn(Arguments(given))};
    next.carried = variables_.AppendTo({given.begin(), elements});
    for (auto element = elements; element != given.end(); ++element)
      next.scanned.push_back(Squeeze(*element, {0}));
    return next;
  }

  Node& node_;
  const schema::WhileOptions& options_;
  LoopForm& form_;
  WrittenVariables variables_;
  std::vector<int> carried_;  // Places among the arguments.
  std::vector<int> lists_;
  std::vector<int64_t> wanted_;  // The body's tensors for both.
};

Results ImportWhile(Node& node) {
  std::optional<LoopForm> form = ReadLoopForm(node);
  return form ? While(&node, &*form).Run() : node.Inputs();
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
    {Code::IF, ImportIf},
    {Code::READ_VARIABLE, ImportReadVariable},
    {Code::STABLEHLO_COMPOSITE, ImportComposite},
    {Code::VAR_HANDLE, ImportVarHandle},
    {Code::WHILE, ImportWhile},
};

}  // namespace

absl::Span<const Operator> ControlOperators() { return kOperators; }

}  // namespace ingot::tflite
