#include "gpu/common/runtime/session_state.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/runtime/executable.h"
#include "gpu/common/runtime/ports.h"
#include "serialization/signature.h"

namespace ingot::runtime {
namespace {

std::vector<SizeRange> RangesOf(const TensorInfo& info) {
  std::vector<SizeRange> ranges;
  for (size_t axis = 0; axis < info.type.shape.size(); ++axis) {
    const int64_t size = info.type.shape[axis];
    ranges.push_back(info.axes.empty() ? SizeRange{.min = size, .max = size}
                                       : info.axes[axis].range);
  }
  return ranges;
}

}  // namespace

absl::StatusOr<std::shared_ptr<SessionState>> SessionState::Create(Device& device,
                                                                   const plan::Variant& variant) {
  const std::shared_ptr<SessionState> made(new SessionState);
  ASSIGN_OR_RETURN(made->queue_, device.NewQueue());
  for (TensorInfo& info : plan::StateOf(variant)) {
    Tensor& tensor = made->tensors_.emplace_back(Tensor{.info = std::move(info)});
    for (const SizeRange& range : RangesOf(tensor.info)) tensor.start_shape.push_back(range.min);
    plan::Memory room = {.bytes = tensor.info.type.bytes()};
    for (const plan::Variant* function : plan::FunctionsOf(variant)) {
      for (const plan::State& state : function->states) {
        if (state.name != tensor.info.name) continue;
        room.bytes = std::max({room.bytes, function->memories[state.input.memory].bytes,
                               function->memories[state.output.memory].bytes});
        tensor.has_64_bits |= state.input.has_64_bits;
        if (state.start.empty()) continue;
        tensor.start = state.start;
        tensor.start_shape = state.input.type.shape;
      }
    }
    room.bytes = RoundUp(room.bytes, kPortAlignment);
    ASSIGN_OR_RETURN(tensor.present, AllocateFor(device, variant, /*batch=*/1, room));
    ASSIGN_OR_RETURN(tensor.next, AllocateFor(device, variant, /*batch=*/1, room));
    made->bytes_ += 2 * room.bytes;
  }
  made->shapes_.resize(made->tensors_.size());
  made->Reset();
  return made;
}

absl::StatusOr<int> SessionState::Find(absl::string_view name) const {
  for (int index = 0; index < tensors_.size(); ++index) {
    if (tensors_[index].info.name == name) return index;
  }
  const std::string names = absl::StrJoin(tensors_, ", ", [](std::string* text, const Tensor& t) {
    absl::StrAppend(text, "\"", t.info.name, "\"");
  });
  return absl::InvalidArgumentError(absl::StrCat("the model has no state \"", name, "\". It has ",
                                                 names.empty() ? "none" : names));
}

void SessionState::Reset() {
  for (size_t index = 0; index < tensors_.size(); ++index) {
    Tensor& tensor = tensors_[index];
    tensor.is_at_start = true;
    tensor.is_settled = tensor.info.axes.empty() || !tensor.start.empty();
    shapes_[index] = tensor.start_shape;
    if (!tensor.info.axes.empty()) ++shapes_version_;
  }
  last_run_ = nullptr;
  needs_reset_ = false;
}

void SessionState::Restart(int index, const Shape& shape) {
  tensors_[index].is_at_start = true;
  Settle(index, shape);
}

void SessionState::Settle(int index, const Shape& shape) {
  if (std::exchange(tensors_[index].is_settled, true) && shapes_[index] == shape) return;
  shapes_[index] = shape;
  ++shapes_version_;
}

plan::Port SessionState::PortOf(int index, const Shape& shape) const {
  const Tensor& tensor = tensors_[index];
  return {.name = tensor.info.name,
          .type = {.scalar = tensor.info.type.scalar, .shape = shape},
          .has_64_bits = tensor.has_64_bits};
}

absl::Status SessionState::Read(absl::string_view name, OutputView values) {
  ASSIGN_OR_RETURN(const int index, Find(name));
  RETURN_IF_ERROR(CheckView("state", PortOf(index, shapes_[index]), values));
  RETURN_IF_ERROR(CheckIsSound());
  ASSIGN_OR_RETURN(const Memory* memory, Present(index, shapes_[index]));
  return Watch(
      queue_->Download(*memory, 0, {static_cast<uint8_t*>(values.data()), values.bytes()}));
}

absl::Status SessionState::Write(absl::string_view name, const Shape& shape, InputView values) {
  ASSIGN_OR_RETURN(const int index, Find(name));
  const std::vector<SizeRange> ranges = RangesOf(tensors_[index].info);
  if (!std::ranges::equal(ranges, shape, [](SizeRange range, int64_t size) {
        return size >= range.min && size <= range.max;
      })) {
    return absl::InvalidArgumentError(absl::StrCat("state \"", name, "\" has the shape ",
                                                   RangesText(ranges), ", but was given ",
                                                   ShapeText(shape)));
  }
  const plan::Port port = PortOf(index, shape);
  RETURN_IF_ERROR(CheckView("state", port, values));
  RETURN_IF_ERROR(CheckIsSound());
  RETURN_IF_ERROR(UploadPort(port, values, *queue_, next(index)));
  Advance(index, shape);
  return absl::OkStatus();
}

absl::Status SessionState::CheckIsSound() {
  if (last_run_ != nullptr && last_run_->is_done()) {
    Watch(std::exchange(last_run_, nullptr)->Wait()).IgnoreError();
  }
  if (!needs_reset_) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the driver failed in an earlier call, so the session's state is unknown. Reset the session");
}

absl::StatusOr<Memory*> SessionState::Present(int index, const Shape& shape) {
  Tensor& tensor = tensors_[index];
  if (tensor.is_at_start) {
    const int64_t bytes = ElementCount(shape) * SizeOf(tensor.info.type.scalar);
    RETURN_IF_ERROR(Watch(tensor.start.empty()
                              ? UploadZeros(bytes, *queue_, *tensor.present)
                              : queue_->Upload(tensor.start.span(), *tensor.present, 0)));
    tensor.is_at_start = !tensor.is_settled;
  }
  return tensor.present.get();
}

void SessionState::Advance(int index, const Shape& shape) {
  Tensor& tensor = tensors_[index];
  std::swap(tensor.present, tensor.next);
  tensor.is_at_start = false;
  Settle(index, shape);
}

absl::Status SessionState::Watch(absl::Status status) {
  needs_reset_ |= !status.ok() && !tensors_.empty();
  return status;
}

void SessionState::Watch(std::shared_ptr<const Event> end) {
  if (!tensors_.empty()) last_run_ = std::move(end);
}

}  // namespace ingot::runtime
