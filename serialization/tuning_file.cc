#include "serialization/tuning_file.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/status_macros.h"

namespace ingot::plan {
namespace {

constexpr absl::string_view kHeading = "ingot tuning ";  // The version follows.
constexpr absl::string_view kFirstLine = "ingot tuning 1";

bool IsWordOf(absl::string_view text, bool (*is_allowed)(unsigned char)) {
  return !text.empty() && std::all_of(text.begin(), text.end(), is_allowed);
}

}  // namespace

std::string FormatTuning(const TuningResults& results) {
  std::string text = absl::StrCat(kFirstLine, "\n");
  for (const auto& [key, name] : results) absl::StrAppend(&text, key, " ", name, "\n");
  return text;
}

absl::StatusOr<TuningResults> ParseTuning(absl::string_view text) {
  absl::ConsumePrefix(&text, "\xef\xbb\xbf");  // Editors on Windows add this byte-order mark.
  if (!absl::StartsWith(text, kHeading)) {
    return absl::InvalidArgumentError(
        absl::StrCat("not a file of tuning results: those begin with \"", kFirstLine, "\""));
  }
  if (text.back() != '\n') return absl::DataLossError("the last line is cut short");
  TuningResults results;
  int number = 0;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line);
    if (line.empty() || line == kFirstLine) continue;  // Files may be joined end to end.
    if (absl::StartsWith(line, kHeading)) {
      return absl::UnimplementedError(
          absl::StrCat("line ", number, " starts results from a newer Ingot, and this one reads \"",
                       kFirstLine, "\". Upgrade Ingot, or tune again"));
    }
    // Later releases may add words after these two.
    const std::pair<std::string, std::string> words = absl::StrSplit(line, ' ');
    if (!IsWordOf(words.first, absl::ascii_isxdigit) ||
        !IsWordOf(words.second, absl::ascii_isgraph)) {
      return absl::DataLossError(
          absl::StrCat("line ", number, " is not a hexadecimal key and a kernel's name"));
    }
    results[words.first] = words.second;
  }
  return results;
}

absl::StatusOr<TuningResults> ReadTuningFile(const std::string& path) {
  ASSIGN_OR_RETURN(const SharedBytes file, MapFile(path));
  return InFile(path, ParseTuning(AsText(file.span())));
}

absl::Status WriteTuningFile(const TuningResults& results, const std::string& path,
                             FileAccess access) {
  return WriteFileAtomically(path, FormatTuning(results), access);
}

}  // namespace ingot::plan
