#ifndef INGOT_GPU_TESTING_RECURRENT_LAYERS_H_
#define INGOT_GPU_TESTING_RECURRENT_LAYERS_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/testing/test_graph.h"

namespace ingot {

inline Expression Just(MapOp op) { return {{.op = MapOp::kOperand}, {.op = op, .arguments = {0}}}; }

inline op::Recurrent WithUsualActivations(op::Recurrent layer) {
  if (layer.cell != op::Recurrent::Cell::kSimple) layer.gate = Just(MapOp::kSigmoid);
  if (layer.cell == op::Recurrent::Cell::kLstm) layer.output = Just(MapOp::kTanh);
  layer.candidate = Just(MapOp::kTanh);
  return layer;
}

struct RecurrentShape {
  Size steps;
  Size rows;
  int64_t units = 0;
  int64_t outputs = units;
};

// Random inputs for the layer. The weights are small enough that errors fade from step to step.
inline std::vector<ValueId> RecurrentInputs(TestGraph& g, const op::Recurrent& layer,
                                            const RecurrentShape& shape) {
  const auto& [steps, rows, units, outputs] = shape;
  const int64_t directions = layer.directions();
  const auto weights = [&](const Shape& sizes) {
    const double scale = 1 / std::sqrt(static_cast<double>(sizes[1]));
    return g.Map(MapOp::kMultiply, {g.Weights(sizes), g.Scalar(ScalarType::kFloat32, scale)});
  };
  std::vector<ValueId> inputs = {
      g.Floats({steps, rows, directions, layer.gates(), units}),
      weights({directions, outputs, layer.gates(), units}),
      g.Pad(g.Floats({layer.states(), rows, directions, std::min(units, outputs)}), {0, 0, 0, 0},
            {0, 0, 0, std::abs(units - outputs)})};
  if (layer.has_lengths)
    inputs.push_back(g.Integers({1, rows}, -1, static_cast<int>(steps.max()) + 2));
  if (layer.resets_product) inputs.push_back(g.Weights({directions, 1, units}));
  if (layer.has_peepholes) {
    inputs.push_back(g.Weights(
        {directions, layer.normalizes ? op::Recurrent::kAllTerms : op::Recurrent::kNormScales,
         units}));
  }
  if (layer.projects) inputs.push_back(weights({directions, units + 1, outputs}));
  return inputs;
}

}  // namespace ingot

#endif  // INGOT_GPU_TESTING_RECURRENT_LAYERS_H_
