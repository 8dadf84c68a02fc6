#ifndef INGOT_GPU_COMMON_IMPORT_ONNX_IMPORTER_H_
#define INGOT_GPU_COMMON_IMPORT_ONNX_IMPORTER_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/import/model_file.h"
#include "gpu/common/import/source_model.h"

namespace ingot::onnx {

// Later sets would have to be read through for changes of meaning.
inline constexpr int kNewestOpset = 29;

// Whether the file starts as ONNX models do. It may still be damaged.
bool Recognizes(const SharedBytes& file);
absl::StatusOr<std::unique_ptr<SourceModel>> Open(const ModelFile& file);

std::vector<OperatorSummary> ListOperators();

}  // namespace ingot::onnx

#endif  // INGOT_GPU_COMMON_IMPORT_ONNX_IMPORTER_H_
