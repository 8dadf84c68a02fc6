#ifndef INGOT_GPU_API_TESTING_CHILD_APP_H_
#define INGOT_GPU_API_TESTING_CHILD_APP_H_

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "gpu/api/compiler.h"
#include "gpu/api/runtime.h"
#include "gpu/api/testing/support.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/testing.h"
#include "gtest/gtest.h"

namespace ingot {

inline constexpr char kDevice[] = "gl:llvmpipe";  // It compiles fastest.

// This program again, as an app that starts, classifies a digit and prints what happened. Its
// main function passes the arguments to Main when it is called as "app".
class App {
 public:
  App(const std::string& model, const std::string& cache, const char* hardship = "",
      const char* device = kDevice) {
    int ends[2] = {};
    EXPECT_EQ(pipe2(ends, O_CLOEXEC), 0);
    output_ = FileDescriptor(ends[0]);
    const FileDescriptor input(ends[1]);
    process_ = fork();
    if (process_ != 0) return;
    dup2(input.get(), STDOUT_FILENO);
    execl("/proc/self/exe", "app", device, model.c_str(), cache.c_str(), hardship, nullptr);
    _exit(127);
  }

  static int Main(char** arguments) {
    const absl::string_view hardship = arguments[4];
    if (hardship == "no OpenCL") setenv("OCL_ICD_VENDORS", NewTestFolder().c_str(), 1);
    if (hardship == "cold drivers") {
      setenv("POCL_KERNEL_CACHE", "0", 1);
      setenv("MESA_SHADER_CACHE_DIR", NewTestFolder().c_str(), 1);
    }
    // The driver's own cache must not be the one that meets the limit on files.
    if (hardship == "killed while writing") setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
    const Device device = OpenDevice(arguments[1]).value();
    Suffer(hardship);
    const Model model =
        CompileOrLoad(device, arguments[2], {.cache = {.directory = arguments[3]}}).value();
    const std::vector<float> scores = ScoresOf(model).value();
    const char* outcomes[] = {"hit", "rebuilt", "rebuilt", "miss", "off"};
    std::printf("%s, %s, %s: %s", outcomes[static_cast<int>(model.report().outcome)],
                IsRight(scores) ? "right" : "different",
                device.programs_compiled() > 0 ? "compiled" : "compiled nothing",
                model.report().reason.c_str());
    return 0;
  }

  void Kill() const { kill(process_, SIGKILL); }

  std::string Finish() const {
    std::string text;
    for (char letter = 0; read(output_.get(), &letter, 1) == 1;) text += letter;
    int status = 0;
    waitpid(process_, &status, 0);
    if (status == 0) return text;
    return WIFSIGNALED(status) ? "killed" : "failed";
  }

 private:
  static void Suffer(absl::string_view hardship) {
    if (hardship == "no home") {
      unsetenv("HOME");
      unsetenv("XDG_CACHE_HOME");
    } else if (hardship == "full disk" || hardship == "killed while writing") {
      std::signal(
          SIGXFSZ, hardship == "full disk" ? SIG_IGN : +[](int) { std::raise(SIGKILL); });
      const rlimit limit = {10000, 10000};
      setrlimit(RLIMIT_FSIZE, &limit);
    } else if (hardship == "no privileges") {  // Root would write to a read-only folder.
      __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
      __user_cap_data_struct none[2] = {};
      syscall(SYS_capset, &header, none);
    }
  }

  pid_t process_;
  FileDescriptor output_;
};

}  // namespace ingot

#endif  // INGOT_GPU_API_TESTING_CHILD_APP_H_
