#include "gpu/common/runtime/follow_steps.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "gpu/common/base/status_macros.h"

namespace ingot::runtime {
namespace {

// A loop counts its turns in a symbol, so only that of a damaged plan gets past this.
int64_t MostTurns(const plan::Variant& variant) {
  int64_t most = 0;
  for (const plan::Symbol& symbol : variant.symbols) {
    if (symbol.is_computed()) most = std::max(most, symbol.max - symbol.min + 1);
  }
  return most;
}

}  // namespace

absl::Status FollowSteps(const plan::Variant& variant, plan::RunSizes& sizes, StepActions actions) {
  using enum plan::Step::Kind;
  const int64_t most_turns = MostTurns(variant);
  std::vector<int64_t> turns(variant.steps.size());  // For each jump back.
  std::vector<int32_t> numbers;
  std::vector<int64_t> values;
  sizes.StartSteps();
  for (int next = 0; next < variant.steps.size();) {
    const int here = next++;
    const plan::Step& step = variant.steps[here];
    switch (step.kind) {
      case kLaunch:
        RETURN_IF_ERROR(actions.launch(step.first, step.end));
        break;
      case kRead:
        numbers.resize(step.symbols.size());
        RETURN_IF_ERROR(actions.read(step.memory, absl::MakeSpan(numbers)));
        values.assign(numbers.begin(), numbers.end());
        RETURN_IF_ERROR(sizes.SetComputed(step.symbols, values));
        break;
      case kAssign:
        values.clear();
        for (const int32_t entry : step.entries) values.push_back(sizes.ValueOf(entry, 0));
        RETURN_IF_ERROR(sizes.SetComputed(step.symbols, values));
        break;
      case kCheck:
        RETURN_IF_ERROR(sizes.Check(step.conditions));
        break;
      case kJump:
        if (sizes.ValueOf(step.unless, 0) > 0) break;
        next = step.first;
        if (next > here) break;
        std::fill(turns.begin() + next, turns.begin() + here, 0);
        if (++turns[here] <= most_turns) break;
        return absl::DataLossError("the plan has a loop that does not count its turns");
    }
  }
  return sizes.FinishSteps();
}

}  // namespace ingot::runtime
