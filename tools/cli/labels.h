#ifndef INGOT_TOOLS_CLI_LABELS_H_
#define INGOT_TOOLS_CLI_LABELS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/api/runtime.h"
#include "gpu/common/ir/tensor.h"

// `ingot run --labels`. Errors here name the file.
namespace ingot::cli {

struct Labels {
  std::string path;
  std::vector<std::string> names;  // One for each line, up to the last that is not blank.
};

absl::StatusOr<Labels> ReadLabels(const std::string& path);

struct TopResult {
  int output = 0;
  int64_t row = 0;
  int64_t index = 0;
  std::string label;
  double score = 0;  // Dequantized.
};

// The `count` best, best first, in each row of each output that has a score for every label.
absl::StatusOr<std::vector<TopResult>> FindTopResults(const Labels& labels, int count,
                                                      absl::Span<const TensorInfo> infos,
                                                      absl::Span<const Tensor> outputs);

}  // namespace ingot::cli

#endif  // INGOT_TOOLS_CLI_LABELS_H_
