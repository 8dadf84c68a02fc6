#ifndef INGOT_SERIALIZATION_TUNING_FILE_H_
#define INGOT_SERIALIZATION_TUNING_FILE_H_

#include <map>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/file.h"

// Tuning results as sorted lines of text, so that version control can compare and merge them.
namespace ingot::plan {

// A candidate's name for each hexadecimal key.
using TuningResults = std::map<std::string, std::string>;

std::string FormatTuning(const TuningResults& results);
absl::StatusOr<TuningResults> ParseTuning(absl::string_view text);

// Errors name the file.
absl::StatusOr<TuningResults> ReadTuningFile(const std::string& path);
absl::Status WriteTuningFile(const TuningResults& results, const std::string& path,
                             FileAccess access = FileAccess::kByUmask);

}  // namespace ingot::plan

#endif  // INGOT_SERIALIZATION_TUNING_FILE_H_
