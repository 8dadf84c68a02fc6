// Runs on memories of Ingot's own, on the host's and on CUDA's.

#include "gpu/api/interop.h"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "gpu/api/compiler.h"
#include "gpu/api/runtime.h"
#include "gpu/api/testing/interop_support.h"
#include "gpu/api/testing/tiny_onnx.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/shared_library.h"
#include "gpu/common/base/testing.h"
#include "gtest/gtest.h"

namespace ingot {
namespace {

class Enqueue : public testing::TestWithParam<std::string> {
 protected:
  DeviceMemory NewMemory(int batch = 1) const {
    return AllocateMemory(device_, model_.inputs()[0], batch).value();
  }

  static std::vector<float> ValuesOf(const DeviceMemory& memory, int count = kCount) {
    std::vector<float> values(count);
    EXPECT_OK(memory.Read(values));
    return values;
  }

  const Device device_ = OpenDevice(GetParam()).value();
  const Model model_ = Affine(device_, /*max_batch=*/3);
  Session session_ = model_.NewSession().value();
};

INSTANTIATE_TEST_SUITE_P(, Enqueue, testing::ValuesIn(DevicesWith("")));

TEST_P(Enqueue, FramesInFlightKeepTheirOwnResults) {
  const DeviceMemory inputs[] = {NewMemory(), NewMemory()};
  std::vector<DeviceMemory> outputs;
  std::vector<Fence> fences;
  for (int frame = 0; frame < 20; ++frame) {
    ASSERT_OK(inputs[frame % 2].Write(Ramp(0, frame)));
    outputs.push_back(NewMemory());
    fences.push_back(session_.Enqueue({inputs[frame % 2]}, {outputs.back()}).value());
  }
  EXPECT_OK(fences.back().Wait());
  for (int frame = 0; frame < 20; ++frame) {
    EXPECT_TRUE(fences[frame].is_done());
    EXPECT_EQ(ValuesOf(outputs[frame]), Ramp(1, frame));
  }
}

TEST_P(Enqueue, AStatePassesBetweenSessionsWithoutWaits) {
  // Long enough for a run that did not follow the last to overtake it.
  const Model model =
      CompileConversion(device_, {1 << 18}, {.offset = {1}}, {}, {.tuning = Tuning::kOff}).value();
  Session sessions[] = {model.NewSession().value(), model.NewSession().value(),
                        model.NewSession().value()};
  DeviceMemory state = AllocateMemory(device_, model.inputs()[0]).value();
  DeviceMemory next = AllocateMemory(device_, model.outputs()[0]).value();
  for (int step = 0; step < 30; ++step) {
    ASSERT_OK(sessions[step % 3].Enqueue({state}, {next}).status());
    std::swap(state, next);
  }
  std::thread([&] {
    EXPECT_TRUE(ValuesOf(state, 1 << 18) == std::vector<float>(1 << 18, 30));
  }).join();
}

TEST_P(Enqueue, TakesTurnsWithRunAndServesEveryBatch) {
  const DeviceMemory input = NewMemory(3);
  const DeviceMemory output = NewMemory(3);
  ASSERT_OK(input.Write(Ramp(0, 0, 3 * kCount)));
  for (const int batch : {1, 1, 2, 3}) {
    ASSERT_OK(session_.Enqueue({input}, {output}, batch).status());
    std::vector<float> host(kCount);
    ASSERT_OK(session_.Run({Ramp(0, 7)}, {host}));
    EXPECT_EQ(host, Ramp(1, 7));
    std::vector<float> expected = Ramp(1, 0, batch * kCount);
    expected.resize(size_t{3} * kCount);
    EXPECT_EQ(ValuesOf(output, 3 * kCount), expected);
  }
}

TEST_P(Enqueue, ABatchOfPicturesRoundTripsThroughATexture) {
  const TensorFormat rows = {
      .layout = Layout::kNhwc, .scalar = ScalarType::kUint8, .row_bytes = 23};
  const TensorFormat blocks = {.layout = Layout::kNc16hw16,
                               .scalar = ScalarType::kFloat16,
                               .scale = {2, 4, 8},
                               .is_texture = true};
  const CompileOptions options = {.max_batch = 2};
  const Model there = CompileConversion(device_, {1, 3, 5, 7}, rows, blocks, options).value();
  const std::vector<uint8_t> file = CompileConversion(device_, {1, 3, 5, 7}, blocks, rows, options)
                                        .value()
                                        .SaveToMemory()
                                        .value();
  const Model back = LoadFromMemory(device_, file).value();
  EXPECT_EQ(there.inputs()[0].type, (TensorType{ScalarType::kUint8, {1, 5, 23}}));
  EXPECT_EQ(back.inputs()[0].type, (TensorType{ScalarType::kFloat16, {1, 1, 5, 7, 16}}));
  EXPECT_EQ(back.inputs()[0].texture_width, 28);

  // The last row has no gap.
  std::vector<uint8_t> pictures(2 * 5 * 23 - 2, 200);
  std::vector<uint8_t> result = pictures;
  for (int i = 0; i < pictures.size(); ++i) pictures[i] = i % 23 < 21 ? i * 13 : 200;
  const auto wrap = [&](std::vector<uint8_t>& bytes) {
    return WrapHostMemory(device_, bytes.data(), std::ssize(bytes)).value();
  };
  const DeviceMemory texture = AllocateMemory(device_, there.outputs()[0], 2).value();
  ASSERT_OK(there.NewSession().value().Enqueue({wrap(pictures)}, {texture}, 2).status());
  ASSERT_OK(back.NewSession().value().Enqueue({texture}, {wrap(result)}, 2).value().Wait());
  EXPECT_EQ(result, pictures);
}

TEST_P(Enqueue, ReadsAndWritesPinnedAndOrdinaryHostMemory) {
  const std::shared_ptr<void> pinned = AllocatePinnedMemory(device_, 8192).value();
  std::vector<float> ordinary(2048);
  for (float* const input : {static_cast<float*>(pinned.get()), ordinary.data() + 1}) {
    float* const output = input + 1024;
    const DeviceMemory from = WrapHostMemory(device_, input, kBytes).value();
    const DeviceMemory to = WrapHostMemory(device_, output, kBytes).value();
    output[kCount] = -1;
    for (int frame = 0; frame < 3; ++frame) {
      std::copy_n(Ramp(0, frame).begin(), kCount, input);
      ASSERT_OK(session_.Enqueue({from}, {to}).value().Wait());
      EXPECT_EQ(std::vector(output, output + kCount), Ramp(1, frame));
    }
    EXPECT_EQ(output[kCount], -1);
  }
}

TEST_P(Enqueue, RefusesUnsuitableMemoryBeforeAnythingRuns) {
  const DeviceMemory input = NewMemory();
  const DeviceMemory output = NewMemory(2);
  const auto allocate = [&](const TensorInfo& tensor) {
    return AllocateMemory(device_, tensor).value();
  };
  const DeviceMemory small = allocate({.type = {.shape = {kCount - 1}}});
  const DeviceMemory texture =
      allocate({.type = {.shape = {8, 8, 4}}, .texture_width = 8, .texture_height = 8});
  const DeviceMemory foreign =
      AllocateMemory(OpenDevice(GetParam()).value(), model_.inputs()[0]).value();
  std::vector<float> host(size_t{2} * kCount);
  const auto wrap = [&](int first) {
    return WrapHostMemory(device_, &host[first], kBytes).value();
  };

  EXPECT_TRUE(FailsWith(session_.Enqueue({}, {output}), "has 1 input, not 0"));
  EXPECT_TRUE(
      FailsWith(session_.Enqueue({small}, {output}),
                "input \"from\" is float32 1x3x5x7 (420 bytes), but was given a buffer of 416"));
  EXPECT_TRUE(FailsWith(session_.Enqueue({input}, {small}), "output \"to\""));
  EXPECT_TRUE(FailsWith(session_.Enqueue({input}, {output}, 2), "needs a buffer of 840"));
  EXPECT_TRUE(FailsWith(session_.Enqueue({input}, {output}, 4), "batch of 4"));
  EXPECT_TRUE(FailsWith(session_.Enqueue({texture}, {output}), "8x8 texture of float32"));
  EXPECT_TRUE(FailsWith(session_.Enqueue({foreign}, {output}), "another device or context"));
  EXPECT_TRUE(FailsWith(session_.Enqueue({output}, {output}), "overlaps that of input"));
  EXPECT_TRUE(FailsWith(session_.Enqueue({wrap(0)}, {wrap(kCount - 1)}), "overlaps"));
  EXPECT_EQ(ValuesOf(output), std::vector<float>(kCount));
  EXPECT_EQ(host, std::vector<float>(host.size()));

  EXPECT_TRUE(FailsWith(small.Write(Ramp()), "the buffer has 416"));
  EXPECT_TRUE(FailsWith(texture.Read(host), "the texture has 1024"));
  EXPECT_TRUE(
      FailsWith(AllocateMemory(device_, {.type = {.shape = {INT64_MAX, 9}}}), "cannot hold"));
  EXPECT_TRUE(FailsWith(WrapHostMemory(device_, nullptr, kBytes), "null"));
  EXPECT_TRUE(FailsWith(WrapHostMemory(device_, host.data(), 0), "size is given as 0"));
  EXPECT_FALSE(CanBind(device_, MemoryRoute::kOpenClMemory) ||
               CanBind(device_, MemoryRoute::kOpenGlBuffer));
  EXPECT_TRUE(FailsWith(WrapOpenClMemory(device_, nullptr), "OpenDeviceOnQueue"));
  EXPECT_TRUE(FailsWith(WrapOpenGlBuffer(device_, 1), "gl:current"));
  EXPECT_TRUE(absl::IsUnimplemented(ImportHardwareBuffer(device_, nullptr, kBytes).status()));
  EXPECT_OK(session_.Enqueue({wrap(0)}, {wrap(kCount)}).value().Wait());
  EXPECT_EQ(host.back(), 1);
}

// An ONNX model that adds two vectors of kCount floats.
std::string WriteAdder() {
  using tiny_onnx::Number, tiny_onnx::Text;
  const std::string type = Text(2, Text(1, Number(1, 1) + Text(2, Text(1, Number(1, kCount)))));
  const std::string graph = Text(1, Text(1, "x") + Text(1, "sum") + Text(2, "y") + Text(4, "Add")) +
                            Text(11, Text(1, "x") + type) + Text(11, Text(1, "sum") + type) +
                            Text(12, Text(1, "y"));
  std::string path = NewTestFolder() + "/adder.onnx";
  EXPECT_OK(WriteFileAtomically(path, tiny_onnx::ModelOf(graph)));
  return path;
}

TEST_P(Enqueue, OneModelFeedsARecurrentOne) {
  const Device& device = device_;
  const Model& detector = model_;
  const Model tracker = Compile(device, WriteAdder(), {.cache = {.enabled = false}}).value();
  Session& detecting = session_;
  Session tracking = tracker.NewSession().value();
  const std::vector<std::vector<float>> video = {Ramp(0, -1), Ramp(0, 1), Ramp(0, -2), Ramp(0, 2)};
  std::vector<float> tracks(kCount);
  absl::Status status;

  const DeviceMemory frames[] = {*AllocateMemory(device, detector.inputs()[0]),
                                 *AllocateMemory(device, detector.inputs()[0])};
  const DeviceMemory found = *AllocateMemory(device, detector.outputs()[0]);
  DeviceMemory state = *AllocateMemory(device, tracker.inputs()[1]);  // Zeros.
  DeviceMemory next_state = *AllocateMemory(device, tracker.outputs()[0]);
  for (int i = 0; i < video.size(); ++i) {
    status.Update(frames[i % 2].Write(video[i]));
    status.Update(detecting.Enqueue({frames[i % 2]}, {found}).status());
    status.Update(tracking.Enqueue({found, state}, {next_state}).status());
    std::swap(state, next_state);
  }
  status.Update(state.Read(tracks));
  EXPECT_OK(status);
  for (float& sum : tracks) sum /= 4;
  EXPECT_EQ(tracks, Ramp(1));
}

// No software driver exports memory, so only NVIDIA's devices have this test.
class CudaMemory : public Enqueue {
 protected:
  template <typename... Arguments>
  int Call(const char* name, Arguments... arguments) const {
    int (*function)(Arguments...) = nullptr;
    return cuda_.Find(name, function) ? function(arguments...) : -1;
  }

  const SharedLibrary cuda_ = {"libcuda.so.1"};
};

INSTANTIATE_TEST_SUITE_P(, CudaMemory, testing::ValuesIn(DevicesWith("nvidia")));
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(CudaMemory);

TEST_P(CudaMemory, IsReadAndWrittenThroughItsFileDescriptor) {
  constexpr int64_t kSize = 2 << 20;
  constexpr int64_t kNone = 0;
  // Pinned, exportable as a descriptor, on device 0; and readable and writable there.
  alignas(8) const int properties[8] = {1, 1, 1, 0};
  const int access[3] = {1, 0, 3};
  void* context = nullptr;
  uint64_t handle = 0;
  uint64_t address = 0;
  int fd = -1;
  ASSERT_EQ(Call("cuInit", 0), 0);
  ASSERT_EQ(Call("cuDevicePrimaryCtxRetain", &context, 0), 0);
  ASSERT_EQ(Call("cuCtxSetCurrent", context), 0);
  ASSERT_EQ(Call("cuMemCreate", &handle, kSize, properties, kNone), 0);
  ASSERT_EQ(Call("cuMemAddressReserve", &address, kSize, kNone, kNone, kNone), 0);
  ASSERT_EQ(Call("cuMemMap", address, kSize, kNone, handle, kNone), 0);
  ASSERT_EQ(Call("cuMemSetAccess", address, kSize, access, size_t{1}), 0);
  ASSERT_EQ(Call("cuMemExportToShareableHandle", &fd, handle, 1, kNone), 0);

  ASSERT_TRUE(CanBind(device_, MemoryRoute::kOpaqueFd));
  const absl::StatusOr<DeviceMemory> input = ImportOpaqueFd(device_, fd, kSize);
  const absl::StatusOr<DeviceMemory> output = ImportOpaqueFd(device_, fd, kSize, 1024);
  ASSERT_OK(input.status());
  ASSERT_OK(output.status());
  EXPECT_EQ(close(fd), 0);
  for (int frame = 0; frame < 3; ++frame) {
    std::vector<float> values = Ramp(0, frame);
    ASSERT_EQ(Call("cuMemcpyHtoD_v2", address, values.data(), size_t{kBytes}), 0);
    ASSERT_EQ(Call("cuCtxSynchronize"), 0);
    const absl::StatusOr<Fence> fence = session_.Enqueue({*input}, {*output});
    ASSERT_OK(fence.ok() ? fence->Wait() : fence.status());
    ASSERT_EQ(Call("cuMemcpyDtoH_v2", values.data(), address + 1024, size_t{kBytes}), 0);
    EXPECT_EQ(values, Ramp(1, frame));
  }
}

}  // namespace
}  // namespace ingot
