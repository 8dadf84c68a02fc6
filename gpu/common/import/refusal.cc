#include "gpu/common/import/refusal.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gpu/common/ir/graph.h"

namespace ingot {

void Refusal::Nodes::Add(const Origin& origin) {
  if (names.empty()) first = origin;
  names.insert(origin.name);
}

std::string Refusal::Nodes::Text() const {
  if (names.size() == 1) return first.Text();
  return absl::StrCat(first.Text(), " and ", names.size() - 1, " more like it");
}

void Refusal::Add(const Origin& origin, const absl::Status& cause) {
  const auto [entry, is_new] =
      positions_.emplace(std::pair(origin.kind, std::string(cause.message())), causes_.size());
  if (is_new) causes_.emplace_back(Nodes(), cause);
  causes_[entry->second].first.Add(origin);
}

void Refusal::AddUnsupported(const Origin& origin) { unsupported_[origin.kind].Add(origin); }

absl::Status Refusal::status() const {
  if (empty()) return absl::OkStatus();
  std::vector<std::string> lines;
  if (!unsupported_.empty()) {
    std::vector<std::string> kinds;
    for (const auto& [kind, nodes] : unsupported_) kinds.push_back(nodes.Text());
    lines.push_back(absl::StrCat(kinds.size(),
                                 kinds.size() == 1 ? " operator is" : " operators are",
                                 " not supported: ", absl::StrJoin(kinds, ", "),
                                 ". docs/operators.md lists those that are."));
  }
  absl::StatusCode code =
      unsupported_.empty() ? causes_[0].second.code() : absl::StatusCode::kUnimplemented;
  for (const auto& [nodes, cause] : causes_) {
    if (absl::IsUnimplemented(cause)) code = cause.code();
    const std::string subject = nodes.Text();
    lines.push_back(absl::StrCat(subject, subject.empty() ? "" : ": ", cause.message()));
  }
  if (lines.size() > 1) {
    lines.insert(lines.begin(),
                 absl::StrCat("the model is refused for ", lines.size(), " causes:"));
  }
  return {code, absl::StrJoin(lines, "\n  ")};
}

}  // namespace ingot
