#include "tools/cli/process.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <exception>
#include <new>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/status_macros.h"

namespace ingot::cli {
namespace {

std::atomic<bool> is_writing = false;
std::atomic<bool> was_interrupted = false;

// Safe in a signal handler.
[[noreturn]] void ExitWith(absl::string_view message) {
  const absl::string_view start = isatty(STDERR_FILENO) ? "\r\33[Kingot: " : "ingot: ";
  for (absl::string_view part : {start, message, absl::string_view("\n")}) {
    if (write(STDERR_FILENO, part.data(), part.size()) < 0) break;
  }
  _exit(1);
}

void OnInterrupt(int) {
  was_interrupted = true;
  if (!is_writing) ExitWith("interrupted");
}

void OnCrash(int signal) {
  if (signal == SIGBUS) ExitWith("a file shrank or became unreadable while in use. Try again.");
  ExitWith(
      "crashed, in Ingot or in the device's driver. Try another --device, and please report it "
      "with the output of `ingot devices`.");
}

void Handle(int signal, void (*handler)(int)) {
  struct sigaction action = {};
  // As under nohup, what the caller ignores stays ignored.
  if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) return;
  action.sa_handler = handler;
  action.sa_flags = SA_ONSTACK | SA_RESTART;
  sigaction(signal, &action, nullptr);
}

}  // namespace

void ExitInsteadOfDying() {
  static char spare_stack[1 << 16];  // For a handler to run on when the stack has overflowed.
  const stack_t stack = {.ss_sp = spare_stack, .ss_size = sizeof(spare_stack)};
  sigaltstack(&stack, nullptr);
  for (int signal : {SIGPIPE, SIGXFSZ}) Handle(signal, SIG_IGN);
  for (int signal : {SIGHUP, SIGINT, SIGTERM, SIGXCPU}) Handle(signal, OnInterrupt);
  for (int signal : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP}) Handle(signal, OnCrash);
  std::set_new_handler([] { ExitWith("out of memory. Try smaller shapes or a smaller batch."); });
  std::set_terminate([] { OnCrash(SIGABRT); });
}

absl::Status WriteAllOrNone(const std::vector<FileContent>& files) {
  const std::string suffix = absl::StrCat(kTemporaryMark, getpid());
  std::vector<std::string> paths;
  is_writing = true;
  const absl::Cleanup finish = [&] {
    for (const std::string& path : paths) unlink((path + suffix).c_str());
    is_writing = false;
  };
  for (const FileContent& file : files) {
    const std::string& path = paths.emplace_back(file.path);
    RETURN_IF_ERROR(CreateFolders(FolderOf(path)));
    RETURN_IF_ERROR(CheckWritable(path));
    RETURN_IF_ERROR(WriteFileAtomically(path + suffix, file.content));
    if (was_interrupted) return absl::CancelledError("interrupted");
  }
  for (const std::string& path : paths) {
    if (std::rename((path + suffix).c_str(), path.c_str()) != 0) return FileError(path, "replace");
  }
  return absl::OkStatus();
}

absl::Status CheckDistinct(const std::string& path, const std::string& source) {
  struct stat target = {};
  struct stat other = {};
  if (stat(path.c_str(), &target) == 0 && stat(source.c_str(), &other) == 0 &&
      other.st_dev == target.st_dev && other.st_ino == target.st_ino) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, ": writing it would replace a file that is read. Name another."));
  }
  return absl::OkStatus();
}

absl::Status CheckWritable(const std::string& path) {
  if (access((FolderOf(path) + "/.").c_str(), W_OK) != 0) return FileError(path, "write");
  struct stat target = {};
  if (stat(path.c_str(), &target) == 0 && !S_ISREG(target.st_mode)) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, ": cannot write: it is a folder or a device. Name a regular file."));
  }
  return absl::OkStatus();
}

}  // namespace ingot::cli
