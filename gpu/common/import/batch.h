#ifndef INGOT_GPU_COMMON_IMPORT_BATCH_H_
#define INGOT_GPU_COMMON_IMPORT_BATCH_H_

#include <cstdint>

#include "absl/status/status.h"
#include "gpu/common/ir/graph.h"

// Finds out whether a model treats the rows of a batch one by one. Errors name the operator that
// does not.
namespace ingot {

// For a model that can only be made for one row. Its batch is followed as far as it keeps an axis.
absl::Status CheckRowsAreApart(const Graph& one_row);

// For a model with an open batch, made for one row and for `rows`. The batch is followed through
// every node, and the two graphs must agree on their constants and their outputs' shapes.
absl::Status CheckRowsAreApart(const Graph& one_row, const Graph& many_rows, int64_t rows);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IMPORT_BATCH_H_
