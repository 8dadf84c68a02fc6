#ifndef INGOT_SERIALIZATION_SIZES_H_
#define INGOT_SERIALIZATION_SIZES_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

// Sizes that are chosen at run time. Memories have room for the largest.
namespace ingot::plan {

// The size of an input's axis, which a run chooses, and which at least one axis has as its whole
// size; or a number that a run's steps compute.
struct Symbol {
  std::string name;
  int64_t min = 0;
  int64_t max = 0;
  // Empty unless it is computed. For people: what it means for it to leave its range, and the way
  // out. A computed symbol starts each run as the number in its range that is nearest to zero.
  std::string rule;

  bool is_computed() const { return !rule.empty(); }
};

// An entry of a variant's table of integer expressions.
struct Expression {
  enum class Kind {
    kConstant,  // `a` is its value.
    kSymbol,    // `a` is its number.
    // From here on, `a` and `b` are earlier entries.
    kAdd,
    kMultiply,
    kDivide,  // Rounds toward minus infinity. A divisor below 1 counts as 1.
    kMin,
    kMax,
    // These let a kernel divide by `a` with a multiplication. An `a` below 1 counts as 1.
    kShift,       // The least s for which 2 to the s is at least `a`.
    kReciprocal,  // 2 to the 31 + s, over `a` and rounded up, less 2 to the 32: its bits as an
                  // int32.
  };

  Kind kind = Kind::kConstant;
  int64_t a = 0;
  int64_t b = 0;
};

// In place of an entry's number: the field beside it holds the value for every run.
inline constexpr int32_t kFixed = -1;

// What the symbols' ranges do not ensure. A run checks it before it launches anything.
struct Condition {
  int32_t left = 0;  // Entries.
  int32_t right = 0;
  bool is_equality = true;       // Otherwise `left` must be at most `right`.
  std::string rule;              // For people: the operator, and what it needs.
  std::vector<int32_t> symbols;  // Those that it depends on.
};

// The entries that replace a dispatch's fields in each run.
struct DispatchSizes {
  int32_t when = kFixed;  // It is left out where this is below 1, and where its grid is empty.
  std::array<int32_t, 2> groups = {kFixed, kFixed};
  std::vector<int32_t> parameters;  // Empty, or one for each.
  int32_t flops = kFixed;
  int32_t bytes_moved = kFixed;

  bool operator==(const DispatchSizes&) const = default;
};

}  // namespace ingot::plan

#endif  // INGOT_SERIALIZATION_SIZES_H_
