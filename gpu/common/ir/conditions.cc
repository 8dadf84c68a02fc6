#include "gpu/common/ir/conditions.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"

namespace ingot {

bool Condition::HoldsAt(const SymbolValues& values) const {
  return is_equality ? left.At(values) == right.At(values) : left.At(values) <= right.At(values);
}

bool Conditions::Implies(const Condition& condition) const {
  const Size slack = condition.right - condition.left;
  const auto implies_it = [&](const Condition& known) {
    const Size known_slack = known.right - known.left;
    if (known.is_equality) return slack == known_slack || slack == -known_slack;
    const Size more = slack - known_slack;
    return !condition.is_equality && more.is_fixed() && more.value() >= 0;
  };
  return std::any_of(all_.begin(), all_.end(), implies_it);
}

void Conditions::Add(Condition condition) {
  if (!Implies(condition)) all_.push_back(std::move(condition));
}

bool Conditions::RequireEqual(const Size& a, const Size& b, absl::string_view problem) {
  if (IsAtMost(a, b) && IsAtMost(b, a)) return true;
  if (IsAtMost(a + 1, b) || IsAtMost(b + 1, a)) return false;
  Add({.left = a,
       .right = b,
       .rule = absl::StrCat(problem, " unless ", a.Text(), " equals ", b.Text())});
  return true;
}

bool Conditions::RequireAtMost(const Size& a, const Size& b, absl::string_view problem) {
  if (IsAtMost(a, b)) return true;
  if (IsAtMost(b + 1, a)) return false;
  Add({.left = a,
       .right = b,
       .is_equality = false,
       .rule = absl::StrCat(problem, " unless ", b.Text(), " is at least ", a.Text())});
  return true;
}

void Conditions::Append(const Conditions& other, absl::string_view origin) {
  for (Condition condition : other.all_) {
    if (!origin.empty()) condition.rule = absl::StrCat(origin, ": ", condition.rule);
    Add(std::move(condition));
  }
}

}  // namespace ingot
