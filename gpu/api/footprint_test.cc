// What an app with only the runtime and one backend costs, on disk and in memory.

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "gpu/api/runtime.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/testing.h"
#include "gtest/gtest.h"
#include "serialization/example_plan.h"
#include "serialization/plan_file.h"

namespace ingot {
namespace {

class Footprint : public testing::TestWithParam<std::string> {
 protected:
  // Of the app, when it runs the example with this many more weights.
  double PeakMemory(int buffers, int64_t bytes_each) const {
    const std::string path = NewTestFolder() + "/model.ingot";
    WriteExample(path, buffers, bytes_each);
    FILE* output = popen((app_ + " '" + path + "'").c_str(), "r");
    double kibibytes = 0;
    EXPECT_EQ(std::fscanf(output, "%lf", &kibibytes), 1);
    EXPECT_EQ(pclose(output), 0);
    unlink(path.c_str());
    return kibibytes * 1024;
  }

  const std::string app_ = "gpu/api/smallest_app_" + GetParam();

 private:
  void WriteExample(const std::string& path, int buffers, int64_t bytes_each) const {
    plan::Variant variant = plan::ExamplePlan(OpenDevice(GetParam()).value().info());
    // The driver's compiler would set the peak.
    variant.programs.clear();
    variant.dispatches.clear();
    for (int index = 0; index < buffers; ++index) {
      const auto weights = SharedBytes::Own(std::vector<uint8_t>(bytes_each, index));
      variant.memories.push_back({.bytes = bytes_each, .pieces = {{0, weights}}});
    }
    EXPECT_OK(plan::WriteFile({variant}, path));
  }
};

INSTANTIATE_TEST_SUITE_P(, Footprint, testing::Values("cl", "gl", "vk"));

TEST_P(Footprint, TheStrippedAppIsSmall) { EXPECT_LT(MapFile(app_).value().size(), 1500000); }

TEST_P(Footprint, WeightsTakeOnlyTheDevicesCopy) {
  constexpr int kBuffers = 4;
  constexpr int64_t kBytesEach = 64 << 20;
  const double without_weights = PeakMemory(0, 0);
  const double copies =
      (PeakMemory(kBuffers, kBytesEach) - without_weights) / (kBuffers * kBytesEach);
  std::printf("The weights take %.3f times their size.\n", copies);
  EXPECT_GT(copies, 0.5);
  EXPECT_LT(copies, 1.3);
}

}  // namespace
}  // namespace ingot
