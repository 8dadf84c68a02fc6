#include "tools/cli/labels.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "gpu/api/runtime.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/tensor.h"
#include "tools/cli/console.h"

namespace ingot::cli {
namespace {

// The size of the innermost axis that is not 1, as in 1x1000 and 1x1000x1x1.
int64_t ClassCount(const Shape& shape) {
  const auto axis = std::find_if(shape.rbegin(), shape.rend(), [](int64_t n) { return n != 1; });
  return axis == shape.rend() ? 1 : *axis;
}

absl::Status Mismatch(const Labels& labels, absl::Span<const Tensor> outputs) {
  const auto count = static_cast<int64_t>(labels.names.size());
  std::vector<std::string> shapes;
  const char* advice = "Give one line for each class.";
  for (const Tensor& output : outputs) {
    shapes.push_back(ShapeText(output.shape()));
    const int64_t surplus = count - ClassCount(output.shape());
    if (surplus == 1) advice = "If its first line is a title or a background class, remove that.";
    if (surplus == -1) advice = "If class 0 is the background, add a first line for that.";
  }
  return absl::InvalidArgumentError(absl::StrCat(
      labels.path, ": it has ", Counted(count, "label"),
      ", but no output has as many classes: ", absl::StrJoin(shapes, ", "), ". ", advice));
}

}  // namespace

absl::StatusOr<Labels> ReadLabels(const std::string& path) {
  ASSIGN_OR_RETURN(const SharedBytes file, MapFile(path));
  const absl::string_view text = absl::StripPrefix(AsText(file.span()), "\xef\xbb\xbf");
  if (absl::StrContains(text, '\0')) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, ": it is not UTF-8 text. Save the labels as that, one on each line."));
  }
  Labels labels = {.path = path};
  const std::string lines = absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
  for (absl::string_view line : absl::StrSplit(absl::StripTrailingAsciiWhitespace(lines), '\n')) {
    labels.names.push_back(absl::StrReplaceAll(absl::StripAsciiWhitespace(line), {{"\t", " "}}));
  }
  if (labels.names.back().empty()) {
    return absl::InvalidArgumentError(absl::StrCat(path, ": it is empty. Give a label a line."));
  }
  return labels;
}

absl::StatusOr<std::vector<TopResult>> FindTopResults(const Labels& labels, int count,
                                                      absl::Span<const TensorInfo> infos,
                                                      absl::Span<const Tensor> outputs) {
  const auto classes = static_cast<int64_t>(labels.names.size());
  std::vector<TopResult> results;
  for (int output = 0; output < outputs.size(); ++output) {
    if (ClassCount(outputs[output].shape()) != classes) continue;
    std::vector<double> scores = outputs[output].ToDoubles();
    if (const auto [scale, zero_point] = infos[output].quantization; scale != 0) {
      for (double& score : scores) score = scale * (score - zero_point);
    }
    for (int64_t row = 0; row * classes < scores.size(); ++row) {
      const double* of_row = &scores[row * classes];
      const auto rank = [&](int64_t index) {  // Lower is better, and a NaN is last.
        return std::pair(std::isnan(of_row[index]) ? INFINITY : -of_row[index], index);
      };
      std::vector<int64_t> order(classes);
      std::iota(order.begin(), order.end(), 0);
      std::sort(order.begin(), order.end(), [&](auto a, auto b) { return rank(a) < rank(b); });
      order.resize(std::min<int64_t>(count, classes));
      for (const int64_t index : order) {
        results.push_back({.output = output,
                           .row = row,
                           .index = index,
                           .label = labels.names[index],
                           .score = of_row[index]});
      }
    }
  }
  if (results.empty()) return Mismatch(labels, outputs);
  return results;
}

}  // namespace ingot::cli
