// Loads a file, runs it on zeros, and prints its own peak memory in KiB for footprint_test.cc.
// Usage: smallest_app FILE.ingot

#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

#include "gpu/api/runtime.h"
#include "gpu/common/base/status_macros.h"

namespace {

absl::Status Run(const char* path) {
  ASSIGN_OR_RETURN(const ingot::Device device, ingot::OpenDevice());
  ASSIGN_OR_RETURN(const ingot::Model model, ingot::Load(device, path));
  ASSIGN_OR_RETURN(ingot::Session session, model.NewSession());
  std::vector<float> input(ingot::ElementCount(model.inputs()[0].type.shape));
  std::vector<float> output(ingot::ElementCount(model.outputs()[0].type.shape));
  return session.Run({input}, {output});
}

// getrusage would count the memory of the parent that forked this process too.
bool PrintPeakMemory() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  return status >> word && std::puts(word.c_str()) >= 0;
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) return 2;
  const absl::Status status = Run(arguments[1]);
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() && PrintPeakMemory() ? 0 : 1;
}
