#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_CONTROL_FLOW_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_CONTROL_FLOW_H_

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/size.h"

// Branches and loops. What is known while importing is done then; the rest becomes statements.
// A body may be called several times, so it passes all its effects on as values. If it keeps a
// constant from call to call, that must be one which it made before anything failed.
namespace ingot::lower {

using Values = std::vector<Value>;

// The branches' results may differ in their sizes. A branch that does not suit the shapes at hand
// is an error only in a run that takes it.
Values Branch(Value condition, absl::FunctionRef<Values()> if_true,
              absl::FunctionRef<Values()> if_false);

// What one turn of a loop gives.
struct Turn {
  Value goes_on;
  Values carried;  // To the next turn. Their sizes may change.
  Values scanned;
};

using LoopBody = absl::FunctionRef<Turn(const Size& turn, const Values& carried)>;

// Gives the last carried values, and then the scanned ones, each stacked along a new first axis.
Values Loop(std::optional<Value> most_turns, Value goes_on, const Values& carried, LoopBody body);

// The turns of the loops whose bodies are being lowered, but for those that are unrolled.
Sizes OpenTurns(Lowering& graph);

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_CONTROL_FLOW_H_
