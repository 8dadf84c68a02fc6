#ifndef INGOT_GPU_COMMON_TASK_TASK_CONTEXT_H_
#define INGOT_GPU_COMMON_TASK_TASK_CONTEXT_H_

#include <cstdint>
#include <optional>
#include <utility>

#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/target/gpu_info.h"
#include "gpu/common/target/options.h"
#include "gpu/common/task/task.h"
#include "gpu/common/task/tensor_descriptor.h"
#include "gpu/common/task/tensor_layout.h"

namespace ingot {

// What a kernel family may know of a task. The descriptors that it gives hide all fusion: Views,
// Gathers and Maps become part of a read, and the epilogue part of a write. They refer to the same
// objects as the context does.
struct TaskContext {
  const Graph& graph;
  const Task& task;
  const Layouts& layouts;
  const Widths& widths;
  const GpuInfo& info;
  const compiler::Options& options;

  const Node& root() const { return graph[task.root]; }
  const Sizes& input_shape(int input) const { return graph[root().inputs[input]].type.shape; }

  // For choices that only bear on speed.
  int64_t Typical(const Size& size) const { return graph.Typical(size); }

  // `packing` replaces the usual layout of a constant.
  TensorDescriptor Source(ValueId value, Addressing addressing,
                          std::optional<TensorLayout> packing = std::nullopt) const;
  TensorDescriptor Input(int input, Addressing addressing) const {
    return Source(root().inputs[input], std::move(addressing));
  }
  // Whether the Source with these arguments answers GetPtr, and with float16 elements.
  bool HasPointersToHalves(ValueId value, const Addressing& addressing,
                           const std::optional<TensorLayout>& packing) const;
  // The same for bytes. Gives the one that stands wherever the Source does not `Contain` any.
  std::optional<uint8_t> PaddingOfPointers(ValueId value, const Addressing& addressing,
                                           const std::optional<TensorLayout>& packing) const;
  // Is addressed by the axes of the root's result.
  TensorDescriptor Destination(Addressing addressing) const;
  // Whether its Prepare gives finished uint8, and its GetPtr the place for a whole run of them.
  bool WritesRuns(const Addressing& addressing) const;

  // Whether reading the value means reading memory, rather than computing it.
  bool IsStored(ValueId value) const { return layouts[value] && value != task.output(); }

  // Whether the root, a product, may round this operand to float16.
  bool MayRound(int input) const { return MayRoundOperand(graph, widths, task.root, input); }

  // The axis of `value` along which reads are most likely to be vectors; kNoAxis for one element.
  int ContiguousAxis(ValueId value) const;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_TASK_CONTEXT_H_
