#ifndef INGOT_GPU_TESTS_RELIABILITY_FAULT_H_
#define INGOT_GPU_TESTS_RELIABILITY_FAULT_H_

#include <atomic>

#include "absl/functional/function_ref.h"
#include "gtest/gtest.h"

namespace ingot {

// Chooses which of a series of calls fail.
class Fault {
 public:
  Fault(int call, bool lasts) : call_(call), lasts_(lasts) {}

  // Counts a call, and gives whether it fails.
  bool Strikes() {
    const int call = calls_++;
    return call == call_ || (lasts_ && call > call_);
  }

  bool has_struck() const { return calls_ > call_; }
  // As a lost device or a full disk does: every later call fails too.
  bool lasts() const { return lasts_; }

 private:
  const int call_;
  const bool lasts_;
  std::atomic<int> calls_ = 0;
};

// Runs `scenario` with a fault at its first call, then its second, and so on past its last: for one
// call, and for good. Gives the number of calls.
inline int ForEveryFault(absl::FunctionRef<void(Fault&)> scenario) {
  for (int call = 0; !testing::Test::HasFailure(); ++call) {
    for (const bool lasts : {false, true}) {
      SCOPED_TRACE(testing::Message() << (lasts ? "from call " : "at call ") << call);
      Fault fault(call, lasts);
      scenario(fault);
      if (!fault.has_struck()) return call;
    }
  }
  return 0;
}

}  // namespace ingot

#endif  // INGOT_GPU_TESTS_RELIABILITY_FAULT_H_
