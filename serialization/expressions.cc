#include "serialization/expressions.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace ingot::plan {
namespace {

using Kind = Expression::Kind;

constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();
constexpr int64_t kMost = std::numeric_limits<int64_t>::max();

bool IsUnary(Kind kind) { return kind == Kind::kShift || kind == Kind::kReciprocal; }

int ShiftFor(int64_t divisor) {
  return static_cast<int>(std::bit_width(static_cast<uint64_t>(std::max<int64_t>(divisor, 1) - 1)));
}

int64_t Apply(Kind kind, int64_t a, int64_t b) {
  int64_t result = 0;
  switch (kind) {
    case Kind::kAdd:
      return !__builtin_add_overflow(a, b, &result) ? result : a < 0 ? kLeast : kMost;
    case Kind::kMultiply:
      return !__builtin_mul_overflow(a, b, &result) ? result : (a < 0) != (b < 0) ? kLeast : kMost;
    case Kind::kDivide:
      return b <= 1 ? a : a / b - (a % b < 0);
    case Kind::kMin:
      return std::min(a, b);
    case Kind::kMax:
      return std::max(a, b);
    case Kind::kShift:
      return ShiftFor(a);
    default: {
      // No kernel divides by more.
      constexpr int64_t kWord = int64_t{1} << 32;
      const int64_t divisor = std::clamp<int64_t>(a, 1, kWord);
      const uint64_t power = uint64_t{1} << (31 + ShiftFor(divisor));
      return static_cast<int64_t>((power + divisor - 1) / divisor) - kWord;
    }
  }
}

int64_t ValueOf(const Expression& expression, absl::Span<const int64_t> symbols,
                absl::Span<const int64_t> values) {
  const auto [kind, a, b] = expression;
  return kind == Kind::kConstant ? a
         : kind == Kind::kSymbol ? symbols[a]
                                 : Apply(kind, values[a], IsUnary(kind) ? 0 : values[b]);
}

class Printer {
 public:
  // How tightly the operators around a text bind.
  enum Binding { kSum, kProduct, kDivisor };

  Printer(absl::Span<const Expression> table, absl::Span<const Symbol> symbols)
      : table_(table), symbols_(symbols) {}

  bool is_too_long() const { return terms_left_ < 0; }

  std::string Text(int64_t entry, Binding around) {
    if (--terms_left_ < 0) return "";
    const auto [kind, a, b] = table_[entry];
    const auto within = [around](Binding own, const std::string& text) {
      return around > own ? absl::StrCat("(", text, ")") : text;
    };
    switch (kind) {
      case Kind::kConstant:
        return absl::StrCat(a);
      case Kind::kSymbol:
        // A model may call a symbol "past + new".
        return absl::StrContains(symbols_[a].name, ' ') ? within(kSum, symbols_[a].name)
                                                        : symbols_[a].name;
      case Kind::kAdd: {
        const bool swaps = table_[a].kind == Kind::kConstant;
        const std::string left = Text(swaps ? b : a, kSum);
        const std::string right = Text(swaps ? a : b, kSum);
        return within(kSum, right.starts_with('-') ? absl::StrCat(left, " - ", right.substr(1))
                                                   : absl::StrCat(left, " + ", right));
      }
      case Kind::kMultiply: {
        const bool swaps = table_[b].kind == Kind::kConstant;
        const std::string left = Text(swaps ? b : a, kProduct);
        const std::string right = Text(swaps ? a : b, kDivisor);
        return within(kProduct, absl::StrCat(left == "-1" ? "-" : left + " * ", right));
      }
      case Kind::kDivide:
        return within(kProduct, absl::StrCat(Text(a, kDivisor), " / ", Text(b, kDivisor)));
      case Kind::kMin:
      case Kind::kMax:
        return absl::StrCat(kind == Kind::kMin ? "min(" : "max(", Text(a, kSum), ", ",
                            Text(b, kSum), ")");
      default:
        return absl::StrCat(kind == Kind::kShift ? "shift(" : "reciprocal(", Text(a, kSum), ")");
    }
  }

 private:
  absl::Span<const Expression> table_;
  absl::Span<const Symbol> symbols_;
  int terms_left_ = 24;
};

}  // namespace

std::vector<int64_t> Evaluate(absl::Span<const Expression> table,
                              absl::Span<const int64_t> symbols) {
  std::vector<int64_t> values(table.size());
  Evaluate(table, symbols, absl::MakeSpan(values));
  return values;
}

void Evaluate(absl::Span<const Expression> table, absl::Span<const int64_t> symbols,
              absl::Span<int64_t> values) {
  for (size_t entry = 0; entry < table.size(); ++entry) {
    values[entry] = ValueOf(table[entry], symbols, values);
  }
}

void Evaluate(absl::Span<const Expression> table, absl::Span<const int64_t> symbols,
              absl::Span<const int32_t> entries, absl::Span<int64_t> values) {
  for (const int32_t entry : entries) values[entry] = ValueOf(table[entry], symbols, values);
}

std::vector<bool> FindComputed(absl::Span<const Expression> table,
                               absl::Span<const Symbol> symbols) {
  std::vector<bool> is_computed;
  is_computed.reserve(table.size());
  for (const auto& [kind, a, b] : table) {
    is_computed.push_back(kind == Kind::kSymbol
                              ? symbols[a].is_computed()
                              : kind != Kind::kConstant &&
                                    (is_computed[a] || (!IsUnary(kind) && is_computed[b])));
  }
  return is_computed;
}

std::vector<SizeRange> BoundsOf(absl::Span<const Expression> table,
                                absl::Span<const Symbol> symbols) {
  std::vector<SizeRange> bounds;
  bounds.reserve(table.size());
  for (const auto& [kind, a, b] : table) {
    if (kind == Kind::kConstant) {
      bounds.push_back({.min = a, .max = a});
    } else if (kind == Kind::kSymbol) {
      bounds.push_back({.min = symbols[a].min, .max = symbols[a].max});
    } else if (kind == Kind::kReciprocal) {
      bounds.push_back({.min = std::numeric_limits<int32_t>::min(), .max = -1});
    } else {
      // The others are monotonic in each operand, so their extremes lie at the corners.
      const SizeRange x = bounds[a];
      const SizeRange y = IsUnary(kind) ? SizeRange() : bounds[b];
      const auto [least, most] =
          std::minmax({Apply(kind, x.min, y.min), Apply(kind, x.min, y.max),
                       Apply(kind, x.max, y.min), Apply(kind, x.max, y.max)});
      bounds.push_back({.min = least, .max = most});
    }
  }
  return bounds;
}

std::string ExpressionText(absl::Span<const Expression> table, absl::Span<const Symbol> symbols,
                           int32_t entry) {
  Printer printer(table, symbols);
  const std::string text = printer.Text(entry, Printer::kSum);
  return printer.is_too_long() ? "" : text;
}

}  // namespace ingot::plan
