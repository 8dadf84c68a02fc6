#include "gpu/common/ir/statement.h"

#include <vector>

namespace ingot {

std::vector<int> JumpTargets(const std::vector<Statement>& statements) {
  using Kind = Statement::Kind;
  std::vector<int> targets(statements.size(), -1);
  std::vector<int> open;
  for (int number = 0; number < statements.size(); ++number) {
    const Kind kind = statements[number].kind;
    if (kind == Kind::kElse || kind == Kind::kEnd) {
      const int last = open.back();
      open.pop_back();
      targets[last] = number + 1;
      if (statements[last].kind == Kind::kWhile) {
        targets[number] = open.back() + 1;
        open.pop_back();
      }
    }
    if (kind >= Kind::kIf && kind != Kind::kEnd) open.push_back(number);
  }
  return targets;
}

}  // namespace ingot
