#include "gpu/common/runtime/executor.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/runtime/ports.h"

namespace ingot::runtime {

Executor::Executor(std::shared_ptr<const Executable> executable, std::unique_ptr<Queue> queue)
    : executable_(std::move(executable)), queue_(std::move(queue)) {}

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

absl::Status Executor::SetBatch(int batch) {
  if (batch < 1 || batch > std::max(variant().max_batch, 1)) {
    return absl::InvalidArgumentError(absl::StrCat("the plan does not serve a batch of ", batch));
  }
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
    ASSIGN_OR_RETURN(memories_[index], device.Allocate(scaled));
  }
  RETURN_IF_ERROR(BindLaunches(batch));
  batch_ = batch;
  return absl::OkStatus();
}

absl::Status Executor::BindLaunches(int batch) {
  for (const plan::Dispatch& dispatch : variant().dispatches) {
    std::vector<BoundMemory> bound;
    for (const plan::Binding& binding : dispatch.bindings) {
      const int scale = memories_[binding.memory] ? batch : 1;
      bound.push_back(
          {binding.kind, &memory(binding.memory), binding.offset * scale, binding.bytes * scale});
    }
    ASSIGN_OR_RETURN(
        std::unique_ptr<Launch> launch,
        executable_->device().Bind(executable_->program(dispatch.program), dispatch, bound, batch));
    launches_.push_back(launch.get());
    owned_launches_.push_back(std::move(launch));
  }
  return absl::OkStatus();
}

absl::Status Executor::Run(absl::Span<const InputView> inputs,
                           absl::Span<const OutputView> outputs) {
  return executable_->device().Enter([&] {
    RETURN_IF_ERROR(Upload(inputs));
    RETURN_IF_ERROR(CheckOutputs(variant(), outputs, batch_));
    RETURN_IF_ERROR(Enqueue());
    return Download(outputs);
  });
}

absl::Status Executor::Upload(absl::Span<const InputView> inputs) {
  stage_ = Stage::kNothing;
  ASSIGN_OR_RETURN(const int batch, BatchOfInputs(variant(), inputs));
  RETURN_IF_ERROR(SetBatch(batch));
  for (size_t index = 0; index < inputs.size(); ++index) {
    const plan::Port& port = variant().inputs[index];
    RETURN_IF_ERROR(UploadPort(port, inputs[index], *queue_, memory(port.memory), staging_));
  }
  stage_ = Stage::kInputs;
  return absl::OkStatus();
}

absl::Status Executor::CheckHasInputs() const {
  if (stage_ != Stage::kNothing || variant().inputs.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError("the session has no inputs: call Upload first");
}

absl::Status Executor::Enqueue() {
  RETURN_IF_ERROR(CheckHasInputs());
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
  RETURN_IF_ERROR(CheckOutputs(variant(), outputs, batch_));
  for (size_t index = 0; index < outputs.size(); ++index) {
    const plan::Port& port = variant().outputs[index];
    RETURN_IF_ERROR(DownloadPort(port, memory(port.memory), *queue_, outputs[index], staging_));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<double>> Executor::Time() {
  RETURN_IF_ERROR(CheckHasInputs());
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
