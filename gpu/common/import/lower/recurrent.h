#ifndef INGOT_GPU_COMMON_IMPORT_LOWER_RECURRENT_H_
#define INGOT_GPU_COMMON_IMPORT_LOWER_RECURRENT_H_

#include <functional>
#include <optional>
#include <vector>

#include "gpu/common/import/lower/value.h"
#include "gpu/common/ir/ops.h"

// Recurrent layers. The letters for sizes, and the order of the gates, are those of op::Recurrent.
namespace ingot::lower {

// It works on each element alone. One that the cell does not have may be empty.
using Activation = std::function<Value(Value)>;

struct Activations {
  Activation gate;
  Activation candidate;
  Activation output;
};

struct RecurrentLayer {
  // Its activations, `has_lengths` and `projects` follow from the rest.
  op::Recurrent settings;
  std::vector<Activations> activations;  // For each direction.

  Value input_weights;              // [D, G * H, I]
  Value weights;                    // [D, G * H, K]
  std::optional<Value> bias;        // [D, G * H]
  std::optional<Value> terms;       // [D, N, H]
  std::optional<Value> projection;  // [D, H + 1, K]
  std::optional<Value> lengths;     // [B]
  // Where the state starts: [B, D, K] and [B, D, H]. Zeros if absent.
  std::optional<Value> output;
  std::optional<Value> memory;
};

// Runs the layer over x, which is [T, B, I]. Gives the outputs of all steps as [T, B, D, K], the
// last output and, for an LSTM, the last memory.
std::vector<Value> RunRecurrent(const RecurrentLayer& layer, Value x);

}  // namespace ingot::lower

#endif  // INGOT_GPU_COMMON_IMPORT_LOWER_RECURRENT_H_
