#ifndef INGOT_TOOLS_CLI_INPUTS_H_
#define INGOT_TOOLS_CLI_INPUTS_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gpu/common/import/import.h"
#include "gpu/common/ir/tensor.h"
#include "tools/cli/arguments.h"
#include "tools/cli/subject.h"

namespace ingot::cli {

std::string DeclaredTypeText(const DeclaredPort& input);  // "float32 [batch]x3x224x224"

// Reads the files of -i, in the model's order. Their shapes fix the subject's open dimensions.
absl::StatusOr<std::vector<Tensor>> ReadInputFiles(const Arguments& arguments, Subject& subject);

// Reads the files of --sample into the subject's options, after any of -i. As many in a row as the
// model has inputs make one sample.
absl::Status ReadSamples(const Arguments& arguments, Subject& subject);

}  // namespace ingot::cli

#endif  // INGOT_TOOLS_CLI_INPUTS_H_
