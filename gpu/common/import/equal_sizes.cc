#include "gpu/common/import/equal_sizes.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/import/refusal.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/ir/conditions.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/size.h"

namespace ingot {
namespace {

// One lowering nearly always shows every equality; this bounds the work for other models.
constexpr int kMostRounds = 4;
constexpr int kMostReplacements = 256;

struct Replacement {
  Symbol symbol;
  Size by;
};

// Whether it is least where all its symbols are, as a sum is and a difference is not.
bool Rises(const Size& size) {
  return size.Substituted([](const Symbol& symbol) { return symbol.min; }) == size.min();
}

// Prefers `past + new` for `total` to `total - new` for `past`, and then the latest symbol, so that
// the earliest keeps its name. What could be negative is no size of an input.
std::optional<Replacement> Solve(const Condition& condition) {
  Size zero = condition.left - condition.right;
  if (!condition.is_equality || zero.is_fixed()) return std::nullopt;
  zero /= zero.KnownFactor();
  std::optional<Replacement> best;
  for (const Symbol& symbol : zero.Symbols()) {
    for (const Size& by : {Size::Of(symbol) - zero, Size::Of(symbol) + zero}) {
      const auto is_it = [&](const Symbol& other) { return other.id == symbol.id; };
      if (by.min() < 0 || std::ranges::any_of(by.Symbols(), is_it)) continue;
      if (!best || Rises(by) || !Rises(best->by)) best = {.symbol = symbol, .by = by};
    }
  }
  return best;
}

// The inputs, and what is known of their sizes.
struct Problem {
  std::vector<Feed> feeds;
  std::vector<Condition> found;   // By the last lowering.
  std::vector<Condition> ranges;  // Of the symbols that expressions have replaced.

  // Gives false, and changes nothing, if no size would be left.
  bool Replace(const Replacement& replacement) {
    const auto& [gone, by] = replacement;
    if (by.max() < gone.min || by.min() > gone.max) return false;
    std::vector<Size> renamed;
    int count = 0;
    for (Symbol symbol : SymbolsOf(feeds)) {
      const bool is_gone = symbol.id == gone.id;
      if (Size::Of(symbol) == by) {
        symbol.min = std::max(symbol.min, gone.min);
        symbol.max = std::min(symbol.max, gone.max);
      }
      symbol.id = count;
      renamed.push_back(Size::Of(symbol));
      if (!is_gone && symbol.min < symbol.max) ++count;
    }
    const auto rename = [&](const Symbol& symbol) { return renamed[symbol.id]; };
    renamed[gone.id] = by.Substituted(rename);

    const auto rule =
        absl::StrCat("\"", gone.name, "\", which equals ", by.Text(), ", is outside its range");
    ranges.push_back({.left = gone.min, .right = by, .is_equality = false, .rule = rule});
    ranges.push_back({.left = by, .right = gone.max, .is_equality = false, .rule = rule});
    for (std::vector<Condition>* conditions : {&found, &ranges}) {
      for (Condition& condition : *conditions) {
        condition.left = condition.left.Substituted(rename);
        condition.right = condition.right.Substituted(rename);
      }
    }
    for (Feed& feed : feeds) {
      for (Size& size : feed.type.shape) size = size.Substituted(rename);
    }
    return true;
  }
};

}  // namespace

absl::StatusOr<Graph> LowerWithFewestSymbols(const SourceModel& model, std::vector<Feed> feeds,
                                             Refusal known) {
  ASSIGN_OR_RETURN(Graph graph, model.Lower(feeds, std::move(known)));
  Problem problem = {.feeds = std::move(feeds)};
  for (int round = 0; round < kMostRounds; ++round) {
    problem.found = graph.conditions.all();
    int replaced = 0;
    for (const Condition& condition : problem.found) {
      const std::optional<Replacement> replacement = Solve(condition);
      if (replacement && replaced < kMostReplacements && problem.Replace(*replacement)) ++replaced;
    }
    if (replaced == 0) break;
    // An expression's bounds are looser than its symbol's were, which may pass a limit.
    absl::StatusOr<Graph> simpler = model.Lower(problem.feeds, {});
    const auto can_hold = [&](const Condition& range) {
      return simpler->conditions.RequireAtMost(range.left, range.right, range.rule);
    };
    if (!simpler.ok() || !std::ranges::all_of(problem.ranges, can_hold)) break;
    graph = *std::move(simpler);
  }
  return graph;
}

}  // namespace ingot
