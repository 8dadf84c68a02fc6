#ifndef INGOT_GPU_COMMON_TASK_INDEX_H_
#define INGOT_GPU_COMMON_TASK_INDEX_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gpu/common/ir/size.h"

namespace ingot {

// An integer expression in a kernel's variables, kept in its simplest form. Views and layouts are
// arithmetic on these. What is left at the end shows whether an access can be one vector load, and
// which bounds still need a check. Its numbers are Sizes: what varies between runs is worked out on
// the host, and reaches the kernel as a parameter.
class Index {
 public:
  Index(int64_t constant = 0) : constant_(constant) {}      // NOLINT(google-explicit-constructor)
  Index(Size constant) : constant_(std::move(constant)) {}  // NOLINT(google-explicit-constructor)

  // Each of these lies in [0, count).
  static Index Variable(const std::string& name, const Size& count);
  static Index Lane(int count);
  static Index PerLane(const std::string& vector_name, const Size& count);

  static Index Min(const Index& a, const Index& b);

  friend Index operator+(const Index& a, const Index& b);
  friend Index operator-(const Index& a, const Index& b) { return a + b * -1; }
  Index operator*(const Size& factor) const;
  // Both round toward minus infinity. `divisor` is positive.
  Index operator/(const Size& divisor) const;
  Index operator%(const Size& divisor) const;
  bool operator==(const Index& other) const;

  // Bounds in one run, and in all.
  Size lower() const;
  Size upper() const;
  int64_t min() const { return lower().min(); }
  int64_t max() const { return upper().max(); }
  // Whether int32 holds every value of it, and of all that it divides or compares.
  bool FitsInt32() const;
  // About how many instructions work it out.
  int64_t Cost() const;
  bool depends_on_lane() const;
  Index AtLane(int lane) const;

  // Gives q where this is `q * lanes + lane`.
  std::optional<Index> AsVector(int lanes) const;

  // `number` spells factors and offsets. Fixed divisors are always literals, and the others become
  // multiplications, because dividing by a variable is many times slower.
  std::string Text(absl::FunctionRef<std::string(const Size&)> number) const;

 private:
  struct Atom;
  struct Term {
    std::shared_ptr<const Atom> atom;
    Size factor;
  };
  struct Parts;

  static Index Of(Atom atom);
  static Index Digit(const Index& of, const Size& divisor, const Size& modulus);
  Parts Split(const Size& divisor) const;
  Size CommonStep(const Size& divisor) const;
  const Atom* SoleDigit() const;
  Index WithDigitsJoined() const;
  bool IsBelow(const Size& bound) const { return IsAtMost(upper() + 1, bound); }
  Size Bound(bool is_upper) const;

  std::vector<Term> terms_;  // Sorted by their atoms' keys.
  Size constant_;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_INDEX_H_
