#ifndef INGOT_GPU_COMMON_IR_PRINTER_H_
#define INGOT_GPU_COMMON_IR_PRINTER_H_

#include <string>

#include "gpu/common/ir/graph.h"

namespace ingot {

// A line for each node, as `%2: float32[1x8] = matmul(%0, %1)`, and then for each output.
// Attributes at their defaults are left out, and so are the values of all but small constants.
// It is for people, and may change.
std::string GraphText(const Graph& graph);

// An output's value as one expression, without types: `relu` is `max(x, 0)`. Inputs appear by name.
// It repeats shared values, so it suits small graphs, as in tests.
std::string FormulaText(const Graph& graph, ValueId value);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IR_PRINTER_H_
