#ifndef INGOT_GPU_COMMON_IMPORT_TFLITE_IMPORTER_H_
#define INGOT_GPU_COMMON_IMPORT_TFLITE_IMPORTER_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/import/source_model.h"

namespace ingot::tflite {

bool Recognizes(const SharedBytes& file);
absl::StatusOr<std::unique_ptr<SourceModel>> Open(const SharedBytes& bytes);

std::vector<OperatorSummary> ListOperators();

}  // namespace ingot::tflite

#endif  // INGOT_GPU_COMMON_IMPORT_TFLITE_IMPORTER_H_
