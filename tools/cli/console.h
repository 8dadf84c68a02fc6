#ifndef INGOT_TOOLS_CLI_CONSOLE_H_
#define INGOT_TOOLS_CLI_CONSOLE_H_

#include <chrono>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/synchronization/notification.h"
#include "gpu/common/base/tensor_type.h"

// What the command shows to a person.
namespace ingot::cli {

// An error for which the command exits with 2, not 1.
absl::Status WrongCall(absl::string_view message);
bool IsWrongCall(const absl::Status& status);

// Both replace control characters, which a model's names could use to command the terminal.
absl::Status Print(absl::string_view text);
void PrintMessage(absl::string_view message);  // "ingot: MESSAGE", on standard error.

std::string BytesText(int64_t bytes);                        // "13.4 MiB"
std::string TypeText(const TensorType& type);                // "float32 1x224x224x3"
std::string Counted(int64_t count, absl::string_view noun);  // "1 input", "2 inputs"

// Lines up the columns. `alignment` has an 'l' or an 'r' for each.
using Rows = std::vector<std::vector<std::string>>;
std::string Table(absl::string_view alignment, const Rows& rows);

class Stopwatch {
 public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// While one lives, and once a second has passed, a terminal shows a line with the activity.
class Progress {
 public:
  Progress();
  ~Progress();

  // Thread-safe.
  static void SetActivity(absl::string_view activity);
  static void SetSteps(absl::string_view activity, int done, int total);

 private:
  absl::Notification finished_;
  std::thread painter_;
};

}  // namespace ingot::cli

#endif  // INGOT_TOOLS_CLI_CONSOLE_H_
