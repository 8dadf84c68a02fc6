#ifndef INGOT_GPU_COMMON_IMPORT_INPUT_SIZES_H_
#define INGOT_GPU_COMMON_IMPORT_INPUT_SIZES_H_

#include <optional>
#include <string>
#include <vector>

#include "gpu/common/import/import_options.h"
#include "gpu/common/import/model_file.h"
#include "gpu/common/import/refusal.h"
#include "gpu/common/ir/value_type.h"

namespace ingot {

// The shape that the options give each input. Every symbol is the whole size of an axis of an input
// that is no constant. Adds whatever is wrong with the inputs' shapes or with those options to
// `refusal`, and gives nothing if a size stays unknown.
std::optional<std::vector<Sizes>> ChooseSizes(const std::vector<DeclaredPort>& inputs,
                                              const ImportOptions& options, Refusal& refusal);

// As the model declares them: "n x 3".
std::string DimensionsText(const DeclaredPort& input);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IMPORT_INPUT_SIZES_H_
