#include "gpu/cl/device.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/cl/cubin.h"
#include "gpu/cl/discovery.h"
#include "gpu/cl/driver.h"
#include "gpu/cl/objects.h"
#include "gpu/cl/pocl_binary.h"
#include "gpu/common/base/parallel.h"
#include "gpu/common/base/status_macros.h"

namespace ingot::cl {
namespace {

absl::StatusOr<Owned<cl_command_queue>> CreateQueue(const Context& context,
                                                    cl_command_queue_properties properties) {
  cl_int code = CL_SUCCESS;
  Owned<cl_command_queue> queue(
      clCreateCommandQueue(context.handle.get(), context.device, properties, &code));
  RETURN_IF_ERROR(Check(code, "create a queue"));
  return queue;
}

class Queue : public runtime::Queue {
 public:
  Queue(const Context& context, Owned<cl_command_queue> queue)
      : context_(context), queue_(std::move(queue)) {}
  ~Queue() override { clFinish(queue_.get()); }

  absl::Status Upload(absl::Span<const uint8_t> bytes, runtime::Memory& memory,
                      int64_t offset) override {
    if (bytes.empty()) return absl::OkStatus();
    return static_cast<Memory&>(memory).Write(queue_.get(), offset, bytes);
  }

  absl::Status Download(const runtime::Memory& memory, int64_t offset,
                        absl::Span<uint8_t> bytes) override {
    if (bytes.empty()) return absl::OkStatus();
    return static_cast<const Memory&>(memory).Read(queue_.get(), offset, bytes);
  }

  absl::Status Dispatch(absl::Span<const runtime::Launch* const> launches) override {
    const int flush_period = context_.info.behaviour.flush_period;
    int unflushed = 0;
    for (const runtime::Launch* launch : launches) {
      const cl_int code = static_cast<const Launch*>(launch)->Enqueue(queue_.get(), nullptr);
      if (code != CL_SUCCESS) return Check(code, "launch a kernel");
      if (++unflushed == flush_period) {
        clFlush(queue_.get());
        unflushed = 0;
      }
    }
    return absl::OkStatus();
  }

  absl::Status Wait() override { return Check(clFinish(queue_.get()), "finish its work"); }

  absl::StatusOr<std::vector<double>> Time(
      absl::Span<const runtime::Launch* const> launches) override {
    if (!context_.info.behaviour.profiling_events_work) return TimeOnHost(launches);
    RETURN_IF_ERROR(Wait());
    if (!profiling_queue_) {
      ASSIGN_OR_RETURN(profiling_queue_, CreateQueue(context_, CL_QUEUE_PROFILING_ENABLE));
    }
    std::vector<Owned<cl_event>> events;
    cl_int code = CL_SUCCESS;
    for (size_t index = 0; index < launches.size() && code == CL_SUCCESS; ++index) {
      cl_event event = nullptr;
      code = static_cast<const Launch*>(launches[index])->Enqueue(profiling_queue_.get(), &event);
      events.emplace_back(event);
    }
    RETURN_IF_ERROR(Check(clFinish(profiling_queue_.get()), "finish its work"));
    RETURN_IF_ERROR(Check(code, "launch a kernel"));
    std::vector<double> seconds;
    for (const Owned<cl_event>& event : events) {
      const auto start =
          Query<cl_ulong>(clGetEventProfilingInfo, event.get(), CL_PROFILING_COMMAND_START);
      const auto end =
          Query<cl_ulong>(clGetEventProfilingInfo, event.get(), CL_PROFILING_COMMAND_END);
      seconds.push_back(static_cast<double>(end - start) * 1e-9);
    }
    return seconds;
  }

 private:
  const Context& context_;
  Owned<cl_command_queue> queue_;
  // Profiling makes every launch dearer, so runs keep off this one.
  Owned<cl_command_queue> profiling_queue_;
};

class Device : public runtime::Device {
 public:
  explicit Device(Context context) : context_(std::move(context)) {}

  const GpuInfo& info() const override { return context_.info; }
  int build_threads() const override { return ProcessorCount(); }

  absl::StatusOr<std::unique_ptr<runtime::Queue>> NewQueue() override {
    ASSIGN_OR_RETURN(Owned<cl_command_queue> queue, CreateQueue(context_, 0));
    return std::make_unique<Queue>(context_, std::move(queue));
  }

  absl::StatusOr<std::unique_ptr<runtime::Memory>> Allocate(const plan::Memory& memory) override {
    return memory.kind == plan::MemoryKind::kBuffer ? NewBuffer(context_, memory)
                                                    : NewTexture(context_, memory);
  }

  absl::StatusOr<std::unique_ptr<runtime::Program>> Build(const std::string& source) override {
    CountBuild();
    return Program::FromSource(context_, source);
  }

  absl::StatusOr<std::unique_ptr<runtime::Program>> Load(
      absl::Span<const uint8_t> native) override {
    return Program::FromBinary(context_, MakePoclBinarySafeToLoad({nullptr, native}).span());
  }

  absl::StatusOr<SharedBytes> Export(const runtime::Program& program) override {
    ASSIGN_OR_RETURN(const SharedBytes binary, static_cast<const Program&>(program).Binary());
    return MakePoclBinaryReproducible(binary);
  }

  std::vector<SharedBytes> Assemble(absl::Span<const SharedBytes> exported) override {
    if (info().vendor != GpuVendor::kNvidia) return {};
    return AssembleCubins(exported, info().compute_capability);
  }

  absl::StatusOr<std::unique_ptr<runtime::Launch>> Bind(
      const runtime::Program& program, const plan::Dispatch& dispatch,
      absl::Span<const runtime::BoundMemory> memories, int batch) override {
    return Launch::Create(context_, static_cast<const Program&>(program), dispatch, memories,
                          batch);
  }

 private:
  Context context_;
};

absl::StatusOr<std::unique_ptr<runtime::Device>> Open(const PhysicalDevice& device) {
  const cl_context_properties properties[] = {
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(device.platform), 0};
  cl_int code = CL_SUCCESS;
  Owned<cl_context> context(clCreateContext(properties, 1, &device.id, nullptr, nullptr, &code));
  RETURN_IF_ERROR(Check(code, absl::StrCat("open ", device.info.name)));
  return std::make_unique<Device>(Context{std::move(context), device.id, device.info});
}

absl::StatusOr<std::vector<runtime::FoundDevice>> FindDevices() {
  ASSIGN_OR_RETURN(const std::vector<PhysicalDevice> devices, FindPhysicalDevices());
  std::vector<runtime::FoundDevice> found;
  found.reserve(devices.size());
  for (const PhysicalDevice& device : devices) {
    found.push_back({device.info, [device] { return Open(device); }});
  }
  return found;
}

}  // namespace

runtime::Backend GetBackend() { return {"cl", FindDevices, nullptr}; }

}  // namespace ingot::cl
