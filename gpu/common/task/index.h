#ifndef INGOT_GPU_COMMON_TASK_INDEX_H_
#define INGOT_GPU_COMMON_TASK_INDEX_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"

namespace ingot {

// An integer expression in a kernel's variables, kept in its simplest form. Views and layouts are
// arithmetic on these. What is left at the end shows whether an access can be one vector load, and
// which bounds still need a check.
class Index {
 public:
  Index(int64_t constant = 0) : constant_(constant) {}  // NOLINT(google-explicit-constructor)

  // Each of these lies in [0, count).
  static Index Variable(const std::string& name, int64_t count);
  static Index Lane(int count);
  static Index PerLane(const std::string& vector_name, int64_t count);

  static Index Min(const Index& a, const Index& b);

  friend Index operator+(const Index& a, const Index& b);
  friend Index operator-(const Index& a, const Index& b) { return a + b * -1; }
  Index operator*(int64_t factor) const;
  // Both round toward minus infinity. `divisor` is positive.
  Index operator/(int64_t divisor) const;
  Index operator%(int64_t divisor) const;
  bool operator==(const Index& other) const;

  int64_t min() const;
  int64_t max() const;
  // Whether int32 holds every value of it, and of all that it divides or compares.
  bool FitsInt32() const;
  // About how many instructions work it out.
  int64_t Cost() const;
  bool depends_on_lane() const;
  Index AtLane(int lane) const;

  // Gives q where this is `q * lanes + lane`.
  std::optional<Index> AsVector(int lanes) const;

  // `number` spells factors and offsets. Divisors are always literals, because dividing by a
  // variable is many times slower.
  std::string Text(absl::FunctionRef<std::string(int64_t)> number) const;

 private:
  struct Atom;
  struct Term {
    std::shared_ptr<const Atom> atom;
    int64_t factor;
  };
  struct Parts;

  static Index Of(Atom atom);
  static Index Digit(const Index& of, int64_t divisor, int64_t modulus);
  Parts Split(int64_t divisor) const;
  int64_t CommonStep(int64_t divisor) const;
  const Atom* SoleDigit() const;
  Index WithDigitsJoined() const;

  std::vector<Term> terms_;  // Sorted by their atoms' keys.
  int64_t constant_ = 0;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_INDEX_H_
