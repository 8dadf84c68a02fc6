#include "gpu/common/import/size_formula.h"

#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "gpu/common/import/limits.h"
#include "gpu/common/import/lower/ratio.h"
#include "gpu/common/ir/size.h"

namespace ingot {
namespace {

using lower::Ratio;
using Result = std::optional<Ratio>;

// This also bounds the depth of recursion.
constexpr size_t kLongestFormula = 512;

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

class Parser {
 public:
  Parser(absl::string_view text, SizeOfName size_of)
      : rest_(text), length_(text.size()), size_of_(size_of) {}

  std::optional<Size> Whole() {
    const Result sum = Sum();
    const bool is_whole = sum && has_name_ && absl::StripAsciiWhitespace(rest_).empty();
    return is_whole ? std::optional(sum->Floor()) : std::nullopt;
  }

 private:
  bool Take(absl::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  static Result IfSimple(const Ratio& ratio) {
    const int64_t complexity = ratio.numerator().Complexity() + ratio.denominator().Complexity();
    return complexity <= kSizeComplexityLimit.most ? Result(ratio) : std::nullopt;
  }

  Result Sum() {
    for (Result sum = Product(); sum;) {
      const int sign = Take("+") ? 1 : Take("-") ? -1 : 0;
      if (sign == 0) return sum;
      const Result next = Product();
      sum = next ? IfSimple(*sum + *next * sign) : std::nullopt;
    }
    return std::nullopt;
  }

  Result Product() {
    for (Result product = Factor(); product;) {
      const bool rounds = Take("//");
      const bool divides = rounds || Take("/");
      if (!divides && !Take("*")) return product;
      const Result next = Factor();
      if (!next || (divides && next->numerator().min() <= 0)) break;
      const Ratio result = divides ? *product / *next : *product * *next;
      product = IfSimple(rounds ? result.Floor() : result);
    }
    return std::nullopt;
  }

  Result Name() {
    // The whole text is no part of itself.
    for (size_t end = rest_.size() - (rest_.size() == length_ ? 1 : 0); end > 0; --end) {
      if (end < rest_.size() && IsWordCharacter(rest_[end - 1]) && IsWordCharacter(rest_[end]))
        continue;
      if (const std::optional<Size> size = size_of_(rest_.substr(0, end))) {
        rest_.remove_prefix(end);
        has_name_ = true;
        return *size;
      }
    }
    return std::nullopt;
  }

  Result Factor() {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    if (rest_.empty()) return std::nullopt;
    if (Result name = Name()) return name;
    if (Take("-")) {
      const Result operand = Factor();
      return operand ? Result(*operand * -1) : std::nullopt;
    }
    const int rounding = Take("floor(") ? 1 : Take("ceiling(") ? -1 : 0;
    if (rounding != 0 || Take("(")) {
      const Result inner = Sum();
      if (!inner || !Take(")")) return std::nullopt;
      return rounding == 0 ? *inner : Ratio((*inner * rounding).Floor() * rounding);
    }
    const absl::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
    rest_.remove_prefix(digits.size());
    int32_t number = 0;
    return absl::SimpleAtoi(digits, &number) ? Result(number) : std::nullopt;
  }

  absl::string_view rest_;
  const size_t length_;
  const SizeOfName size_of_;
  bool has_name_ = false;
};

}  // namespace

std::optional<Size> EvaluateFormula(absl::string_view text, SizeOfName size_of) {
  if (text.size() > kLongestFormula) return std::nullopt;
  return Parser(text, size_of).Whole();
}

}  // namespace ingot
