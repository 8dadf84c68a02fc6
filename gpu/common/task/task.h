#ifndef INGOT_GPU_COMMON_TASK_TASK_H_
#define INGOT_GPU_COMMON_TASK_TASK_H_

#include <optional>
#include <vector>

#include "gpu/common/ir/graph.h"
#include "gpu/common/task/tensor_layout.h"

namespace ingot {

inline constexpr ValueId kNoValue = -1;

// The part of a graph that one kernel launch computes. Inputs that are not stored are computed as
// they are read.
struct Task {
  // A node that works on the result as it is written, and takes it as this input.
  struct Step {
    ValueId node = 0;
    int input = 0;
  };

  ValueId root = 0;
  // Such a task only reads `root`, whatever that is, and writes it. Any other runs the kernel of
  // the root's primitive.
  bool is_element_wise = false;
  std::vector<Step> epilogue;
  // For attention: the MatMul whose result, after Maps and a Softmax, is the root's left side.
  ValueId scores = kNoValue;
  ValueId overwrites = kNoValue;  // An input whose memory the output takes over.

  // Several tasks share an output where they fill parts of a Concat.
  ValueId output() const { return epilogue.empty() ? root : epilogue.back().node; }
};

// For each value: how it is stored, or nothing if it never reaches memory.
using Layouts = std::vector<std::optional<TensorLayout>>;

// How much of float32 a value keeps. The default is all of it.
struct Width {
  bool is_wide = true;     // It is stored as float32.
  bool fits_half = false;  // A product may round it to float16 as it reads it, though it is wide.
  bool is_exact = false;   // The product that gives it rounds neither operand.
  bool may_sum_halves = false;  // That product may add up a few terms in float16.
};
using Widths = std::vector<Width>;  // One for each value.

inline bool MayRoundOperand(const Graph& graph, const Widths& widths, ValueId product, int input) {
  return !widths[product].is_exact && widths[graph[product].inputs[input]].fits_half;
}

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_TASK_H_
