#include "gpu/common/runtime/executor.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/status_macros.h"

namespace ingot::runtime {
namespace {

using Access = PortMemory::Access;

Access AccessOf(const PortUse& use) {
  if (!use.is_output) return Access::kRead;
  return use.port->gap > 0 ? Access::kWriteAroundGaps : Access::kWrite;
}

}  // namespace

Executor::Executor(std::shared_ptr<const Executable> executable, std::unique_ptr<Queue> queue)
    : executable_(std::move(executable)),
      sizes_(variant()),
      next_sizes_(variant()),
      ports_{.inputs = variant().inputs, .outputs = variant().outputs},
      queue_(std::move(queue)),
      slots_(variant().memories.size()) {
  for (int launch = 0; launch < variant().dispatches.size(); ++launch) {
    const std::vector<plan::Binding>& bindings = variant().dispatches[launch].bindings;
    for (int i = 0; i < bindings.size(); ++i)
      slots_[bindings[i].memory].push_back({.launch = launch, .binding = i});
    parameters_.reserve(variant().dispatches[launch].parameters.size());
  }
  launches_.reserve(variant().dispatches.size());
}

absl::StatusOr<std::unique_ptr<Executor>> Executor::Create(
    std::shared_ptr<const Executable> executable, int batch) {
  Device& device = executable->device();
  ASSIGN_OR_RETURN(std::unique_ptr<Queue> queue, device.NewQueue());
  std::unique_ptr<Executor> executor(new Executor(std::move(executable), std::move(queue)));
  RETURN_IF_ERROR(device.Enter([&] { return executor->SetBatch(batch); }));
  return executor;
}

Memory& Executor::memory(int index) const {
  return memories_[index] ? *memories_[index] : *executable_->shared_memory(index);
}

BoundMemory Executor::OwnMemory(const plan::Binding& binding, int batch) const {
  const int scale = memories_[binding.memory] ? batch : 1;
  return {.kind = binding.kind,
          .memory = &memory(binding.memory),
          .offset = binding.offset * scale,
          .bytes = binding.bytes * scale};
}

absl::Status Executor::CheckBatch(int batch) const {
  if (batch >= 1 && batch <= std::max(variant().max_batch, 1)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("the plan does not serve a batch of ", batch));
}

absl::Status Executor::SetBatch(int batch) {
  RETURN_IF_ERROR(CheckBatch(batch));
  if (batch == batch_) return absl::OkStatus();
  Device& device = executable_->device();
  RETURN_IF_ERROR(CheckMemory(device.info(), variant(), batch));

  batch_ = 0;
  stage_ = Stage::kNothing;
  launches_.clear();
  owned_launches_.clear();
  memories_.clear();
  memories_.resize(variant().memories.size());
  for (size_t index = 0; index < memories_.size(); ++index) {
    if (variant().memories[index].is_shared()) continue;
    plan::Memory scaled = variant().memories[index];
    scaled.bytes *= batch;
    scaled.height *= batch;
    ASSIGN_OR_RETURN(memories_[index], AllocateFor(device, variant(), batch, scaled));
  }
  RETURN_IF_ERROR(BindLaunches(batch));
  has_own_ports_ = true;
  RETURN_IF_ERROR(next_sizes_.BindFirstSample(batch));
  RETURN_IF_ERROR(AdoptNextSizes());
  batch_ = batch;
  return absl::OkStatus();
}

absl::Status Executor::BindLaunches(int batch) {
  for (const plan::Dispatch& dispatch : variant().dispatches) {
    std::vector<BoundMemory> bound;
    bound.reserve(dispatch.bindings.size());
    for (const plan::Binding& binding : dispatch.bindings)
      bound.push_back(OwnMemory(binding, batch));
    ASSIGN_OR_RETURN(
        std::unique_ptr<Launch> launch,
        executable_->device().Bind(executable_->program(dispatch.program), dispatch, bound, batch));
    owned_launches_.push_back(std::move(launch));
  }
  return absl::OkStatus();
}

absl::Status Executor::SetInputShapes(absl::Span<const Shape> shapes) {
  if (batch_ > 0 && shapes == sizes_.input_shapes()) return absl::OkStatus();
  RETURN_IF_ERROR(next_sizes_.BindShapes(shapes));
  if (!variant().symbols.empty()) return AdoptNextSizes();
  return executable_->device().Enter([&] { return SetBatch(next_sizes_.batch()); });
}

absl::Status Executor::SetSymbols(absl::Span<const int64_t> values) {
  if (values == sizes_.symbols()) return absl::OkStatus();
  RETURN_IF_ERROR(next_sizes_.BindSymbols(values));
  return AdoptNextSizes();
}

absl::Status Executor::AdoptNextSizes() {
  RETURN_IF_ERROR(ResizeLaunches(next_sizes_));
  std::swap(sizes_, next_sizes_);
  stage_ = Stage::kNothing;
  if (variant().expressions.empty()) return absl::OkStatus();
  for (size_t index = 0; index < ports_.inputs.size(); ++index) {
    ports_.inputs[index].type.shape = sizes_.input_shapes()[index];
  }
  for (size_t index = 0; index < ports_.outputs.size(); ++index) {
    ports_.outputs[index].type.shape = sizes_.output_shapes()[index];
  }
  return absl::OkStatus();
}

absl::Status Executor::ResizeLaunches(const plan::RunSizes& sizes) {
  has_resized_launches_ = false;
  launches_.clear();
  const auto value = [&](int32_t entry, int32_t fixed) {
    return static_cast<int32_t>(sizes.ValueOf(entry, fixed));
  };
  for (const int index : sizes.dispatches()) {
    const plan::Dispatch& dispatch = variant().dispatches[index];
    Launch& launch = *owned_launches_[index];
    launches_.push_back(&launch);
    if (variant().expressions.empty()) continue;
    parameters_ = dispatch.parameters;
    for (size_t i = 0; i < dispatch.sizes.parameters.size(); ++i) {
      parameters_[i] = value(dispatch.sizes.parameters[i], parameters_[i]);
    }
    RETURN_IF_ERROR(launch.Resize({value(dispatch.sizes.groups[0], dispatch.groups[0]),
                                   value(dispatch.sizes.groups[1], dispatch.groups[1])},
                                  parameters_));
  }
  has_resized_launches_ = true;
  return absl::OkStatus();
}

// A driver may have refused new sizes after some launches had them.
absl::Status Executor::MendLaunches() {
  return has_resized_launches_ ? absl::OkStatus() : ResizeLaunches(sizes_);
}

absl::Status Executor::Run(absl::Span<const InputView> inputs,
                           absl::Span<const OutputView> outputs) {
  return executable_->device().Enter([&] {
    RETURN_IF_ERROR(Upload(inputs));
    RETURN_IF_ERROR(CheckOutputs(ports_, outputs, batch_));
    RETURN_IF_ERROR(Enqueue());
    return Download(outputs);
  });
}

absl::Status Executor::Upload(absl::Span<const InputView> inputs) {
  stage_ = Stage::kNothing;
  ASSIGN_OR_RETURN(const int batch, BatchOfInputs(ports_, variant().max_batch, inputs));
  RETURN_IF_ERROR(SetBatch(batch));
  for (size_t index = 0; index < inputs.size(); ++index) {
    const plan::Port& port = ports_.inputs[index];
    RETURN_IF_ERROR(UploadPort(port, inputs[index], *queue_, memory(port.memory)));
  }
  stage_ = Stage::kInputs;
  return absl::OkStatus();
}

absl::Status Executor::CheckHasInputs() const {
  const bool needs_none = variant().inputs.empty() && batch_ > 0;
  if (stage_ != Stage::kNothing || needs_none) return absl::OkStatus();
  return absl::FailedPreconditionError("the session has no inputs: call Upload first");
}

absl::Status Executor::Enqueue() {
  RETURN_IF_ERROR(CheckHasInputs());
  RETURN_IF_ERROR(BindOwnPorts());
  RETURN_IF_ERROR(MendLaunches());
  stage_ = Stage::kInputs;
  RETURN_IF_ERROR(queue_->Dispatch(launches_));
  stage_ = Stage::kOutputs;
  return absl::OkStatus();
}

absl::Status Executor::Execute() {
  return executable_->device().Enter([&] {
    RETURN_IF_ERROR(Enqueue());
    absl::Status finished = queue_->Wait();
    if (!finished.ok()) stage_ = Stage::kInputs;
    return finished;
  });
}

absl::Status Executor::Download(absl::Span<const OutputView> outputs) {
  if (stage_ != Stage::kOutputs) {
    return absl::FailedPreconditionError("the session has no outputs: call Execute first");
  }
  RETURN_IF_ERROR(CheckOutputs(ports_, outputs, batch_));
  for (size_t index = 0; index < outputs.size(); ++index) {
    const plan::Port& port = ports_.outputs[index];
    RETURN_IF_ERROR(DownloadPort(port, memory(port.memory), *queue_, outputs[index], staging_));
  }
  return absl::OkStatus();
}

absl::Status Executor::Rebind(const plan::Port& port, const Region* region) {
  for (const auto [launch, binding] : slots_[port.memory]) {
    BoundMemory bound = OwnMemory(variant().dispatches[launch].bindings[binding], batch_);
    if (region != nullptr) {
      bound.memory = region->memory.get();
      bound.offset += region->offset;
    }
    RETURN_IF_ERROR(owned_launches_[launch]->Rebind(binding, bound));
  }
  return absl::OkStatus();
}

absl::Status Executor::BindOwnPorts() {
  if (has_own_ports_) return absl::OkStatus();
  for (const plan::Port& port : variant().inputs) RETURN_IF_ERROR(Rebind(port, nullptr));
  for (const plan::Port& port : variant().outputs) RETURN_IF_ERROR(Rebind(port, nullptr));
  has_own_ports_ = true;
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Event>> Executor::Start(absl::Span<PortMemory* const> inputs,
                                                             absl::Span<PortMemory* const> outputs,
                                                             int batch) {
  Device& device = executable_->device();
  RETURN_IF_ERROR(CheckBatch(batch));
  RETURN_IF_ERROR(MatchPorts(device, variant(), ports_, inputs, outputs, batch, uses_));
  absl::StatusOr<std::shared_ptr<const Event>> end;
  RETURN_IF_ERROR(device.Enter([&] {
    RETURN_IF_ERROR(SetBatch(batch));
    has_own_ports_ = false;
    for (const PortUse& use : uses_) {
      // The app's memory for an empty tensor may be too small to bind.
      RETURN_IF_ERROR(Rebind(*use.port, use.bytes > 0 ? &use.memory->region() : nullptr));
    }
    RETURN_IF_ERROR(MendLaunches());
    end = EnqueueOnUses();
    // Without an event, nothing could wait for the work that did get through.
    if (!end.ok()) queue_->Wait().IgnoreError();
    return absl::OkStatus();
  }));
  return end;
}

absl::StatusOr<std::shared_ptr<const Event>> Executor::EnqueueOnUses() {
  absl::Status status;
  size_t begun = 0;
  for (const PortUse& use : uses_) {
    status = use.memory->Begin(*queue_, use.bytes, AccessOf(use));
    if (!status.ok()) break;
    ++begun;
  }
  if (status.ok()) status = queue_->Dispatch(launches_);
  for (const PortUse& use : absl::MakeSpan(uses_).first(begun)) {
    status.Update(use.memory->End(*queue_, use.bytes, status.ok() ? AccessOf(use) : Access::kRead));
  }
  RETURN_IF_ERROR(status);
  ASSIGN_OR_RETURN(const std::shared_ptr<const Event> end, queue_->Mark());
  for (const PortUse& use : uses_) use.memory->NoteRun(*queue_, end, AccessOf(use));
  return end;
}

absl::StatusOr<std::vector<double>> Executor::Time() {
  RETURN_IF_ERROR(CheckHasInputs());
  RETURN_IF_ERROR(BindOwnPorts());
  RETURN_IF_ERROR(MendLaunches());
  absl::StatusOr<std::vector<double>> seconds = queue_->Time(launches_);
  stage_ = seconds.ok() ? Stage::kOutputs : Stage::kInputs;
  return seconds;
}

absl::Status Executor::FillWithNan() {
  stage_ = Stage::kNothing;
  for (size_t index = 0; index < memories_.size(); ++index) {
    if (!memories_[index]) continue;
    const std::vector<uint8_t> ones(variant().memories[index].size() * batch_, 0xff);
    RETURN_IF_ERROR(queue_->Upload(ones, *memories_[index], 0));
  }
  return absl::OkStatus();
}

int64_t Executor::activation_bytes() const {
  int64_t bytes = 0;
  for (const plan::Memory& memory : variant().memories) {
    if (!memory.is_shared()) bytes += memory.size() * batch_;
  }
  return bytes;
}

}  // namespace ingot::runtime
