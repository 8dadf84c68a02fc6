#ifndef INGOT_SERIALIZATION_STEPS_H_
#define INGOT_SERIALIZATION_STEPS_H_

#include <cstdint>
#include <vector>

#include "serialization/sizes.h"

namespace ingot::plan {

// One step of a run in which values decide sizes, branches or loops. Each sees the expressions at
// the symbols' present values.
struct Step {
  enum class Kind {
    kLaunch,  // The dispatches from `first` up to `end`.
    kRead,    // Waits. The `symbols` take the int32s at the start of the buffer `memory`.
    kAssign,  // The `symbols` take the values of the `entries`, all at once.
    kCheck,   // Fails unless the `conditions` hold.
    kJump,    // Goes to step `first`, which may be the end, unless the entry `unless` is above 0.
  };

  Kind kind = Kind::kLaunch;
  int32_t first = 0;
  int32_t end = 0;
  int32_t memory = 0;
  int32_t unless = kFixed;  // kFixed always jumps.
  // The run fails if one leaves its range. So a loop, which counts its turns in one, always ends.
  std::vector<int32_t> symbols;
  std::vector<int32_t> entries;
  std::vector<Condition> conditions;
};

}  // namespace ingot::plan

#endif  // INGOT_SERIALIZATION_STEPS_H_
