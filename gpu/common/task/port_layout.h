#ifndef INGOT_GPU_COMMON_TASK_PORT_LAYOUT_H_
#define INGOT_GPU_COMMON_TASK_PORT_LAYOUT_H_

#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "gpu/api/tensor_format.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/target/options.h"
#include "gpu/common/task/tensor_layout.h"

// Inputs and outputs are stored as the app has them, so their layouts are given and not chosen.
namespace ingot {

// Where the format puts the elements of a tensor that already has the stored type.
absl::StatusOr<TensorLayout> LayoutOf(const ValueType& type, const TensorFormat& format);

// For a graph that CheckFormats has accepted.
TensorLayout PortLayout(const Graph& graph, const Port& port,
                        const std::map<std::string, TensorFormat>& formats);

// Absent unless the value is one of the graph's outputs.
std::optional<TensorLayout> OutputLayout(const Graph& graph, ValueId value,
                                         const compiler::Options& options);

// The row-major tensor that has the same bytes, with padding and gaps.
ValueType StoredType(const TensorLayout& layout);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_PORT_LAYOUT_H_
