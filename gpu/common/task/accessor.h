#ifndef INGOT_GPU_COMMON_TASK_ACCESSOR_H_
#define INGOT_GPU_COMMON_TASK_ACCESSOR_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/task/index.h"
#include "gpu/common/task/kernel_writer.h"
#include "gpu/common/task/tensor_layout.h"

namespace ingot {

// The variable that says which slice of a run is meant.
inline constexpr char kInRun[] = "in_run";

// The elements of a tensor that the lanes of one access touch.
struct Position {
  std::vector<Index> coordinates;

  // A lane takes part only if none of these is negative. In other lanes the coordinates mean
  // nothing.
  std::vector<Index> guards;
  int lanes = kLanes;
  int run = 1;  // See Addressing.

  // Adds the guards for `0 <= index < size` that are not known to hold.
  void RequireInside(const Index& index, const Size& size);
  bool has_lane_guards() const;
};

// The body of a function that reads or writes one slice.
class Accessor {
 public:
  explicit Accessor(KernelWriter& writer) : writer_(writer) {}

  KernelWriter& writer() { return writer_; }
  const std::string& body() const { return body_; }

  // Each declares a variable and gives its name.
  std::string Let(absl::string_view type, absl::string_view value);
  std::string LetVector(ScalarType scalar, const std::array<std::string, kLanes>& lanes);
  // An empty condition is true.
  void Do(absl::string_view statement, absl::string_view condition = "");

  // When `lane` takes part, and when any lane does. Empty if always.
  std::string LaneCondition(const std::vector<Index>& guards, int lane);
  std::string AnyLaneCondition(const std::vector<Index>& guards);

  // `vector`, with `fill` in the lanes that take no part. This is also the last slice's mask.
  std::string Mask(const std::string& vector, ScalarType scalar, const std::vector<Index>& guards,
                   double fill);

 private:
  KernelWriter& writer_;
  std::string body_;
  int variables_ = 0;
};

// "vector.x" for lane 0.
std::string LaneOf(absl::string_view vector, int lane);

// `condition ? value : otherwise`, or `value` for an empty condition.
std::string Choose(absl::string_view condition, absl::string_view value,
                   absl::string_view otherwise);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_ACCESSOR_H_
