#include "gpu/api/runtime.h"

#include <malloc.h>

#include <cstdint>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "gpu/api/testing/support.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/testing.h"
#include "gtest/gtest.h"
#include "serialization/example_plan.h"
#include "serialization/plan_file.h"

namespace ingot {
namespace {

using plan::ExampleInput;
using plan::ExampleOutput;
using plan::ExamplePlan;

absl::StatusOr<Model> LoadVariants(const Device& device, absl::Span<const plan::Variant> variants,
                                   const LoadOptions& options = {}) {
  const std::string path = NewTestFolder() + "/model.ingot";
  EXPECT_OK(plan::WriteFile(variants, path));
  return Load(device, path, options);
}

bool RunsRight(Session& session, int batch, int seed = 0) {
  const std::vector<float> input = ExampleInput(batch, seed);
  std::vector<float> output(input.size());
  EXPECT_OK(session.Run({input}, {output}));
  return output == ExampleOutput(input);
}

bool RunsRight(const Model& model) {
  Session session = model.NewSession().value();
  return RunsRight(session, 1);
}

// With native code. It is built once for each device, because PoCL takes seconds.
plan::Variant NativeExample(const Device& device) {
  static auto& files = *new std::map<std::string, SharedBytes>;
  SharedBytes& file = files[device.info().driver];
  if (file.empty()) {
    const Model model = LoadVariants(device, {ExamplePlan(device.info())}).value();
    file = SharedBytes::Own(model.SaveToMemory().value());
  }
  return plan::Parse(file).value().at(0);
}

// Gives its input back, and launches nothing.
plan::Variant IdentityPlan(const DeviceInfo& gpu, const TensorType& type) {
  const plan::Port port = {.name = "same", .type = type};
  return {.api = gpu.api,
          .needed_limits = {.work_group_size = 1},
          .memories = {{.bytes = type.bytes()}},
          .inputs = {port},
          .outputs = {port}};
}

class OnEachDevice : public testing::TestWithParam<const char*> {
 protected:
  Model LoadExample() const { return LoadVariants(device_, {NativeExample(device_)}).value(); }

  template <typename T>
  void ExpectRoundTrip(ScalarType scalar, const std::vector<T>& input) const {
    const TensorType type = {scalar, {std::ssize(input)}};
    const Model model = LoadVariants(device_, {IdentityPlan(device_.info(), type)}).value();
    std::vector<T> output(input.size());
    EXPECT_OK(model.NewSession().value().Run({input}, {output}));
    EXPECT_EQ(output, input) << NameOf(scalar);
  }

  const Device device_ = OpenDevice(GetParam()).value();
};

INSTANTIATE_TEST_SUITE_P(, OnEachDevice, testing::Values("cl:pocl", "cl:rusticl", "gl:llvmpipe"));
INSTANTIATE_TEST_SUITE_P(Vulkan, OnEachDevice, testing::Values("vk:llvmpipe"));

TEST_P(OnEachDevice, AReloadCompilesNothing) {
  std::vector<uint8_t> bytes = plan::Serialize({NativeExample(device_)});
  bytes.insert(bytes.begin(), 0);  // An app's bytes need not be aligned.
  const Device fresh = OpenDevice(GetParam()).value();
  const Model model = LoadFromMemory(fresh, absl::MakeSpan(bytes).subspan(1)).value();
  EXPECT_EQ(model.report().outcome, LoadOutcome::kNative) << model.report().reason;
  EXPECT_TRUE(model.report().is_tuned);
  EXPECT_TRUE(RunsRight(model));
  EXPECT_EQ(fresh.programs_compiled(), 0);
  EXPECT_EQ(model.report().dispatches, 2);
  EXPECT_EQ(model.report().weight_bytes, 288 + 16 + 32);
}

TEST_P(OnEachDevice, OneSessionServesEveryBatch) {
  Session session = LoadExample().NewSession().value();
  for (const int batch : {3, 1, 5, 5, 2}) {
    EXPECT_TRUE(RunsRight(session, batch, batch));
    EXPECT_EQ(session.batch(), batch);
    EXPECT_EQ(session.activation_bytes(), batch * 3 * 32);
  }
}

TEST_P(OnEachDevice, RunsInStepsAndProfiles) {
  Session session = LoadExample().NewSession().value();
  const std::vector<float> input = ExampleInput(2);
  std::vector<float> output(input.size());
  EXPECT_TRUE(FailsWith(session.Execute(), "call Upload first"));
  InputView view = input;  // One that is not const must be copied, not taken for a container.
  ASSERT_OK(session.Upload({view}));
  EXPECT_TRUE(FailsWith(session.Download({output}), "call Execute first"));
  ASSERT_OK(session.Execute());
  const std::vector<DispatchProfile> profile = session.Profile().value();
  ASSERT_EQ(profile.size(), 2);
  EXPECT_EQ(profile[1].kernel, "shift");
  EXPECT_GT(profile[1].seconds, 2e-9);
  ASSERT_OK(session.Download({output}));
  EXPECT_EQ(output, ExampleOutput(input));
}

TEST_P(OnEachDevice, RefusesWrongTensorsAndStaysUsable) {
  Session session = LoadExample().NewSession().value();
  std::vector<float> row(8);
  std::vector<float> odd(9);
  EXPECT_TRUE(FailsWith(session.Run({}, {row}), "has 1 input, not 0"));
  EXPECT_TRUE(FailsWith(session.Run({odd}, {row}), "input \"x\" is float32 1x8 (32 bytes)"));
  EXPECT_TRUE(FailsWith(session.Run({row}, {odd}), "output \"y\""));
  EXPECT_TRUE(FailsWith(session.Run({std::vector<int32_t>(8)}, {row}), "32 bytes of int32"));
  EXPECT_TRUE(FailsWith(session.Run({InputView(nullptr, 32)}, {row}), "a null pointer"));
  EXPECT_TRUE(FailsWith(session.Run({ExampleInput(6)}, {row}), "at most 5"));
  EXPECT_TRUE(RunsRight(session, 1));
}

TEST_P(OnEachDevice, MovesEveryTypeOfPort) {
  ExpectRoundTrip<float>(ScalarType::kFloat32, {});
  ExpectRoundTrip<uint16_t>(ScalarType::kFloat16, {0x3c00, 0xfbff, 0x0001});
  ExpectRoundTrip<int8_t>(ScalarType::kInt8, {-128, 127, -1});
  ExpectRoundTrip<uint8_t>(ScalarType::kUint8, {255, 0, 128});
  ExpectRoundTrip<int16_t>(ScalarType::kInt16, {-32768, 32767, -1});
  ExpectRoundTrip<uint16_t>(ScalarType::kUint16, {65535, 0, 32768});
  ExpectRoundTrip<int32_t>(ScalarType::kInt32, {INT32_MIN, INT32_MAX, -1});
  ExpectRoundTrip<int64_t>(ScalarType::kInt64, {INT32_MIN, INT32_MAX, -1});
  ExpectRoundTrip<uint8_t>(ScalarType::kBool, {1, 0, 1});

  const plan::Variant widen = IdentityPlan(device_.info(), {ScalarType::kInt64, {2}});
  std::vector<int64_t> wide = {1, int64_t{1} << 31};
  EXPECT_TRUE(FailsWith(LoadVariants(device_, {widen}).value().NewSession().value().Upload({wide}),
                        "holds 2147483648"));
}

TEST_P(OnEachDevice, ALongStreamStaysRightAndFlat) {
  Session session = LoadExample().NewSession().value();
  for (int frame = 0; frame < 50; ++frame) ASSERT_TRUE(RunsRight(session, 1, frame));
  const size_t files = CountOpenFiles();
  const size_t heap = mallinfo2().uordblks;
  for (int frame = 50; frame < 1050; ++frame) ASSERT_TRUE(RunsRight(session, 1, frame)) << frame;
  EXPECT_EQ(CountOpenFiles(), files);
  EXPECT_LT(mallinfo2().uordblks, heap + 32000);
}

TEST_P(OnEachDevice, ThreadsShareAModelThatAnotherThreadLoaded) {
  absl::StatusOr<Model> model;
  std::thread([&] { model = LoadExample(); }).join();
  std::vector<std::thread> threads;
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([thread, session = model.value().NewSession().value()]() mutable {
      for (int run = 0; run < 25; ++run) EXPECT_TRUE(RunsRight(session, 1 + thread, run));
    });
  }
  model = absl::CancelledError();  // The last session frees it, on its own thread.
  for (std::thread& thread : threads) thread.join();
}

TEST_P(OnEachDevice, TenModelsShareADeviceAndKeepItAlive) {
  std::vector<Session> sessions;
  {
    const Device device = OpenDevice(GetParam()).value();
    for (int count = 0; count < 10; ++count) {
      sessions.push_back(LoadVariants(device, {NativeExample(device_)})->NewSession().value());
    }
  }
  for (Session& session : sessions) EXPECT_TRUE(RunsRight(session, 1));
}

TEST_P(OnEachDevice, AnotherDriverNeverGetsTheNativeCode) {
  // The code would load, so only not handing it over can make this a rebuild.
  plan::Variant old = NativeExample(device_);
  old.driver = "0.9";
  const int compiled = device_.programs_compiled();
  const Model model = LoadVariants(device_, {old}).value();
  EXPECT_EQ(model.report().outcome, LoadOutcome::kRebuilt);
  EXPECT_TRUE(Mentions(model.report().reason, "driver \"0.9\""));
  EXPECT_TRUE(model.report().is_tuned);
  EXPECT_EQ(device_.programs_compiled() - compiled, old.programs.size());
  EXPECT_TRUE(RunsRight(model));

  const std::vector<uint8_t> saved = model.SaveToMemory().value();
  EXPECT_EQ(LoadFromMemory(device_, saved).value().report().outcome, LoadOutcome::kNative);
}

TEST_P(OnEachDevice, ABuildErrorCarriesTheLog) {
  plan::Variant variant = ExamplePlan(device_.info());
  variant.programs[0].source += "\nvoid f() { undeclared_name = 1; }";
  variant.programs[0].portable = {};
  // Vulkan's drivers never see the text.
  EXPECT_TRUE(FailsWith(LoadVariants(device_, {variant}),
                        variant.api == GpuApi::kVulkan ? "SPIR-V" : "undeclared_name"));
}

TEST(Loader, AFileFromPoclRunsOnRusticlAndThenServesBoth) {
  const Device pocl = OpenDevice("cl:pocl").value();
  const Device rusticl = OpenDevice("cl:rusticl").value();
  const Device gl = OpenDevice("gl:llvmpipe").value();
  const std::string path = NewTestFolder() + "/model.ingot";
  ASSERT_OK(plan::WriteFile({NativeExample(pocl)}, path));

  const Model rebuilt = Load(rusticl, path).value();
  EXPECT_EQ(rebuilt.report().outcome, LoadOutcome::kRebuiltForOtherDevice);
  EXPECT_FALSE(rebuilt.report().is_tuned);
  EXPECT_TRUE(RunsRight(rebuilt));
  EXPECT_TRUE(FailsWith(Load(gl, path), "needs OpenCL"));

  ASSERT_OK(rebuilt.Save(path));
  ASSERT_OK(LoadVariants(gl, {NativeExample(gl)}).value().AddTo(path));
  for (const Device& device : {pocl, rusticl, gl}) {
    const Model model = Load(device, path).value();
    EXPECT_EQ(model.report().outcome, LoadOutcome::kNative) << model.report().reason;
    EXPECT_TRUE(RunsRight(model));
  }
}

// rusticl rejects nothing: it aborts on code that is not its own.
class OnWaryDevice : public OnEachDevice {};

INSTANTIATE_TEST_SUITE_P(, OnWaryDevice, testing::Values("cl:pocl", "gl:llvmpipe"));
INSTANTIATE_TEST_SUITE_P(Vulkan, OnWaryDevice, testing::Values("vk:llvmpipe"));

TEST_P(OnWaryDevice, RebuildsWhatTheDriverRejects) {
  plan::Variant variant = ExamplePlan(device_.info());
  for (plan::Program& program : variant.programs) {
    program.native = SharedBytes::Own(std::vector<uint8_t>(64));
  }
  const Model model = LoadVariants(device_, {variant}).value();
  EXPECT_EQ(model.report().outcome, LoadOutcome::kRebuilt);
  EXPECT_TRUE(Mentions(model.report().reason, "rejects its native code"));
  EXPECT_TRUE(RunsRight(model));
}

TEST(Loader, ARefusalSaysWhatIsMissing) {
  const Device device = OpenDevice("gl:llvmpipe").value();
  plan::Variant variant = ExamplePlan({.api = GpuApi::kOpenGl, .name = "Huge 9000"});
  variant.needed_limits.local_memory_bytes = 1 << 30;
  variant.needed_loop_iterations = 70000;
  variant.needed_extensions = {"GL_made_up"};
  const absl::StatusOr<Model> model = LoadVariants(device, {variant});
  for (const char* part : {"model.ingot: ", "Huge 9000", "1073741824 bytes of local memory",
                           "70000 loop iterations", "GL_made_up", "--add"}) {
    EXPECT_TRUE(FailsWith(model, part));
  }
}

TEST(Loader, ChoosesByPrecisionAndShape) {
  const Device device = OpenDevice("gl:llvmpipe").value();
  std::vector<plan::Variant> variants(3, IdentityPlan(device.info(), {.shape = {1, 4}}));
  variants[0].allows_precision_loss = true;
  variants[2].inputs[0].type.shape = {1, 2};
  variants[2].max_batch = 3;
  const auto reason = [&](const LoadOptions& options) {
    const absl::StatusOr<Model> model = LoadVariants(device, variants, options);
    return model.ok() ? model->report().reason : std::string(model.status().message());
  };
  EXPECT_EQ(reason({}).find("variant 1"), 0);
  EXPECT_EQ(reason({.precision = Precision::kFp16}).find("variant 0"), 0);
  EXPECT_EQ(reason({.input_shapes = {{"same", {3, 2}}}}).find("variant 2"), 0);
  EXPECT_TRUE(Mentions(reason({.input_shapes = {{"same", {4, 2}}}}), "up to 3, not 4x2"));
  variants.resize(1);
  EXPECT_EQ(reason({}).find("variant 0"), 0);
  EXPECT_TRUE(Mentions(reason({.precision = Precision::kFp32}), "fp32 was asked for"));
}

TEST(Loader, AModelThatDoesNotFitSaysByHowMuch) {
  const Device device = OpenDevice("cl:pocl").value();
  const plan::Variant variant = IdentityPlan(device.info(), {.shape = {int64_t{1} << 39}});
  EXPECT_TRUE(FailsWith(LoadVariants(device, {variant}), "needs 2097152 MiB"));
}

TEST(Loader, AFailedSaveLeavesTheFileAsItWas) {
  const Device device = OpenDevice("gl:llvmpipe").value();
  const Model model = LoadVariants(device, {NativeExample(device)}).value();
  const std::string folder = NewTestFolder();
  ASSERT_OK(WriteFileAtomically(folder + "/notes", "precious"));
  EXPECT_TRUE(FailsWith(model.AddTo(folder + "/notes"), "notes: not an .ingot file"));
  EXPECT_EQ(ContentOf(folder + "/notes"), "precious");
  EXPECT_TRUE(FailsWith(model.Save(folder + "/no/such.ingot"), "such.ingot: cannot write"));
  EXPECT_TRUE(FailsWith(Load(device, folder), "is a folder"));
}

TEST(Devices, EachListedOneOpensByItsSelector) {
  const DeviceList list = ListDevices();
  ASSERT_GE(list.devices.size(), 3);
  EXPECT_EQ(OpenDevice().value().info().driver, list.devices[0].info.driver);
  for (const DeviceList::Entry& entry : list.devices) {
    EXPECT_EQ(OpenDevice(entry.selector).value().info().driver, entry.info.driver);
  }
  EXPECT_EQ(OpenDevice("cl:PoCL").value().info().platform, "Portable Computing Language");
}

// Programs from before Vulkan must still find the variants that their files have.
TEST(Devices, VulkanComesAfterItsEquals) {
  const DeviceList list = ListDevices();
  EXPECT_EQ(list.devices.back().info.api, GpuApi::kVulkan);
  EXPECT_EQ(OpenDevice("vk").value().info().api, GpuApi::kVulkan);
}

TEST(Devices, AWrongSelectorListsTheChoices) {
  EXPECT_TRUE(FailsWith(OpenDevice("vulkan"), "cl or gl or vk"));
  EXPECT_TRUE(FailsWith(OpenDevice("cl:99"), "Choose one of: cl:0"));
  EXPECT_TRUE(FailsWith(OpenDevice("gl:abacus"), "llvmpipe"));
  EXPECT_TRUE(FailsWith(OpenDevice("gl:current"), "no EGL context is current"));
}

}  // namespace
}  // namespace ingot
