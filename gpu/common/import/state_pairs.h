#ifndef INGOT_GPU_COMMON_IMPORT_STATE_PAIRS_H_
#define INGOT_GPU_COMMON_IMPORT_STATE_PAIRS_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gpu/common/import/import_options.h"
#include "gpu/common/import/model_file.h"
#include "gpu/common/ir/graph.h"

namespace ingot {

// Whether the port's name or alias fits the pattern, in which a `*` is any text.
bool Matches(const std::string& pattern, const DeclaredPort& port);

// The ports that ImportOptions::state names, in the order of the model's outputs.
absl::StatusOr<std::vector<StatePair>> FindStatePairs(const DeclaredPorts& ports,
                                                      const ImportOptions& options);

// Fails unless each output can be its input. The ports of all the graph's state then come after
// the others, in the order of Graph::states.
absl::Status AddStatePairs(const std::vector<StatePair>& pairs, Graph& graph);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IMPORT_STATE_PAIRS_H_
