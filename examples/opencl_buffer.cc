// Runs a model on the app's own OpenCL queue and buffers. No tensor passes through the host.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <cstdio>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "examples/drawings.h"
#include "gpu/api/interop.h"
#include "gpu/api/runtime.h"

namespace {

absl::Status Classify(const char* path, cl_command_queue queue, cl_mem pixels, cl_mem scores) {
  absl::StatusOr<ingot::Device> device = ingot::OpenDeviceOnQueue(queue);
  if (!device.ok()) return device.status();
  absl::StatusOr<ingot::Model> model = ingot::Load(*device, path);
  if (!model.ok()) return model.status();
  absl::StatusOr<ingot::Session> session = model->NewSession();
  if (!session.ok()) return session.status();
  absl::StatusOr<ingot::DeviceMemory> input = ingot::WrapOpenClMemory(*device, pixels);
  if (!input.ok()) return input.status();
  absl::StatusOr<ingot::DeviceMemory> output = ingot::WrapOpenClMemory(*device, scores);
  if (!output.ok()) return output.status();

  // Only this is needed for each frame. The queue keeps it in order with the app's commands.
  return session->Enqueue({*input}, {*output}).status();
}

// Stands for the set-up that an OpenCL app has already.
cl_device_id FirstDevice() {
  cl_platform_id platforms[16] = {};
  clGetPlatformIDs(16, platforms, nullptr);
  cl_device_id device = nullptr;
  for (cl_platform_id platform : platforms) {
    if (platform != nullptr && device == nullptr) {
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
    }
  }
  return device;
}

}  // namespace

int main(int count, char** words) {
  if (count != 2) {
    std::fprintf(stderr, "Usage: opencl_buffer digits.ingot\n");
    return 2;
  }
  examples::Pixels pixels = examples::Drawing(1);
  examples::Scores scores = {};
  cl_device_id device = FirstDevice();
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  cl_mem input = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(pixels), &pixels, nullptr);
  cl_mem output = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(scores), nullptr, nullptr);

  if (const absl::Status status = Classify(words[1], queue, input, output); !status.ok()) {
    std::fprintf(stderr, "%s\n", status.ToString().c_str());
    return 1;
  }
  clEnqueueReadBuffer(queue, output, CL_TRUE, 0, sizeof(scores), &scores, 0, nullptr, nullptr);
  examples::Show(pixels, scores);

  clReleaseMemObject(input);
  clReleaseMemObject(output);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  return 0;
}
