#ifndef INGOT_GPU_COMMON_IR_CONDITIONS_H_
#define INGOT_GPU_COMMON_IR_CONDITIONS_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "gpu/common/ir/size.h"

namespace ingot {

// What the symbols' ranges do not ensure, and so each run checks.
struct Condition {
  Size left;
  Size right;
  bool is_equality = true;  // Otherwise `left` must be at most `right`.
  std::string rule;         // For people: the operator, and what it needs.

  bool HoldsAt(const SymbolValues& values) const;
};

class Conditions {
 public:
  // Each gives false if it holds in no run, and notes it unless it holds in all. `problem` says
  // what is wrong where it does not.
  bool RequireEqual(const Size& a, const Size& b, absl::string_view problem);
  bool RequireAtMost(const Size& a, const Size& b, absl::string_view problem);

  // Takes over the other's, with `origin` before their rules.
  void Append(const Conditions& other, absl::string_view origin);

  void Add(Condition condition);
  void KeepFirst(int count) { all_.resize(count); }

  bool Implies(const Condition& condition) const;
  const std::vector<Condition>& all() const { return all_; }

 private:
  std::vector<Condition> all_;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IR_CONDITIONS_H_
