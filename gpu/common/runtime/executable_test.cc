#include "gpu/common/runtime/executable.h"

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "gpu/common/base/bytes.h"
#include "gpu/common/base/testing.h"
#include "gpu/common/runtime/executor.h"
#include "gpu/common/runtime/session_state.h"
#include "gpu/common/target/gpu_info.h"
#include "gpu/testing/fake_device.h"
#include "gtest/gtest.h"
#include "serialization/plan.h"

namespace ingot::runtime {
namespace {

class Residents : public testing::Test {
 protected:
  static plan::Memory Weights(int64_t bytes) {
    return {.bytes = bytes, .pieces = {{.data = SharedBytes::Own(std::vector<uint8_t>(bytes))}}};
  }

  // Starts the device's counts anew.
  std::shared_ptr<const Executable> Load(const Resident& resident) {
    device_.built.clear();
    device_.uploaded_bytes = 0;
    return Executable::Load(device_, variant_, resident).value();
  }

  FakeDevice device_{Recognize({})};
  const plan::Variant variant_ = [] {
    plan::Variant variant;
    variant.programs = {{.source = "first"}, {.source = "second"}};
    variant.memories = {Weights(16), {.bytes = 1024}, Weights(64)};
    return variant;
  }();
};

TEST_F(Residents, AreNeitherBuiltNorUploadedAgain) {
  const auto first = Load({});
  EXPECT_EQ(device_.built, (std::vector<std::string>{"first", "second"}));
  EXPECT_EQ(device_.uploaded_bytes, 16 + 64);

  const auto second = Load(first->resident());
  EXPECT_TRUE(device_.built.empty());
  EXPECT_EQ(device_.uploaded_bytes, 0);
  EXPECT_EQ(&second->program(1), &first->program(1));
  EXPECT_EQ(second->shared_memory(2), first->shared_memory(2));
}

TEST_F(Residents, NullAndMissingOnesAreMade) {
  Resident resident = Load({})->resident();
  resident.programs[0] = nullptr;
  resident.weights.resize(1);
  const auto loaded = Load(resident);
  EXPECT_EQ(device_.built, std::vector<std::string>{"first"});
  EXPECT_EQ(device_.uploaded_bytes, 64);
  EXPECT_EQ(loaded->shared_memory(1), nullptr);
}

TEST(SessionState, NeedsAResetAfterADriversFailure) {
  FakeDevice device(Recognize({}));
  const TensorType type = {ScalarType::kFloat32, {4}};
  const plan::Variant variant = {
      .memories = {{.bytes = 16}, {.bytes = 16}},
      .states = {
          {.name = "total", .input = {.type = type}, .output = {.type = type, .memory = 1}}}};
  const auto state = SessionState::Create(device, variant).value();
  const auto executor =
      Executor::Create(Executable::Load(device, variant).value(), 1, state).value();
  std::vector<float> values(4);
  device.fails_to_finish = true;
  EXPECT_TRUE(FailsWith(executor->Execute(), "the device is lost"));
  device.fails_to_finish = false;
  EXPECT_TRUE(FailsWith(executor->Execute(), "Reset the session"));
  EXPECT_TRUE(FailsWith(state->Read("total", values), "Reset the session"));
  EXPECT_TRUE(FailsWith(state->Write("total", {4}, values), "Reset the session"));
  state->Reset();
  EXPECT_OK(executor->Execute());
}

}  // namespace
}  // namespace ingot::runtime
