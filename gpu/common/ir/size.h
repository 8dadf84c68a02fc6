#ifndef INGOT_GPU_COMMON_IR_SIZE_H_
#define INGOT_GPU_COMMON_IR_SIZE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"

namespace ingot {

// A number that each run chooses.
struct Symbol {
  int id = 0;  // Its place in a SymbolValues.
  std::string name;
  int64_t min = 0;
  int64_t max = 0;
  // Empty for the size of an input's axis. Otherwise the model computes it as it runs, and this
  // tells people what it means for it to leave its range, and the way out.
  std::string rule;

  bool is_computed() const { return !rule.empty(); }
};

using SymbolValues = std::vector<int64_t>;

// An integer that is known before anything is launched: a number, or a polynomial in symbols and in
// quotients, minima and maxima of such. It is kept in a canonical form. Arithmetic saturates far
// beyond any size that a tensor may have.
//
// `==` means "the same in every run", so `!=` only means "not known to be". There is no `<`: ask
// IsAtMost, or use a bound.
class Size {
 public:
  Size(int64_t value = 0) : constant_(value) {}  // NOLINT(google-explicit-constructor)
  static Size Of(const Symbol& symbol);

  static Size Min(const Size& a, const Size& b);
  static Size Max(const Size& a, const Size& b);
  // With these a kernel divides by a multiplication: see plan::Expression.
  static Size Shift(const Size& divisor);
  static Size Reciprocal(const Size& divisor);

  friend Size operator+(const Size& a, const Size& b);
  friend Size operator*(const Size& a, const Size& b);
  // Both round toward minus infinity. A divisor below 1 counts as 1, unless it cancels.
  friend Size operator/(const Size& a, const Size& b);
  friend Size operator%(const Size& a, const Size& b) { return a - a / b * b; }
  friend Size operator-(const Size& a) { return a * -1; }
  friend Size operator-(const Size& a, const Size& b) { return a + -b; }
  Size& operator+=(const Size& other) { return *this = *this + other; }
  Size& operator-=(const Size& other) { return *this = *this - other; }
  Size& operator*=(const Size& other) { return *this = *this * other; }
  Size& operator/=(const Size& other) { return *this = *this / other; }
  friend bool operator==(const Size& a, const Size& b);

  // The quotient, if the division is known to leave nothing.
  std::optional<Size> ExactlyOver(const Size& divisor) const;
  // A number that always divides it; 0 for zero.
  int64_t KnownFactor() const;

  bool is_fixed() const { return terms_ == nullptr; }
  int64_t value() const { return constant_; }  // Only of a fixed one.
  const Symbol* AsSymbol() const;              // Null unless it is just that.

  // Bounds, which need not be reached.
  int64_t min() const;
  int64_t max() const { return -(-*this).min(); }

  int64_t At(const SymbolValues& values) const;
  Size Substituted(absl::FunctionRef<Size(const Symbol&)> replace) const;
  std::vector<Symbol> Symbols() const;  // By their ids, each once.
  // Grows with the work that arithmetic on it takes. Hold what a model computes to a limit of it.
  int64_t Complexity() const;

  std::string Text() const;  // For people, with the symbols' names. Never for code.
  std::string Key() const;   // Equal only for equal sizes.

  // Visits the expression from the leaves up. Each call gives a number that stands for its result.
  enum class Operation { kSymbol, kAdd, kMultiply, kDivide, kMin, kMax, kShift, kReciprocal };
  struct Visitor {
    absl::FunctionRef<int(int64_t)> number;
    absl::FunctionRef<int(const Symbol&)> symbol;
    absl::FunctionRef<int(Operation, int, int)> apply;
  };
  int Visit(const Visitor& visitor) const;

 private:
  struct Atom;
  struct Term;
  using Terms = std::vector<Term>;

  static Size Of(Atom atom);
  static Size Sum(Terms terms, int64_t constant);
  static Size Apply(Operation operation, const Size& a, const Size& b);
  absl::Span<const Term> terms() const;
  Size OverNumber(int64_t divisor) const;
  int64_t LowerBound(int& budget) const;
  int64_t PlainLowerBound() const;
  std::string Spelt(bool as_key) const;

  int64_t constant_ = 0;
  std::shared_ptr<const Terms> terms_;  // In ascending order; null if there are none.
};

// Whether a run's values have a say in it.
bool IsComputed(const Size& size);

// Whether it is so in every run.
inline bool IsAtMost(const Size& a, const Size& b) {
  return a.is_fixed() && b.is_fixed() ? a.value() <= b.value() : (b - a).min() >= 0;
}

inline Size DivideRoundUp(const Size& value, const Size& divisor) {
  if (!divisor.is_fixed()) {
    if (const std::optional<Size> exact = value.ExactlyOver(divisor)) return *exact;
  }
  return (value + divisor - 1) / divisor;
}
inline Size RoundUp(const Size& value, const Size& multiple) {
  return DivideRoundUp(value, multiple) * multiple;
}

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IR_SIZE_H_
