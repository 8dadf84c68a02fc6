#ifndef INGOT_TOOLS_CLI_DRAWING_H_
#define INGOT_TOOLS_CLI_DRAWING_H_

#include <string>

#include "absl/types/span.h"
#include "serialization/plan.h"

namespace ingot::cli {

// A Graphviz graph with a box for each dispatch, and an arrow for each tensor that it reads.
std::string DrawPlan(absl::Span<const plan::Variant> variants);

}  // namespace ingot::cli

#endif  // INGOT_TOOLS_CLI_DRAWING_H_
