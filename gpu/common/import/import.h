#ifndef INGOT_GPU_COMMON_IMPORT_IMPORT_H_
#define INGOT_GPU_COMMON_IMPORT_IMPORT_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/import/import_options.h"  // IWYU pragma: export
#include "gpu/common/import/model_file.h"      // IWYU pragma: export
#include "gpu/common/ir/graph.h"

namespace ingot {

// The content tells a TFLite model from an ONNX one. Errors do not name the file; the caller does.
// A refusal lists every cause that can be seen.
absl::StatusOr<Graph> Import(const ModelFile& model, ImportOptions options);

// The ports that the file declares and the options leave, also of a model that Import refuses.
absl::StatusOr<DeclaredPorts> ReadPorts(const ModelFile& model, ImportOptions options = {});

// The keys of a TFLite model's signatures, in order. None for a model with one nameless function.
absl::StatusOr<std::vector<std::string>> ListFunctions(const ModelFile& model);

// Where the graph for these options will differ from the model in its own runtime, for the user.
absl::StatusOr<std::vector<std::string>> ReadNotes(const ModelFile& model, ImportOptions options);

// The paths of the other files that hold this model's weights.
absl::StatusOr<std::vector<std::string>> ExternalFiles(const ModelFile& model);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IMPORT_IMPORT_H_
