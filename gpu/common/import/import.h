#ifndef INGOT_GPU_COMMON_IMPORT_IMPORT_H_
#define INGOT_GPU_COMMON_IMPORT_IMPORT_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/model_file.h"  // IWYU pragma: export
#include "gpu/common/ir/graph.h"

namespace ingot {

struct ImportOptions {
  std::map<std::string, Shape> input_shapes;  // By name. Gives open dimensions their values.

  // Sizes that each run chooses: for every axis with a symbol, or for each axis of an input. No
  // input is in both `input_shapes` and `input_ranges`.
  std::map<std::string, SizeRange> dims;
  std::map<std::string, std::vector<SizeRange>> input_ranges;

  // The graph is made for a batch of one, and will run once for each row of a larger batch.
  // Importing fails, naming the operator, where that is not what the model means.
  bool dynamic_batch = false;
};

// The content tells a TFLite model from an ONNX one. Errors do not name the file; the caller does.
absl::StatusOr<std::vector<DeclaredInput>> ReadInputs(const ModelFile& model);
absl::StatusOr<Graph> Import(const ModelFile& model, const ImportOptions& options);

// The paths of the other files that hold this model's weights.
absl::StatusOr<std::vector<std::string>> ExternalFiles(const ModelFile& model);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IMPORT_IMPORT_H_
