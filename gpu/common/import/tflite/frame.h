#ifndef INGOT_GPU_COMMON_IMPORT_TFLITE_FRAME_H_
#define INGOT_GPU_COMMON_IMPORT_TFLITE_FRAME_H_

#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/import/refusal.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/import/tflite/file.h"
#include "gpu/common/import/tflite/variables.h"
#include "gpu/common/ir/graph.h"

// Runs through a model's subgraphs, lowers each operator, and quantizes its results.
namespace ingot::tflite {

// What to lower of a file.
struct Selection {
  Function function;
  std::vector<Placed> initializers;  // The CALL_ONCE operators that give variables their starts.
  std::vector<Placed> operators;     // Of the function's subgraph.
  std::vector<int> outputs;          // Their positions.
  bool keeps_variables = false;      // Those of fused recurrent layers.
};

// Takes a feed for each input, in order. `known` has every operator that is not supported.
absl::StatusOr<Graph> LowerModel(const File& file, const Variables& variables,
                                 const Selection& selection, const std::vector<Feed>& feeds,
                                 Refusal known, FlowOptions flow);

}  // namespace ingot::tflite

#endif  // INGOT_GPU_COMMON_IMPORT_TFLITE_FRAME_H_
