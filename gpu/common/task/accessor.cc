#include "gpu/common/task/accessor.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/task/index.h"
#include "gpu/common/task/kernel_writer.h"

namespace ingot {

void Position::RequireInside(const Index& index, const Size& size) {
  for (Index guard : {index, Index(size - 1) - index}) {
    if (guard.min() >= 0) continue;
    // A bound that falls between two slices is the same for all lanes.
    if (guard.depends_on_lane() && !(guard / lanes).depends_on_lane()) guard = guard / lanes;
    if (std::find(guards.begin(), guards.end(), guard) == guards.end()) guards.push_back(guard);
  }
}

bool Position::has_lane_guards() const {
  return std::any_of(guards.begin(), guards.end(),
                     [](const Index& guard) { return guard.depends_on_lane(); });
}

std::string Accessor::Let(absl::string_view type, absl::string_view value) {
  std::string name = absl::StrCat("v", variables_++);
  Do(absl::StrCat(type, " ", name, " = ", value));
  return name;
}

std::string Accessor::LetVector(ScalarType scalar, const std::array<std::string, kLanes>& lanes) {
  return Let(VectorName(scalar),
             absl::StrCat(VectorMaker(scalar), "(", absl::StrJoin(lanes, ", "), ")"));
}

void Accessor::Do(absl::string_view statement, absl::string_view condition) {
  if (condition == "false") return;
  absl::StrAppend(&body_, "  ", condition.empty() ? "" : absl::StrCat("if (", condition, ") "),
                  statement, ";\n");
}

std::string Accessor::LaneCondition(const std::vector<Index>& guards, int lane) {
  std::vector<std::string> checks;
  for (const Index& guard : guards) {
    const Index value = guard.AtLane(lane);
    if (value.max() < 0) return "false";
    if (value.min() < 0) checks.push_back(writer_.Text(value) + " >= 0");
  }
  if (checks.size() < 2) return absl::StrJoin(checks, "");
  // Without a short circuit the checks become one predicate, and not a chain of branches.
  std::string all = checks[0];
  for (int i = 1; i < checks.size(); ++i) all = absl::StrCat("BOTH(", all, ", ", checks[i], ")");
  return all;
}

std::string Accessor::AnyLaneCondition(const std::vector<Index>& guards) {
  // Lanes that differ only in running past the end need no look beyond the first.
  const bool first_lane_decides = std::all_of(guards.begin(), guards.end(), [](const Index& guard) {
    return !guard.depends_on_lane() || !(guard + Index::Lane(kLanes)).depends_on_lane();
  });
  if (first_lane_decides) return LaneCondition(guards, 0);
  std::vector<std::string> conditions;
  for (int lane = 0; lane < kLanes; ++lane) {
    conditions.push_back(LaneCondition(guards, lane));
    if (conditions.back().empty()) return "";
  }
  return absl::StrJoin(conditions, " || ");
}

std::string Accessor::Mask(const std::string& vector, ScalarType scalar,
                           const std::vector<Index>& guards, double fill) {
  if (guards.empty()) return vector;
  std::array<std::string, kLanes> lanes;
  for (int lane = 0; lane < kLanes; ++lane) {
    lanes[lane] =
        Choose(LaneCondition(guards, lane), LaneOf(vector, lane), LiteralText(scalar, fill));
  }
  return LetVector(scalar, lanes);
}

std::string LaneOf(absl::string_view vector, int lane) {
  return absl::StrCat(vector, ".", absl::string_view("xyzw").substr(lane, 1));
}

std::string Choose(absl::string_view condition, absl::string_view value,
                   absl::string_view otherwise) {
  if (condition.empty()) return std::string(value);
  if (condition == "false") return std::string(otherwise);
  return absl::StrCat("(", condition, " ? ", value, " : ", otherwise, ")");
}

}  // namespace ingot
