#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/import/lower/control_flow.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/cost.h"
#include "gpu/common/ir/statement.h"

namespace ingot::lower {
namespace {

using Kind = Statement::Kind;

// About what a device does in the time that it takes to read a condition.
constexpr int64_t kMostCheapCost = 1 << 20;
constexpr int kMostCheapNodes = 32;

// A branch that has been lowered.
struct Arm {
  Values results;
  int assignment = 0;  // The statement that gives the results' symbols their values.
  bool is_cheap = false;
};

bool IsCheapSince(Lowering& graph, const Builder::Mark& mark) {
  const Graph& all = graph.builder().graph();
  if (all.statements.size() > mark.statements) return false;
  int nodes = 0;
  int64_t cost = 0;
  for (ValueId value = mark.nodes; value < all.size(); ++value) {
    if (graph.folder().IsConstant(value)) continue;
    cost += CostToEvaluate(all, all[value]);
    if (++nodes > kMostCheapNodes || cost > kMostCheapCost) return false;
  }
  return true;
}

Arm LowerArm(Lowering& graph, absl::FunctionRef<Values()> body, std::vector<int>& variables) {
  Builder& builder = graph.builder();
  const Lowering::Mark start = graph.mark();
  Arm arm = {.results = body()};
  arm.is_cheap = IsCheapSince(graph, start.builder);
  builder.ResumeOrigin(start.builder.origin);
  graph.reader().KeepFirst(start.reads);
  for (int i = 0; i < arm.results.size(); ++i) {
    if (i == variables.size()) variables.push_back(builder.NewVariable());
    builder.AddStatement(
        {.kind = Kind::kStore, .target = variables[i], .value = arm.results[i].id()});
  }
  arm.assignment = builder.AddStatement({.kind = Kind::kAssign});
  return arm;
}

// The shape of a result after the branches.
Sizes Merged(Builder& builder, const std::array<Arm, 2>& arms, int result) {
  Sizes shape = arms[0].results[result].shape();
  const Sizes other = arms[1].results[result].shape();
  for (int axis = 0; axis < shape.size(); ++axis) {
    const Sizes both = {shape[axis], other[axis]};
    if (both[0] == both[1]) continue;
    const Symbol symbol = builder.NewComputedSymbol(
        std::max<int64_t>(std::min(both[0].min(), both[1].min()), 0),
        std::max(both[0].max(), both[1].max()), "a result's size is out of range");
    for (int arm = 0; arm < arms.size(); ++arm) {
      builder.statement(arms[arm].assignment).symbols.push_back(symbol.id);
      builder.statement(arms[arm].assignment).sizes.push_back(both[arm]);
    }
    shape[axis] = Size::Of(symbol);
  }
  return shape;
}

bool Agree(const std::array<Arm, 2>& arms, auto property) {
  return std::ranges::equal(arms[0].results, arms[1].results, {}, property, property);
}

}  // namespace

Values Branch(Value condition, absl::FunctionRef<Values()> if_true,
              absl::FunctionRef<Values()> if_false) {
  Lowering& graph = condition.graph();
  Builder& builder = graph.builder();
  const Value is_true = condition.Cast(ScalarType::kBool).Reshape({});
  if (!graph.ok()) return {};
  const Lowering::Mark unread = graph.mark();
  const Size truth = is_true.AsCount(1);
  if (!graph.ok()) return {};
  if (truth.is_fixed()) return truth != 0 ? if_true() : if_false();
  if (!graph.flow().allows_statements && !graph.RequireConstant(is_true)) return {};

  const Lowering::Mark start = graph.mark();
  std::vector<int> variables;
  std::array<Arm, 2> arms;
  builder.AddStatement({.kind = Kind::kIf, .sizes = {truth}});
  for (const bool is_first : {true, false}) {
    arms[is_first ? 0 : 1] = LowerArm(graph, is_first ? if_true : if_false, variables);
    builder.AddStatement({.kind = is_first ? Kind::kElse : Kind::kEnd});
    if (graph.ok()) continue;
    const absl::Status error = builder.status();
    if (!absl::IsInvalidArgument(error) || graph.IsRefusedSince(start)) return {};
    graph.Rewind(start);
    graph.RequireEqual(truth, is_first ? 0 : 1,
                       absl::StrCat("it takes a branch that cannot run (", error.message(), ")"));
    return is_first ? if_false() : if_true();
  }
  if (graph.IsRefusedSince(start)) return arms[0].results;
  if (!graph.Require(Agree(arms, &Value::scalar), "the branches give different types")) return {};
  if (!Agree(arms, &Value::rank)) {
    graph.RequireConstant(is_true, " The branches give different ranks.");
    return {};
  }

  Values results;
  if (arms[0].is_cheap && arms[1].is_cheap && !is_true.IsSizes() && Agree(arms, &Value::shape)) {
    graph.Rewind(unread);
    for (int i = 0; i < variables.size(); ++i)
      results.push_back(Select(is_true, arms[0].results[i], arms[1].results[i]));
    return results;
  }
  for (int i = 0; i < variables.size(); ++i) {
    const Value first = arms[0].results[i];
    const bool is_same = first.id() == arms[1].results[i].id();
    results.emplace_back(
        &graph, is_same ? first.id()
                        : builder.Load(variables[i], {first.scalar(), Merged(builder, arms, i)}));
  }
  return results;
}

}  // namespace ingot::lower
