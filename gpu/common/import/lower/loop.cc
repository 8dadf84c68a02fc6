#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "gpu/common/import/limits.h"
#include "gpu/common/import/lower/control_flow.h"
#include "gpu/common/import/lower/movement.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/statement.h"
#include "gpu/common/ir/type_check.h"

namespace ingot::lower {
namespace {

using Kind = Statement::Kind;

// How far a loop is unrolled.
struct Reach {
  int64_t turns = 0;
  int nodes = 0;
};
// Fusion and chains then span the turns.
constexpr Reach kShort = {.turns = 32, .nodes = 4096};
// Shapes that change from turn to turn are then fixed, and so broadcast and concatenate.
constexpr Reach kLong = {.turns = 4096, .nodes = 40'000};
constexpr Reach kWhole = {.turns = INT64_MAX, .nodes = INT32_MAX};

struct Problem {
  Lowering& graph;
  std::optional<Value> most_turns;
  Value goes_on;
  const Values& carried;
  LoopBody body;

  // One turn, with its results checked.
  Turn Call(const Size& turn, const Values& inputs) const {
    const int origin = graph.builder().origin();
    graph.CountStep();
    Turn next = body(turn, inputs);
    graph.builder().ResumeOrigin(origin);
    next.goes_on = next.goes_on.Cast(ScalarType::kBool).Reshape({});
    graph.Require(next.carried.size() == inputs.size(), "the body carries too few or many values");
    return next;
  }
};

// The body is lowered only for the types of what it scans.
Values WithoutTurns(const Problem& loop) {
  const Lowering::Mark start = loop.graph.mark();
  const Values scanned = loop.Call(0, loop.carried).scanned;
  const bool has_failed = loop.graph.HasFailedSince(start);
  loop.graph.Rewind(start);
  Values results = loop.carried;
  for (int i = 0; i < scanned.size() && !has_failed; ++i) {
    Sizes shape = Join({{0}, scanned[i].shape()});
    for (Size& size : shape) size = IsComputed(size) ? 0 : size;
    results.push_back(loop.graph.Filled({scanned[i].scalar(), shape}, 0));
  }
  return results;
}

// Leaves no trace, and gives nothing, if only a run knows where the loop ends, or that is beyond
// reach.
std::optional<Values> Unrolled(const Problem& loop, Reach reach) {
  Lowering& graph = loop.graph;
  if (loop.most_turns && !loop.most_turns->IsConstant()) return std::nullopt;
  const int64_t most = loop.most_turns ? loop.most_turns->Int() : INT64_MAX;
  const Lowering::Mark start = graph.mark();
  Turn last = {.goes_on = loop.goes_on, .carried = loop.carried};
  std::vector<Values> scans;
  int64_t turn = 0;
  for (; turn < most && !graph.HasFailedSince(start); ++turn) {
    if (last.goes_on.IsConstant() && last.goes_on.Int() == 0) break;
    if (!last.goes_on.IsConstant() || turn == reach.turns ||
        graph.builder().size() - start.builder.nodes > reach.nodes) {
      graph.Rewind(start);
      return std::nullopt;
    }
    last = loop.Call(turn, last.carried);
    scans.resize(last.scanned.size());
    for (int i = 0; i < scans.size(); ++i) scans[i].push_back(last.scanned[i]);
  }
  if (turn == 0 && graph.ok()) return WithoutTurns(loop);
  for (const Values& slices : scans) last.carried.push_back(Stack(slices, 0));
  return last.carried;
}

// What is assumed of a carried value. It starts with the most, and gives up what a turn disproves.
struct Carried {
  enum class Form { kUnchanged, kCounter, kVariable };
  // An axis whose size changes.
  struct Range {
    int64_t min = 0;
    int64_t max = 0;
    int widenings = 0;
  };

  Value first;
  Form form = Form::kUnchanged;
  Size step;  // Of a counter, which the host can follow with no reads.
  std::map<int, Range> ranges;
};

// Writes the loop as statements, again and again until a turn bears out all that was assumed.
class LoopWriter {
 public:
  explicit LoopWriter(const Problem& loop)
      : loop_(loop), graph_(loop.graph), builder_(graph_.builder()) {
    for (const Value value : loop.carried) carried_.push_back({.first = value});
  }

  // After Run: whether a carried or a scanned value may differ in shape from turn to turn.
  bool changes_shapes() const { return changes_shapes_; }

  Values Run() {
    const int64_t limit = std::max(kTurnLimit, graph_.flow().max_computed_size);
    const Sizes most =
        loop_.most_turns ? loop_.most_turns->Reshape({}).AsPositions(limit) : Sizes{limit + 1};
    goes_on_ = loop_.goes_on.AsCount(1);
    if (!graph_.ok()) return {};
    most_turns_ = most[0];
    is_bounded_ = most_turns_.max() <= limit;
    turn_limit_ = std::clamp<int64_t>(most_turns_.max(), 1, limit);
    start_ = graph_.mark();
    while (true) {
      if (std::optional<Values> results = Write()) return *std::move(results);
      graph_.Rewind(start_);
    }
  }

 private:
  using Form = Carried::Form;

  // A symbol that has this value in the first turn.
  Size NewSymbol(int64_t min, int64_t max, absl::string_view rule, const Size& first) {
    const Symbol symbol = builder_.NewComputedSymbol(min, max, rule);
    builder_.statement(before_).symbols.push_back(symbol.id);
    builder_.statement(before_).sizes.push_back(first);
    return Size::Of(symbol);
  }

  static void SetNext(Statement& assignment, const Size& symbol, const Size& next) {
    assignment.symbols.push_back(symbol.AsSymbol()->id);
    assignment.sizes.push_back(next);
  }

  void Store(int variable, Value value) {
    builder_.AddStatement({.kind = Kind::kStore, .target = variable, .value = value.id()});
  }

  bool ChangesByTurn(const Size& size) const {
    return std::ranges::any_of(
        size.Symbols(), [&](const Symbol& symbol) { return symbol.id >= start_.builder.symbols; });
  }

  static bool FitsCounter(const Size& size) {
    return std::max(size.max(), -size.min()) <= kMaxElements / 2;
  }

  static bool CanCount(Value value) {
    return value.count() == 1 && SizeOf(value.scalar()) >= 4 && !IsFloat(value.scalar()) &&
           value.IsSizes() && FitsCounter(value.AsSize());
  }

  // The bound on what grows with each turn, where the model does not bound the turns.
  int64_t ComputedBound(absl::string_view what) {
    if (graph_.flow().max_computed_size == 0) {
      graph_.Fail(absl::UnimplementedError(
          absl::StrCat(what, " depends on values. Bound it with --max-computed-size N.")));
    }
    return graph_.flow().max_computed_size;
  }

  // Each of these gives whether the assumptions held, and weakens those that did not.

  bool CheckSize(Carried& carried, int axis, const Size& now, const Size& next) {
    const auto [known, is_new] =
        carried.ranges.try_emplace(axis, Carried::Range{.min = now.min(), .max = now.max()});
    Carried::Range& range = known->second;
    if (is_new && next == now) return carried.ranges.erase(axis) > 0;
    // From then on each turn checks it.
    if (range.widenings == 2) return true;
    if (!is_new && next.min() >= range.min && next.max() <= range.max) return true;
    const Size growth = next - now;
    range.min = is_new ? std::max<int64_t>(std::min(range.min, next.min()), 0) : 0;
    if (is_new || next.max() <= range.max) {
      range.max = std::max(range.max, next.max());
    } else if (is_bounded_ && !ChangesByTurn(growth)) {
      range.max = (carried.first.size(axis) + growth * turn_limit_).max();
    } else {
      range.max = std::max(range.max, ComputedBound("the size of a carried value"));
    }
    ++range.widenings;
    changes_shapes_ = true;
    return false;
  }

  bool CheckCarried(Carried& carried, Value now, Value next) {
    if (carried.form == Form::kUnchanged && next.id() == now.id()) return true;
    if (next.scalar() != now.scalar() || next.rank() != now.rank()) {
      graph_.Refuse("a carried value whose type or rank changes");
      return false;
    }
    if (carried.form != Form::kVariable) {
      const bool counts = CanCount(now) && CanCount(next);
      const Size step = counts ? next.AsSize() - now.AsSize() : 0;
      if (counts && carried.form == Form::kCounter && step == carried.step) return true;
      const bool may_count = counts && carried.form == Form::kUnchanged && !ChangesByTurn(step) &&
                             FitsCounter(now.AsSize() + step * turn_limit_);
      carried.form = may_count ? Form::kCounter : Form::kVariable;
      carried.step = step;
      return false;
    }
    bool holds = true;
    for (int axis = 0; axis < now.rank(); ++axis)
      holds &= CheckSize(carried, axis, now.size(axis), next.size(axis));
    return holds;
  }

  // A tensor that is as long as the turns are many has a computed size like any other.
  bool CheckRoomForTurn(const Symbol& turn, ValueId first) {
    if (is_bounded_ || graph_.flow().max_computed_size == 0) return true;
    const auto grows = [&](const Size& size) {
      return size.max() >= turn.max && std::ranges::count(size.Symbols(), turn.id, &Symbol::id) > 0;
    };
    for (ValueId value = first; value < builder_.size(); ++value) {
      if (std::ranges::none_of(builder_.node(value).type.shape, grows)) continue;
      turn_limit_ = graph_.flow().max_computed_size;
      is_bounded_ = true;
      return false;
    }
    return true;
  }

  bool CheckRoomForScans(const Turn& turn) {
    if (turn.scanned.empty() || is_bounded_) return true;
    turn_limit_ = ComputedBound("the number of turns, whose results are all kept,");
    is_bounded_ = true;
    return false;
  }

  // The carried values as a turn, or what follows the loop, finds them.
  Values Load(const Size& turn, const std::vector<int>& variables,
              const std::vector<Sizes>& shapes) {
    Values values;
    for (int i = 0; i < carried_.size(); ++i) {
      const auto& [first, form, step, ranges] = carried_[i];
      if (form == Form::kVariable) {
        values.emplace_back(&graph_, builder_.Load(variables[i], {first.scalar(), shapes[i]}));
      } else if (form == Form::kCounter) {
        values.push_back(
            graph_.SizeValue(first.AsSize() + turn * step, first.scalar()).Reshape(shapes[i]));
      } else {
        values.push_back(first);
      }
    }
    return values;
  }

  // The shape of a scanned value, which must be the same in every turn.
  Sizes HeldShape(Value scanned, const Size& turn, Statement& next) {
    Sizes shape = scanned.shape();
    for (Size& size : shape) {
      if (!ChangesByTurn(size)) continue;
      changes_shapes_ = true;
      const Size held = NewSymbol(0, size.max(), "a scanned size is out of range", 0);
      graph_.RequireEqual((held - size) * Size::Min(turn, 1), 0,
                          "a scanned value changes its shape");
      SetNext(next, held, size);
      size = held;
    }
    return shape;
  }

  // Nothing if it must be written again.
  std::optional<Values> Write() {
    std::vector<int> variables;
    std::vector<Sizes> shapes;
    for (const Carried& carried : carried_) {
      variables.push_back(builder_.NewVariable());
      if (carried.form == Form::kVariable) Store(variables.back(), carried.first);
    }
    before_ = builder_.AddStatement({.kind = Kind::kAssign});
    const Size turn =
        NewSymbol(0, turn_limit_,
                  absl::StrCat("the loop has not ended after ", turn_limit_,
                               " turns. For more, compile with a larger --max-computed-size"),
                  0);
    const Size goes_on = NewSymbol(0, 1, "its condition is no bool", goes_on_);
    for (const Carried& carried : carried_) {
      Sizes& shape = shapes.emplace_back(carried.first.shape());
      for (const auto& [axis, range] : carried.ranges) {
        shape[axis] = NewSymbol(range.min, range.max,
                                absl::StrCat("a carried value's size exceeds ", range.max,
                                             ". Compile with a larger --max-computed-size"),
                                shape[axis]);
      }
    }
    builder_.AddStatement({.kind = Kind::kLoop});
    builder_.AddStatement(
        {.kind = Kind::kWhile, .sizes = {Size::Min(goes_on, most_turns_ - turn)}});

    const ValueId body = builder_.size();
    const Values inputs = Load(turn, variables, shapes);
    const Turn last = loop_.Call(turn, inputs);
    if (!CheckRoomForTurn(*turn.AsSymbol(), body)) return std::nullopt;
    if (graph_.HasFailedSince(start_)) {
      builder_.AddStatement({.kind = Kind::kEnd});
      Values guesses = inputs;
      for (const Value scanned : last.scanned) guesses.push_back(Unsqueeze(scanned, {0}));
      return guesses;
    }
    bool holds = CheckRoomForScans(last);
    for (int i = 0; i < carried_.size(); ++i)
      holds &= CheckCarried(carried_[i], inputs[i], last.carried[i]);
    if (!holds && graph_.ok()) return std::nullopt;

    Statement next = {.kind = Kind::kAssign};
    SetNext(next, turn, turn + 1);
    const Size stays = last.goes_on.AsCount(1);
    SetNext(next, goes_on, stays);
    const bool is_counted = goes_on_ == 1 && stays == 1 && most_turns_.max() <= turn_limit_;
    const Size turns = is_counted ? Size::Max(most_turns_, 0) : turn;
    std::vector<std::pair<int, Value>> stores;
    for (int i = 0; i < carried_.size() && graph_.ok(); ++i) {
      if (carried_[i].form == Form::kVariable) stores.emplace_back(variables[i], last.carried[i]);
      for (const auto& [axis, range] : carried_[i].ranges)
        SetNext(next, shapes[i][axis], last.carried[i].size(axis));
    }
    std::vector<std::pair<int, ValueType>> scans;
    for (const Value scanned : last.scanned) {
      const int variable = builder_.NewVariable();
      scans.emplace_back(
          variable, ValueType(scanned.scalar(), Join({{turns}, HeldShape(scanned, turn, next)})));
      const Value earlier(
          &graph_, builder_.Load(variable, {scanned.scalar(), Join({{turn}, scanned.shape()})}));
      stores.emplace_back(variable, Concat({earlier, Unsqueeze(scanned, {0})}, 0));
    }
    for (const auto& [variable, value] : stores) Store(variable, value);
    builder_.AddStatement(std::move(next));
    builder_.AddStatement({.kind = Kind::kEnd});
    graph_.reader().KeepFirst(start_.reads);

    Values results = Load(turns, variables, shapes);
    for (const auto& [variable, type] : scans)
      results.emplace_back(&graph_, builder_.Load(variable, type));
    return results;
  }

  const Problem& loop_;
  Lowering& graph_;
  Builder& builder_;
  std::vector<Carried> carried_;
  Size most_turns_;
  Size goes_on_;
  bool is_bounded_ = false;  // Whether `turn_limit_` is low enough to have room for every turn.
  bool changes_shapes_ = false;
  int64_t turn_limit_ = 0;
  Lowering::Mark start_;
  int before_ = 0;  // The statement that gives the loop's symbols their first values.
};

}  // namespace

Values Loop(std::optional<Value> most_turns, Value goes_on, const Values& carried, LoopBody body) {
  Lowering& graph = goes_on.graph();
  const Problem loop = {.graph = graph,
                        .most_turns = most_turns,
                        .goes_on = goes_on.Cast(ScalarType::kBool).Reshape({}),
                        .carried = carried,
                        .body = body};
  if (!graph.ok()) return {};
  const Lowering::Mark start = graph.mark();
  if (std::optional<Values> results =
          Unrolled(loop, graph.flow().allows_statements ? kShort : kWhole))
    return *std::move(results);
  if (!graph.flow().allows_statements) {
    graph.Refuse("with a dynamic batch, a loop whose turns depend on values or sizes");
    return {};
  }
  LoopWriter writer(loop);
  Values results = writer.Run();
  // A body may need each turn's values as constants.
  const bool has_failed = graph.HasFailedSince(start);
  const bool may_unroll = !most_turns || most_turns->IsConstant();
  if (!may_unroll || !(has_failed || writer.changes_shapes()) ||
      absl::IsResourceExhausted(graph.builder().status())) {
    return results;
  }
  graph.Rewind(start);
  if (std::optional<Values> unrolled = Unrolled(loop, has_failed ? kWhole : kLong))
    return *std::move(unrolled);
  return LoopWriter(loop).Run();
}

Sizes OpenTurns(Lowering& graph) {
  const Graph& written = graph.builder().graph();
  const std::vector<Statement>& statements = written.statements;
  std::vector<size_t> open;
  for (size_t i = 0; i < statements.size(); ++i) {
    if (statements[i].kind == Kind::kLoop || statements[i].kind == Kind::kIf) open.push_back(i);
    if (statements[i].kind == Kind::kEnd) open.pop_back();
  }
  Sizes turns;
  for (const size_t i : open) {
    // The turn is the first symbol that LoopWriter starts, just before the loop.
    if (statements[i].kind == Kind::kLoop)
      turns.push_back(Size::Of(written.symbols[statements[i - 1].symbols[0]]));
  }
  return turns;
}

}  // namespace ingot::lower
