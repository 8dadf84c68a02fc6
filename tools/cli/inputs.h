#ifndef INGOT_TOOLS_CLI_INPUTS_H_
#define INGOT_TOOLS_CLI_INPUTS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/api/runtime.h"
#include "gpu/common/import/import.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/tensor.h"
#include "tools/cli/arguments.h"
#include "tools/cli/subject.h"

namespace ingot::cli {

std::string DeclaredTypeText(const DeclaredPort& input);  // "float32 [batch]x3x224x224"

// Reads the files of -i, in the model's order. Their shapes fix the subject's open dimensions.
absl::StatusOr<std::vector<Tensor>> ReadInputFiles(const Arguments& arguments, Subject& subject);

// The same values every time, safe for any model: floats from 0 to 1, 8-bit integers of any value,
// and otherwise 0 or 1, since those may be indices. --shape can set a dynamic batch.
std::vector<Tensor> RandomInputs(absl::Span<const TensorInfo> inputs, const Subject& subject);

std::vector<TensorInfo> InfoOf(const Graph& graph, absl::Span<const Port> ports);

}  // namespace ingot::cli

#endif  // INGOT_TOOLS_CLI_INPUTS_H_
