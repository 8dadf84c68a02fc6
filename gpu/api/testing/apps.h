#ifndef INGOT_GPU_API_TESTING_APPS_H_
#define INGOT_GPU_API_TESTING_APPS_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "gpu/api/runtime.h"
#include "gpu/cl/discovery.h"
#include "gpu/cl/driver.h"
#include "gpu/common/base/shared_library.h"
#include "gpu/gl/discovery.h"
#include "gpu/gl/driver.h"

// What an app brings of its own, on the device that a selector names. For tests and benchmarks.
namespace ingot {

class OpenClApp {
 public:
  explicit OpenClApp(const std::string& selector, cl_command_queue_properties properties = 0) {
    const std::string driver = OpenDevice(selector).value().info().driver;
    const std::vector<cl::PhysicalDevice> devices = cl::FindPhysicalDevices().value();
    for (const cl::PhysicalDevice& device : devices) {
      if (context_ || device.info.driver != driver) continue;
      context_.reset(cl::clCreateContext(nullptr, 1, &device.id, nullptr, nullptr, nullptr));
      queue_.reset(cl::clCreateCommandQueue(context(), device.id, properties, nullptr));
    }
  }

  cl_context context() const { return context_.get(); }
  cl_command_queue queue() const { return queue_.get(); }

  cl::Owned<cl_mem> NewBuffer(size_t bytes, cl_mem_flags flags = 0, void* host = nullptr) const {
    return cl::Owned<cl_mem>(cl::clCreateBuffer(context(), flags, bytes, host, nullptr));
  }

  // One of the loader's functions that Ingot has no use for.
  template <typename Function>
  static Function* Find(const char* name) {
    Function* function = nullptr;
    SharedLibrary({"libOpenCL.so.1"}).Find(name, function);
    return function;
  }

 private:
  cl::Owned<cl_context> context_;
  cl::Owned<cl_command_queue> queue_;
};

// Its objects end with its context.
class OpenGlApp {
 public:
  explicit OpenGlApp(const std::string& selector) {
    const std::string name = OpenDevice(selector).value().info().name;
    const std::vector<gl::DescribedContext> contexts = gl::CreateContexts().value();
    for (const gl::DescribedContext& described : contexts) {
      if (!context_ && described.info.name == name) context_ = described.context;
    }
  }

  // Runs `work` as the app's rendering thread would.
  void WhileCurrent(absl::FunctionRef<void()> work) const {
    context_
        ->Use([&] {
          work();
          return absl::OkStatus();
        })
        .IgnoreError();
  }

  // Leaves it bound to GL_COPY_READ_BUFFER.
  static GLuint NewBuffer(int64_t bytes, const void* data = nullptr) {
    GLuint buffer = 0;
    gl::glGenBuffers(1, &buffer);
    gl::glBindBuffer(GL_COPY_READ_BUFFER, buffer);
    gl::glBufferData(GL_COPY_READ_BUFFER, bytes, data, GL_STATIC_COPY);
    return buffer;
  }

 private:
  std::shared_ptr<gl::Context> context_;
};

}  // namespace ingot

#endif  // INGOT_GPU_API_TESTING_APPS_H_
