#ifndef INGOT_GPU_COMMON_IR_STATEMENT_H_
#define INGOT_GPU_COMMON_IR_STATEMENT_H_

#include <vector>

#include "gpu/common/ir/conditions.h"
#include "gpu/common/ir/size.h"

namespace ingot {

// A step that is not a function of its inputs. Statements lie between a graph's nodes, and nest as
// those of a program do. A value that is not constant is known only up to the end of the branch or
// loop that made it. A variable is stored to only at such an end, or just before a loop.
struct Statement {
  enum class Kind {
    kLoad,    // `value`, an Input that is no port, takes what the variable `target` holds.
    kStore,   // The variable `target` takes `value`.
    kRead,    // The `symbols` take the elements of the int32 `value`.
    kAssign,  // The `symbols` take the `sizes`, all at once.
    kCheck,   // The run fails unless the `conditions` hold.
    kIf,      // What follows, up to its kElse, runs if `sizes[0]` is above 0; else up to its kEnd.
    kElse,
    kLoop,   // What follows, up to its kEnd, repeats...
    kWhile,  // ...until, at this place in it, `sizes[0]` is not above 0.
    kEnd,
  };

  Kind kind = Kind::kStore;
  int position = 0;  // So many nodes come before it.
  int target = 0;
  int value = -1;
  std::vector<int> symbols;
  std::vector<Size> sizes;
  std::vector<Condition> conditions;
};

// For each statement, the number of the one that comes next where it jumps, or -1 if it never does.
// It jumps unless it has a size that is above 0.
std::vector<int> JumpTargets(const std::vector<Statement>& statements);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IR_STATEMENT_H_
