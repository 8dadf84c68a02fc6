#ifndef INGOT_GPU_COMMON_IR_COST_H_
#define INGOT_GPU_COMMON_IR_COST_H_

#include <algorithm>
#include <cstdint>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"

namespace ingot {

// About how many elements the interpreter reads and writes to evaluate a node whose inputs are in
// `graph`. It lets a caller decline before any memory is taken.
inline int64_t CostToEvaluate(const Graph& graph, const Node& node) {
  if (node.Is<op::Constant>() || node.Is<op::Reshape>()) return 0;
  const auto shape = [&](int input) { return graph[node.inputs[input]].type.shape.max(); };
  const Shape result = node.type.shape.max();
  const auto count = [](const Shape& sizes) { return static_cast<double>(ElementCount(sizes)); };
  double written = count(result);
  double read = 0;
  // A view or a gather reads only what it picks.
  const int first = node.Is<op::View>() || node.Is<op::Gather>() ? 1 : 0;
  for (int input = first; input < node.inputs.size(); ++input) read += count(shape(input));

  if (node.Is<op::Suppress>()) read += written * static_cast<double>(shape(1).back());
  if (const auto* align = node.As<op::RoiAlign>()) {
    const auto samples = static_cast<double>(align->samples);
    read += 4 * written *
            (samples > 0 ? samples * samples : static_cast<double>(shape(0)[2] * shape(0)[3]));
  }
  if (node.Is<op::MatMul>()) read += written * static_cast<double>(shape(0).back());
  if (node.Is<op::Conv>() || node.Is<op::ConvTranspose>()) {
    read += written * count(shape(1)) / static_cast<double>(shape(1)[0]);
  }
  if (node.Is<op::Recurrent>()) read += count(shape(0)) * static_cast<double>(shape(1)[1]);
  if (node.Is<op::Pool>() || node.Is<op::Resample>()) {
    // These go axis by axis, so some axes may have grown before others shrink.
    written = 1;
    for (int axis = 0; axis < node.type.rank(); ++axis) {
      written *= static_cast<double>(std::max(shape(0)[axis], result[axis]));
    }
  }
  if (const auto* pool = node.As<op::Pool>()) {
    for (const op::Window& window : pool->windows)
      read += written * static_cast<double>(window.size - 1);
  }
  if (const auto* resample = node.As<op::Resample>()) {
    for (const op::Resample::Axis& axis : resample->axes) read += written * axis.taps;
  }
  return static_cast<int64_t>(std::min(read + written, 1e18));
}

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IR_COST_H_
