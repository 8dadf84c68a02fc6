#ifndef INGOT_TOOLS_CLI_OPEN_SIZES_H_
#define INGOT_TOOLS_CLI_OPEN_SIZES_H_

#include "absl/types/span.h"
#include "gpu/common/import/import.h"
#include "gpu/common/ir/tensor.h"
#include "tools/cli/subject.h"

// How the options and the inputs' files share out a model's open dimensions.
namespace ingot::cli {

// What the model declares, narrowed by --shape and --dim, and widened by --dynamic-batch.
DeclaredPort Expected(DeclaredPort input, const Subject& subject);

// Whether some dimension is settled by no option.
bool HasOpenDimensions(const Subject& subject);

// Gives the sizes of `tensors`, one for each input, to the dimensions that no option settles.
void FixOpenDimensions(absl::Span<const Tensor> tensors, Subject& subject);

}  // namespace ingot::cli

#endif  // INGOT_TOOLS_CLI_OPEN_SIZES_H_
