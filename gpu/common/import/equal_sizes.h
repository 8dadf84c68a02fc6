#ifndef INGOT_GPU_COMMON_IMPORT_EQUAL_SIZES_H_
#define INGOT_GPU_COMMON_IMPORT_EQUAL_SIZES_H_
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/import/refusal.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/ir/graph.h"

namespace ingot {

// Lowers the model. Where its operators turn out to need a symbol equal to another, to a number or
// to an expression of others, lowers it again with that in the symbol's place. The graph serves the
// same sizes, but equal ones are then the same expression, as fusion needs them.
absl::StatusOr<Graph> LowerWithFewestSymbols(const SourceModel& model, std::vector<Feed> feeds,
                                             Refusal known);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IMPORT_EQUAL_SIZES_H_
