#ifndef INGOT_GPU_COMMON_PASSES_PASSES_H_
#define INGOT_GPU_COMMON_PASSES_PASSES_H_

#include <cstdint>
#include <map>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/target/gpu_info.h"

// The passes from graph to graph, each in the file of its name. They keep what a graph computes.
namespace ingot {

// Evaluates what depends on constants alone, unless that would blow a small constant up or pass
// a budget of time and memory: the device computes the rest. What is made from 8-bit integers stays
// quantized where it can.
absl::StatusOr<Graph> FoldConstants(const Graph& graph);

// Quantizes the float weights of convolutions, products and lookups to 8 or 4 bits. This is the one
// pass that changes what a graph computes; running it again changes nothing more.
absl::StatusOr<Graph> CompressWeights(const Graph& graph, int bits);

// What that makes of each node's weights, in a graph whose constants are folded.
struct CompressedInput {
  int input = 0;
  op::Quantized quantized;
};
std::map<ValueId, CompressedInput> CompressInputs(const Graph& graph, int bits);

// Drops nodes that change nothing, and joins runs of Reshapes and of Views.
absl::StatusOr<Graph> RemoveNoOps(const Graph& graph);

// Finds the norms and softmaxes that exporters write out step by step.
absl::StatusOr<Graph> RecognizeComposites(const Graph& graph);

// Moves a constant factor from the operands of a MatMul to its result, where it is free.
absl::StatusOr<Graph> HoistScales(const Graph& graph);

// Where only the last place along an axis is used, as of a decoder's logits, computes only that,
// back through Maps, norms, Reshapes and products with weights.
absl::StatusOr<Graph> HoistSlices(const Graph& graph);

// Where a Concat starts with all the parts of an earlier one, it takes that one in their place.
absl::StatusOr<Graph> ExtendConcats(const Graph& graph);

// Gives convolutions channels that suit matrix units: it joins narrow groups, copies an input whose
// pixels do not hold whole chunks, and joins neighbouring pixels of a narrow result. An infinite
// input then spoils the results that its own were joined with. The weights need folding afterwards.
absl::StatusOr<Graph> FitMatrixUnits(const Graph& graph);

// Makes a deep product with a small result a sum of products. The graph is lowered.
absl::StatusOr<Graph> SplitDepth(const Graph& graph, const GpuInfo& info);

// Makes zero padding part of the convolution that reads it.
absl::StatusOr<Graph> MergePadding(const Graph& graph);

// Makes one of the convolutions or products that share an input, such as those for queries, keys
// and values, where the same element-wise work follows each.
absl::StatusOr<Graph> MergeSiblings(const Graph& graph);

// Makes a constant that is added to each channel of a convolution its bias.
absl::StatusOr<Graph> AddBias(const Graph& graph);

// Matrix units take sixteen bytes at a time. For a convolution of a picture with even strides, this
// copies the picture so that each 2 x 2 pixels lie together, as 16 channels. It rewrites those that
// will multiply these operands: halves, or bytes.
absl::StatusOr<Graph> StackPixels(const Graph& graph, ScalarType operands);

// Rewrites the 3x3 convolutions that are faster so on this device. It changes their rounding.
absl::StatusOr<Graph> UseWinograd(const Graph& graph, const GpuInfo& info, bool is_half_precision);

// Drops the last state of a recurrent layer where nothing reads it, and cuts a layer that may take
// more than its `most_steps` into several.
absl::StatusOr<Graph> FitRecurrences(const Graph& graph,
                                     absl::FunctionRef<int64_t(const Node&)> most_steps);

// Leaves only the forms that have a kernel. Pooling becomes a Reduce, and a convolution a MatMul,
// over a View of the windows; only depthwise convolutions stay.
absl::StatusOr<Graph> LowerToKernels(const Graph& graph);

// Cuts the tables of lookups and the weights of products that exceed one buffer into pieces.
absl::StatusOr<Graph> SplitConstants(const Graph& graph, int64_t buffer_bytes);

// Makes uint8 codes of a lowered graph's quantized activations, and integer products of those that
// meet 8-bit weights. The constant steps between two such tensors become one, so a result that lies
// almost midway between two codes may get the other.
absl::StatusOr<Graph> UseBytes(const Graph& graph);

// Kernels sum, sort and compare in 32 bits. Where an int64 needs more, this does the work on its
// parts, so that only Maps and primitives that move data are left with such values.
absl::StatusOr<Graph> LowerInt64(const Graph& graph);

// Gives attention for one query its own copy of a Concat that is also an output, such as a cache,
// and of the cheap work before it. It can then compute those as it reads, and need not wait.
absl::StatusOr<Graph> CopyAppends(const Graph& graph);

// Joins Maps into larger ones of at most `max_inputs` inputs, and makes scalar constants literals.
// Without `across_operators`, it joins only Maps that came from one operator of the model.
absl::StatusOr<Graph> FuseElementWise(const Graph& graph, int max_inputs, bool across_operators);

// Computes once what the graph computes several times, as each layer of a decoder does its
// positions.
absl::StatusOr<Graph> MergeEqualNodes(const Graph& graph);

// Stores each int64 that needs more than 32 bits, ports included, as two int32 along a new last
// axis, and marks the terms that compute on such. Only SeparateOutputs may follow.
absl::StatusOr<Graph> SplitInt64(const Graph& graph);

// Adds copies, so that every output with elements is a computed value of its own.
Graph SeparateOutputs(Graph graph);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_PASSES_PASSES_H_
