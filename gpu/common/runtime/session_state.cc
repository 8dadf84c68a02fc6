#include "gpu/common/runtime/session_state.h"

#include <fp16.h>

#include <algorithm>
#include <cmath>
#include <cstring>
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

// A tensor's bytes, as outer x length x inner around one axis.
struct Around {
  Around(const TensorType& type, int axis)
      : outer(ElementCount(Shape(type.shape.begin(), type.shape.begin() + axis))),
        length(type.shape[axis]),
        inner(ElementCount(Shape(type.shape.begin() + axis + 1, type.shape.end())) *
              SizeOf(type.scalar)) {}

  int64_t outer;
  int64_t length;
  int64_t inner;
};

// Of a matrix whose elements have `bytes` each.
void Transpose(const void* from, int64_t rows, int64_t columns, int64_t bytes, void* to) {
  for (int64_t row = 0; row < rows && columns * bytes > 0; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      std::copy_n(static_cast<const uint8_t*>(from) + (row * columns + column) * bytes, bytes,
                  static_cast<uint8_t*>(to) + (column * rows + row) * bytes);
    }
  }
}

std::vector<uint8_t> Widened(const std::vector<uint8_t>& halves) {
  std::vector<uint8_t> floats(2 * halves.size());
  for (size_t at = 0; at < halves.size(); at += sizeof(uint16_t)) {
    uint16_t half;
    std::memcpy(&half, &halves[at], sizeof half);
    const float value = fp16_ieee_to_fp32_value(half);
    std::memcpy(&floats[2 * at], &value, sizeof value);
  }
  return floats;
}

absl::StatusOr<std::vector<uint8_t>> Narrowed(absl::string_view name,
                                              const std::vector<uint8_t>& floats) {
  std::vector<uint8_t> halves(floats.size() / 2);
  for (size_t at = 0; at < floats.size(); at += sizeof(float)) {
    float value;
    std::memcpy(&value, &floats[at], sizeof value);
    const uint16_t half = fp16_ieee_from_fp32_value(value);
    if (std::isfinite(value) && std::isinf(fp16_ieee_to_fp32_value(half))) {
      return absl::InvalidArgumentError(
          absl::StrCat("state \"", name, "\" is stored in float16, which cannot hold ", value,
                       ". Compile with --keep-fp32 PATTERN or --precision fp32"));
    }
    std::memcpy(&halves[at / 2], &half, sizeof half);
  }
  return halves;
}

}  // namespace

absl::StatusOr<std::shared_ptr<SessionState>> SessionState::Create(Device& device,
                                                                   const plan::Variant& variant) {
  const std::shared_ptr<SessionState> made(new SessionState);
  ASSIGN_OR_RETURN(made->queue_, device.NewQueue());
  for (TensorInfo& info : plan::StateOf(variant)) {
    made->numbers_.emplace(info.name, made->tensors_.size());
    Tensor& tensor = made->tensors_.emplace_back(Tensor{.info = std::move(info)});
    for (const SizeRange& range : RangesOf(tensor.info)) tensor.start_shape.push_back(range.min);
  }
  for (const plan::Variant* function : plan::FunctionsOf(variant)) {
    for (const plan::State& state : function->states) made->Add(*function, state);
  }
  for (Tensor& tensor : made->tensors_) {
    const int64_t largest = ElementCount(tensor.info.type.shape) * SizeOf(tensor.stored);
    tensor.room.bytes = RoundUp(std::max(tensor.room.bytes, largest), kPortAlignment);
    made->bytes_ += tensor.room.bytes * (tensor.is_in_place ? 1 : 2);
    ASSIGN_OR_RETURN(tensor.present, AllocateFor(device, variant, /*batch=*/1, tensor.room));
    if (tensor.is_in_place) continue;
    ASSIGN_OR_RETURN(tensor.next, AllocateFor(device, variant, /*batch=*/1, tensor.room));
  }
  made->shapes_.resize(made->tensors_.size());
  made->Reset();
  return made;
}

void SessionState::Add(const plan::Variant& function, const plan::State& state) {
  Tensor& tensor = tensors_[numbers_[state.name]];
  tensor.room.bytes = std::max({tensor.room.bytes, function.memories[state.input.memory].bytes,
                                function.memories[state.output.memory].bytes});
  tensor.stored = state.input.type.scalar;
  tensor.is_in_place = plan::IsInPlace(state);
  tensor.has_64_bits |= state.input.has_64_bits;
  if (!tensor.growing_axis) tensor.growing_axis = plan::GrowingAxis(state);
  if (state.start.empty()) return;
  tensor.start = state.start;
  tensor.start_shape = state.input.type.shape;
}

absl::StatusOr<int> SessionState::Find(absl::string_view name) const {
  if (const auto found = numbers_.find(name); found != numbers_.end()) return found->second;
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
  const plan::Port port = PortOf(index, shapes_[index]);
  RETURN_IF_ERROR(CheckView("state", port, values));
  RETURN_IF_ERROR(CheckIsSound());
  ASSIGN_OR_RETURN(const Memory* memory, Present(index, shapes_[index]));
  if (!tensors_[index].is_in_place) {
    return Watch(
        queue_->Download(*memory, 0, {static_cast<uint8_t*>(values.data()), values.bytes()}));
  }
  std::vector<uint8_t> stored(ElementCount(port.type.shape) * SizeOf(tensors_[index].stored));
  RETURN_IF_ERROR(Watch(queue_->Download(*memory, 0, absl::MakeSpan(stored))));
  if (tensors_[index].stored != port.type.scalar) stored = Widened(stored);
  const auto [outer, length, inner] = Around(port.type, *tensors_[index].growing_axis);
  Transpose(stored.data(), length, outer, inner, values.data());
  return absl::OkStatus();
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
  if (const Tensor& tensor = tensors_[index]; !tensor.is_in_place) {
    RETURN_IF_ERROR(UploadPort(port, values, *queue_, *tensor.next));
  } else {
    const auto [outer, length, inner] = Around(port.type, *tensor.growing_axis);
    std::vector<uint8_t> stored(values.bytes());
    Transpose(values.data(), outer, length, inner, stored.data());
    if (tensor.stored != port.type.scalar) {
      ASSIGN_OR_RETURN(stored, Narrowed(name, stored));
    }
    RETURN_IF_ERROR(Watch(queue_->Upload(stored, *tensor.present, 0)));
  }
  Advance(index, shape);
  return absl::OkStatus();
}

absl::Status SessionState::Truncate(int64_t length) {
  RETURN_IF_ERROR(CheckIsSound());
  std::vector<int> growing;
  for (int index = 0; index < tensors_.size(); ++index) {
    const Tensor& tensor = tensors_[index];
    if (!tensor.growing_axis) continue;
    const SizeRange allowed = {.min = RangesOf(tensor.info)[*tensor.growing_axis].min,
                               .max = shapes_[index][*tensor.growing_axis]};
    if (length < allowed.min || length > allowed.max) {
      return absl::InvalidArgumentError(absl::StrCat("state \"", tensor.info.name,
                                                     "\" can be cut to a length of ",
                                                     RangeText(allowed), ", not ", length));
    }
    growing.push_back(index);
  }
  if (growing.empty()) return absl::FailedPreconditionError("the model has no state that grows");
  for (const int index : growing) {
    Shape shape = shapes_[index];
    if (std::exchange(shape[*tensors_[index].growing_axis], length) == length) continue;
    if (tensors_[index].is_in_place) {
      Settle(index, shape);
    } else {
      RETURN_IF_ERROR(Watch(TruncateOnHost(index, shape)));
    }
  }
  return absl::OkStatus();
}

absl::Status SessionState::TruncateOnHost(int index, const Shape& shape) {
  const Tensor& tensor = tensors_[index];
  const TensorType type = PortOf(index, shapes_[index]).type;
  std::vector<uint8_t> whole(type.bytes());
  RETURN_IF_ERROR(Read(tensor.info.name, {whole.data(), whole.size()}));
  const auto [outer, length, inner] = Around(type, *tensor.growing_axis);
  std::vector<uint8_t> kept;
  for (int64_t start = 0; start < whole.size(); start += length * inner) {
    kept.insert(kept.end(), whole.begin() + start,
                whole.begin() + start + shape[*tensor.growing_axis] * inner);
  }
  return Write(tensor.info.name, shape, {kept.data(), kept.size()});
}

Memory& SessionState::next(int index) const {
  const Tensor& tensor = tensors_[index];
  return tensor.is_in_place ? *tensor.present : *tensor.next;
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
    const int64_t bytes = ElementCount(shape) * SizeOf(tensor.stored);
    RETURN_IF_ERROR(Watch(tensor.start.empty()
                              ? UploadZeros(bytes, *queue_, *tensor.present)
                              : queue_->Upload(tensor.start.span(), *tensor.present, 0)));
    tensor.is_at_start = !tensor.is_settled;
  }
  return tensor.present.get();
}

void SessionState::Advance(int index, const Shape& shape) {
  Tensor& tensor = tensors_[index];
  if (!tensor.is_in_place) std::swap(tensor.present, tensor.next);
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
