// Long use of a compiled model. For a longer run, or on a GPU, see docs/reliability.md.

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gpu/api/compiler.h"
#include "gpu/api/runtime.h"
#include "gpu/api/testing/support.h"
#include "gpu/common/base/testing.h"
#include "gpu/tests/harness.h"
#include "gtest/gtest.h"

namespace ingot {
namespace {

using Tensors = std::vector<std::vector<uint8_t>>;

constexpr int kThreads = 8;
constexpr int kDistinctFrames = 3;

struct Usage {
  size_t files = CountOpenFiles();
  size_t threads = NamesIn("/proc/self/task").size();
  int64_t heap_bytes = static_cast<int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd);
  int64_t resident_bytes = ResidentPages() * getpagesize();

  static int64_t ResidentPages() {
    FILE* file = std::fopen("/proc/self/statm", "r");
    long pages = 0;  // NOLINT(google-runtime-int): as fscanf takes it.
    EXPECT_EQ(std::fscanf(file, "%*d %ld", &pages), 1);
    std::fclose(file);
    return pages;
  }
};

// Up to a thousand come first, to fill the driver's pools. The allowance does not grow with the
// count.
void ExpectFlat(int count, absl::FunctionRef<void(int count)> repeat) {
  repeat(std::min(count, 1000));
  const Usage before;
  repeat(count);
  const Usage after;
  EXPECT_EQ(after.files, before.files);
  EXPECT_LE(after.threads, before.threads + kThreads);  // Those just joined may still be listed.
  std::printf("%d repeats: the heap grew by %.0f bytes, resident memory by %.0f\n", count,
              static_cast<double>(after.heap_bytes - before.heap_bytes),
              static_cast<double>(after.resident_bytes - before.resident_bytes));
  // Sanitizers hold on to freed memory.
#ifndef INGOT_SANITIZED
  EXPECT_LT(after.heap_bytes - before.heap_bytes, 64 << 10);  // Threads alone move it by 20 KiB.
  EXPECT_LT(after.resident_bytes - before.resident_bytes, 8 << 20);
#endif
}

// Other types may be indices, and stay zero.
Tensors Frame(absl::Span<const TensorInfo> ports, int number) {
  Tensors tensors;
  for (const TensorInfo& port : ports) {
    std::vector<uint8_t>& bytes = tensors.emplace_back(port.type.bytes());
    for (size_t at = 0; at < bytes.size() && port.type.scalar == ScalarType::kFloat32; at += 4) {
      const float value = static_cast<float>(at * (number + 1) % 251) / 251;
      std::memcpy(&bytes[at], &value, sizeof(value));
    }
  }
  return tensors;
}

class Lifetime : public testing::TestWithParam<std::string> {
 protected:
  // What a first run gives is the measure of all later ones.
  Lifetime() {
    const Model model = Loaded();
    for (int number = 0; number < kDistinctFrames; ++number) {
      frames_.push_back(Frame(model.inputs(), number));
      room_ = Frame(model.outputs(), number);
      Session session = model.NewSession().value();
      first_results_.push_back(ResultOf(session, number));
    }
    EXPECT_NE(first_results_[0], first_results_[1]) << "the model needs a float32 input";
  }

  Model Loaded() const {
    static auto& files = *new std::map<std::string, std::vector<uint8_t>>;
    std::vector<uint8_t>& file = files[GetParam()];
    if (file.empty()) {
      const char* path = std::getenv("INGOT_TEST_MODEL");
      file = Compile(device_, path != nullptr ? path : kDigits, {.cache = {.enabled = false}})
                 .value()
                 .SaveToMemory()
                 .value();
    }
    return LoadFromMemory(device_, file).value();
  }

  void ExpectAsAtFirst(Session& session, int first_frame, int frames) const {
    for (int frame = first_frame; frame < first_frame + frames; ++frame) {
      const int number = frame % kDistinctFrames;
      ASSERT_TRUE(ResultOf(session, number) == first_results_[number]) << "frame " << frame;
    }
  }

  const int runs_ = FromEnvironment("INGOT_TEST_RUNS", 1000);

 private:
  Tensors ResultOf(Session& session, int frame) const {
    Tensors results = room_;
    std::vector<InputView> inputs;
    std::vector<OutputView> outputs;
    for (const auto& bytes : frames_[frame]) inputs.emplace_back(bytes.data(), bytes.size());
    for (auto& bytes : results) outputs.emplace_back(bytes.data(), bytes.size());
    EXPECT_OK(session.Run(inputs, outputs));
    return results;
  }

  const Device device_ = OpenDevice(GetParam()).value();
  std::vector<Tensors> frames_;
  Tensors room_;  // Of the outputs' sizes.
  std::vector<Tensors> first_results_;
};

// On rusticl 22.3 the heap grows with every load, and a run takes ten times as long.
std::vector<std::string> Devices() {
  if (std::getenv("INGOT_TEST_DEVICES") != nullptr) return TestDevices();
  return {"cl:pocl", "gl:llvmpipe"};
}

INSTANTIATE_TEST_SUITE_P(On, Lifetime, testing::ValuesIn(Devices()), DeviceTestName);

TEST_P(Lifetime, EveryFrameOfAStreamIsAsTheFirst) {
  Session session = Loaded().NewSession().value();
  ExpectFlat(runs_, [&](int frames) { ExpectAsAtFirst(session, 0, frames); });
}

TEST_P(Lifetime, EightThreadsRunAModelThatAnotherLoaded) {
  std::vector<Session> sessions;
  std::thread([&] {
    const Model model = Loaded();
    while (sessions.size() < kThreads) sessions.push_back(model.NewSession().value());
  }).join();
  ExpectFlat(runs_, [&](int runs) {
    std::vector<std::jthread> threads;
    for (int i = 0; i < kThreads; ++i) {
      threads.emplace_back([&, i] { ExpectAsAtFirst(sessions[i], i, runs / kThreads); });
    }
  });
}

TEST_P(Lifetime, LoadingAndUnloadingLeakNothing) {
  ExpectFlat(FromEnvironment("INGOT_TEST_LOADS", 20), [&](int loads) {
    for (int load = 0; load < loads; ++load) {
      Session session = Loaded().NewSession().value();
      ExpectAsAtFirst(session, load, 1);
    }
  });
}

}  // namespace
}  // namespace ingot
