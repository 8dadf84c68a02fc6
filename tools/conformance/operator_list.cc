#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/import/onnx/importer.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/import/tflite/importer.h"

namespace ingot {
namespace {

constexpr char kPage[] = "docs/operators.md";
constexpr absl::string_view kMark =
    "<!-- `bazel run //tools/conformance:operator_list -- --update` writes the rest. -->\n";
constexpr size_t kLineLength = 100;

std::string Section(absl::string_view title, std::vector<OperatorSummary> operators) {
  std::sort(operators.begin(), operators.end(),
            [](const auto& a, const auto& b) { return a.name < b.name; });
  std::string text = absl::StrCat("\n## ", title, " (", operators.size(), ")\n");
  std::string limits;
  size_t column = kLineLength;
  for (const OperatorSummary& row : operators) {
    const std::string word = absl::StrCat("`", row.name, "`");
    const bool fits = column + 1 + word.size() <= kLineLength;
    absl::StrAppend(&text, fits ? " " : "\n", word);
    column = (fits ? column + 1 : 0) + word.size();
    if (!row.limits.empty()) absl::StrAppend(&limits, "| ", word, " | ", row.limits, " |\n");
  }
  return absl::StrCat(text, "\n\n| Operator | Note |\n|---|---|\n", limits);
}

std::string Lists() {
  std::vector<OperatorSummary> standard;
  std::vector<OperatorSummary> extensions;
  for (const OperatorSummary& row : onnx::ListOperators()) {
    (absl::StrContains(row.name, '.') ? extensions : standard).push_back(row);
  }
  return Section("TFLite operators", tflite::ListOperators()) +
         Section("ONNX operators", standard) + Section("ONNX Runtime's extensions", extensions);
}

// Checks that the page lists what the importers' tables hold or, with `update`, makes it so.
absl::Status Run(bool update) {
  const char* workspace = std::getenv("BUILD_WORKSPACE_DIRECTORY");
  const std::string path = absl::StrCat(workspace ? workspace : ".", "/", kPage);
  ASSIGN_OR_RETURN(const SharedBytes bytes, MapFile(path));
  const std::string page(bytes.data(), bytes.data() + bytes.size());
  const std::string current = absl::StrCat(page.substr(0, page.find(kMark.data())), kMark, Lists());
  if (update) return WriteFileAtomically(path, current);
  if (page == current) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(kPage, " is out of date:\n", kMark));
}

}  // namespace
}  // namespace ingot

int main(int argc, char** argv) {
  const absl::Status status = ingot::Run(argc > 1 && absl::string_view(argv[1]) == "--update");
  if (!status.ok()) std::fprintf(stderr, "%s\n", std::string(status.message()).c_str());
  return status.ok() ? 0 : 1;
}
