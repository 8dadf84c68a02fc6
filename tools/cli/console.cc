#include "tools/cli/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/tensor_type.h"

namespace ingot::cli {
namespace {

constexpr absl::string_view kWrongCallMark = "ingot/wrong-call";

// The progress line.
struct {
  std::mutex mutex;
  std::string activity;
  Stopwatch since_activity_began;
  int done = 0;
  int total = 0;
  bool is_shown = false;
} line;

std::string Printable(absl::string_view text) {
  std::string printable(text);
  std::replace_if(
      printable.begin(), printable.end(),
      [](char c) { return absl::ascii_iscntrl(c) && c != '\n'; }, '?');
  return printable;
}

// Until the next activity, so that the line does not come back between two pieces of output.
void HideProgress() {
  const std::lock_guard lock(line.mutex);
  if (line.is_shown) std::fputs("\r\33[K", stderr);
  line.is_shown = false;
  line.activity.clear();
}

void PaintProgress(double seconds) {
  const std::lock_guard lock(line.mutex);
  if (line.activity.empty()) return;
  std::string text = absl::StrFormat("[%.0f s] %s", seconds, Printable(line.activity));
  if (line.done > 0 && line.done < line.total) {
    const double seconds_per_step = line.since_activity_began.milliseconds() / 1000 / line.done;
    absl::StrAppendFormat(&text, ": %d of %d, about %.0f s left", line.done, line.total,
                          seconds_per_step * (line.total - line.done));
  }
  // A line that wraps could not be erased.
  winsize window = {};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0) {
    text.resize(std::min<size_t>(text.size(), window.ws_col - 1));
  }
  std::fprintf(stderr, "\r%s\33[K", text.c_str());
  line.is_shown = true;
}

}  // namespace

absl::Status WrongCall(absl::string_view message) {
  absl::Status status = absl::InvalidArgumentError(message);
  status.SetPayload(kWrongCallMark, absl::Cord());
  return status;
}

bool IsWrongCall(const absl::Status& status) {
  return status.GetPayload(kWrongCallMark).has_value();
}

absl::Status Print(absl::string_view text) {
  HideProgress();
  if (std::fputs(Printable(text).c_str(), stdout) == EOF || std::fflush(stdout) != 0) {
    return FileError("standard output", "write");
  }
  return absl::OkStatus();
}

void PrintMessage(absl::string_view message) {
  HideProgress();
  std::fprintf(stderr, "ingot: %s\n", Printable(message).c_str());
}

std::string BytesText(int64_t bytes) {
  if (bytes < 1024) return absl::StrCat(bytes, " B");
  double amount = static_cast<double>(bytes) / 1024;
  const char* prefix = "KMGT";
  for (; amount >= 1024 && prefix[1] != '\0'; ++prefix) amount /= 1024;
  return absl::StrFormat("%.1f %ciB", amount, *prefix);
}

std::string TypeText(const TensorType& type) {
  return absl::StrCat(NameOf(type.scalar), " ", ShapeText(type.shape));
}

std::string Counted(int64_t count, absl::string_view noun) {
  const bool hisses = absl::EndsWith(noun, "ch");
  return absl::StrCat(count, " ", noun, count == 1 ? "" : hisses ? "es" : "s");
}

std::string Table(absl::string_view alignment, const Rows& rows) {
  std::vector<int> widths(alignment.size());
  for (const auto& row : rows) {
    for (int column = 0; column < row.size(); ++column) {
      widths[column] = std::max<int>(widths[column], row[column].size());
    }
  }
  std::string table;
  for (const auto& row : rows) {
    std::string text;
    for (int column = 0; column < row.size(); ++column) {
      const int width = alignment[column] == 'l' ? -widths[column] : widths[column];
      absl::StrAppendFormat(&text, "  %*s", width, row[column]);
    }
    absl::StrAppend(&table, absl::StripTrailingAsciiWhitespace(text), "\n");
  }
  return table;
}

Progress::Progress() {
  if (!isatty(STDERR_FILENO)) return;
  painter_ = std::thread([this] {
    const Stopwatch watch;
    for (absl::Duration pause = absl::Seconds(1); !finished_.WaitForNotificationWithTimeout(pause);
         pause = absl::Milliseconds(250)) {
      PaintProgress(watch.milliseconds() / 1000);
    }
  });
}

Progress::~Progress() {
  finished_.Notify();
  if (painter_.joinable()) painter_.join();
  HideProgress();
}

void Progress::SetActivity(absl::string_view activity) { SetSteps(activity, 0, 0); }

void Progress::SetSteps(absl::string_view activity, int done, int total) {
  const std::lock_guard lock(line.mutex);
  if (line.activity != activity) line.since_activity_began = Stopwatch();
  line.activity = std::string(activity);
  line.done = done;
  line.total = total;
}

}  // namespace ingot::cli
