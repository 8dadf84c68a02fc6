#ifndef INGOT_GPU_COMMON_IMPORT_FEEDS_H_
#define INGOT_GPU_COMMON_IMPORT_FEEDS_H_

#include <optional>
#include <vector>

#include "gpu/common/import/import_options.h"
#include "gpu/common/import/model_file.h"
#include "gpu/common/import/refusal.h"
#include "gpu/common/import/source_model.h"

namespace ingot {

// The shape, and perhaps the value, that the options give each input. Adds whatever is wrong with
// the inputs or the options to `refusal`, and gives nothing if a shape stays unknown.
std::optional<std::vector<Feed>> ChooseFeeds(const std::vector<DeclaredPort>& inputs,
                                             const ImportOptions& options, Refusal& refusal);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IMPORT_FEEDS_H_
