#ifndef INGOT_TOOLS_FUZZ_TARGETS_H_
#define INGOT_TOOLS_FUZZ_TARGETS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"

namespace ingot::fuzz {

struct Target {
  const char* name;
  // Parses the file and uses the result. Gives the parser's refusal, if any. Aborts where a result
  // is inconsistent, which libFuzzer reports as it does a crash.
  absl::Status (*run)(absl::Span<const uint8_t> file);
  // Files to start from. Those for models are the conformance cases instead.
  std::vector<std::string> (*seeds)() = [] { return std::vector<std::string>(); };
};

absl::Span<const Target> Targets();

}  // namespace ingot::fuzz

#endif  // INGOT_TOOLS_FUZZ_TARGETS_H_
