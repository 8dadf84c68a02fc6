#ifndef INGOT_GPU_COMMON_IMPORT_LIMITS_H_
#define INGOT_GPU_COMMON_IMPORT_LIMITS_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

// Bounds on the time and memory that a model's file can ask of the importers, as
// docs/reliability.md states them. Those on one tensor are in gpu/common/ir/type_check.h.
namespace ingot {

struct Limit {
  int64_t most = 0;
  absl::string_view unit;

  absl::Status Passed() const {
    return absl::ResourceExhaustedError(
        absl::StrCat("the model exceeds the limit of ", most, " ", unit));
  }
};

inline constexpr Limit kOperatorLimit = {.most = 100'000,
                                         .unit = "operators, with loops and functions unrolled"};
inline constexpr Limit kPrimitiveLimit = {.most = 250'000,
                                          .unit = "primitives, of which operators are made"};
inline constexpr Limit kEntryLimit = {.most = 500'000,
                                      .unit = "nodes, attributes, tensors and dimensions"};
inline constexpr Limit kNestingLimit = {.most = 32,
                                        .unit = "levels of branches, loops and functions"};
inline constexpr Limit kFoldingLimit = {.most = 1 << 23,
                                        .unit = "steps to compute shapes, axes and settings"};
inline constexpr Limit kSizeComplexityLimit = {
    .most = 4096, .unit = "characters in the formula of a size that varies"};
inline constexpr Limit kTableLimit = {
    .most = 1 << 30,
    .unit = "bytes of expanded sparse weights and of tables for resizing and transforms"};

// A run fails if a loop takes more turns than this, or than max_computed_size where that is more.
inline constexpr int64_t kTurnLimit = 100'000;

// An operator counts once more for each so many bytes of names, inputs and settings.
inline constexpr int64_t kBytesPerOperator = 512;
inline constexpr int64_t kBytesPerListEntry = 48;

// A size, axis or count from a model, brought to just beyond what any tensor allows. It means the
// same there, and the product of two cannot overflow.
inline int64_t AsSetting(int64_t number) {
  constexpr int64_t kBeyondAnySize = int64_t{1} << 31;
  return std::clamp(number, -kBeyondAnySize, kBeyondAnySize);
}

inline std::vector<int64_t> AsSettings(std::vector<int64_t> numbers) {
  for (int64_t& number : numbers) number = AsSetting(number);
  return numbers;
}

// What has been used of a limit.
class Budget {
 public:
  explicit Budget(Limit limit) : limit_(limit), left_(limit.most) {}

  // Call it before the work. Takes nothing if there is too little left.
  absl::Status Spend(int64_t amount) {
    if (amount > left_) return limit_.Passed();
    left_ -= amount;
    return absl::OkStatus();
  }

 private:
  Limit limit_;
  int64_t left_;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IMPORT_LIMITS_H_
