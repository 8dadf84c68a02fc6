#include "gpu/common/runtime/ports.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/arithmetic.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"

namespace ingot::runtime {
namespace {

// Waiting for an upload up to this size takes longer than its bytes do.
constexpr size_t kMostDeferredBytes = 64 << 10;
// A smaller output does not repay pinning. A larger one would not stay in the processor's cache,
// and the driver overlaps its own copy with the transfer.
constexpr int64_t kLeastPinnedBytes = 32 << 10;
constexpr int64_t kMostPinnedBytes = 1 << 20;

bool StandsFor(ScalarType given, ScalarType wanted) {
  return given == wanted || (given == ScalarType::kUint16 && wanted == ScalarType::kFloat16) ||
         (given == ScalarType::kUint8 && wanted == ScalarType::kBool);
}

int64_t GapBytes(const plan::Port& port) { return port.gap * SizeOf(port.type.scalar); }

std::string Describe(absl::string_view role, const plan::Port& port, int batch) {
  return absl::StrCat(role, " \"", port.name, "\" is ", NameOf(port.type.scalar), " ",
                      ShapeText(port.type.shape),
                      batch > 1 ? absl::StrCat(" for each of ", batch, " rows") : "", " (",
                      port.type.bytes() * batch, " bytes)",
                      port.sizes.empty() ? "" : " for the shapes that are set");
}

absl::Status CheckCount(absl::string_view role, size_t ports, size_t given) {
  if (given == ports) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the model has ", ports, " ", role, ports == 1 ? "" : "s", ", not ", given));
}

template <typename View>
absl::Status CheckViews(absl::string_view role, absl::Span<const plan::Port> ports,
                        absl::Span<const View> views, int batch,
                        const std::vector<bool>& may_have_room = {}) {
  RETURN_IF_ERROR(CheckCount(role, ports.size(), views.size()));
  for (size_t index = 0; index < ports.size(); ++index) {
    const plan::Port& port = ports[index];
    const View& view = views[index];
    const ScalarType scalar = view.scalar().value_or(port.type.scalar);
    const bool is_null = view.data() == nullptr && view.bytes() > 0;
    if (StandsFor(scalar, port.type.scalar) && !is_null && view.bytes() >= UsedBytes(port, batch) &&
        (view.bytes() <= port.type.bytes() * batch ||
         (!may_have_room.empty() && may_have_room[index]))) {
      continue;
    }
    return absl::InvalidArgumentError(absl::StrCat(
        Describe(role, port, batch), ", but was given ",
        is_null ? "a null pointer" : absl::StrCat(view.bytes(), " bytes of ", NameOf(scalar))));
  }
  return absl::OkStatus();
}

// The host's values need not be aligned.
absl::Status CheckFitInt32(const plan::Port& port, absl::Span<const uint8_t> bytes) {
  const int64_t row = port.gap == 0 ? 1 : port.type.shape.back();
  for (size_t index = 0; index < bytes.size() / sizeof(int64_t); ++index) {
    int64_t value = 0;
    std::memcpy(&value, &bytes[index * sizeof(value)], sizeof(value));
    if (std::in_range<int32_t>(value) || index % row >= row - port.gap) continue;
    return absl::OutOfRangeError(
        absl::StrCat("input \"", port.name, "\" holds ", value,
                     ", but the model uses it as an index, which has 32 bits"));
  }
  return absl::OkStatus();
}

std::string Describe(const plan::Memory& memory) {
  if (memory.kind == plan::MemoryKind::kBuffer)
    return absl::StrCat("a buffer of ", memory.bytes, " bytes");
  return absl::StrCat("a ", memory.width, "x", memory.height, " texture of ", NameOf(memory.texel));
}

bool IsRead(const plan::Variant& variant, const plan::Port& port) {
  for (const plan::Dispatch& dispatch : variant.dispatches) {
    for (const plan::Binding& binding : dispatch.bindings) {
      if (binding.memory == port.memory && binding.is_read) return true;
    }
  }
  return false;
}

// Empty if the memory suits the port.
std::string FaultOf(const Device& device, const plan::Variant& variant, const PortUse& use,
                    int batch) {
  if (&use.memory->device() != &device) return "memory of another device or context";
  const Region& region = use.memory->region();
  const plan::Memory& given = region.description;
  plan::Memory needed = variant.memories[use.port->memory];
  if (needed.is_shared()) return "memory, which no kernel would write";
  needed.bytes = RoundUp(use.bytes, region.word_bytes);
  needed.height *= batch;
  const bool has_height =
      variant.max_batch > 0 ? given.height >= needed.height : given.height == needed.height;
  const bool fits = needed.kind == plan::MemoryKind::kBuffer
                        ? given.bytes >= needed.bytes
                        : given.width == needed.width && has_height && given.texel == needed.texel;
  if (given.kind != needed.kind || !fits) {
    return absl::StrCat(Describe(given), ". It needs ", Describe(needed));
  }
  if (use.is_output && !region.unwritable.empty()) return region.unwritable;
  if (!region.unreadable.empty() && IsRead(variant, *use.port)) {
    return region.unreadable + ". Kernels must read it";
  }
  return "";
}

const char* RoleOf(const PortUse& use) { return use.is_output ? "output" : "input"; }

}  // namespace

int64_t UsedBytes(const plan::Port& port, int batch) {
  return std::max<int64_t>(port.type.bytes() * batch - GapBytes(port), 0);
}

absl::StatusOr<int> BatchOfInputs(const Ports& ports, int max_batch,
                                  absl::Span<const InputView> inputs) {
  int64_t batch = 1;
  if (max_batch > 0 && inputs.size() == ports.inputs.size()) {
    for (size_t index = 0; index < inputs.size(); ++index) {
      const plan::Port& port = ports.inputs[index];
      if (port.type.bytes() == 0) continue;
      const auto bytes = static_cast<int64_t>(inputs[index].bytes());
      batch = std::max<int64_t>((bytes + GapBytes(port)) / port.type.bytes(), 1);
      break;
    }
    if (batch > max_batch) {
      return absl::InvalidArgumentError(absl::StrCat("the inputs are a batch of ", batch,
                                                     ", but the model was compiled for at most ",
                                                     max_batch));
    }
  }
  RETURN_IF_ERROR(CheckViews("input", ports.inputs, inputs, static_cast<int>(batch)));
  return static_cast<int>(batch);
}

absl::Status CheckOutputs(const Ports& ports, absl::Span<const OutputView> outputs, int batch) {
  return CheckViews("output", ports.outputs, outputs, batch, ports.is_computed);
}

absl::Status CheckView(absl::string_view role, const plan::Port& port, InputView values) {
  return CheckViews<InputView>(role, {&port, 1}, {values}, /*batch=*/1);
}

absl::Status CheckView(absl::string_view role, const plan::Port& port, OutputView values) {
  return CheckViews<OutputView>(role, {&port, 1}, {values}, /*batch=*/1);
}

absl::Status UploadPort(const plan::Port& port, InputView values, Queue& queue, Memory& memory,
                        bool may_defer) {
  const absl::Span<const uint8_t> bytes(static_cast<const uint8_t*>(values.data()), values.bytes());
  if (port.type.scalar == ScalarType::kInt64 && !port.has_64_bits) {
    RETURN_IF_ERROR(CheckFitInt32(port, bytes));
  }
  if (may_defer && !bytes.empty() && bytes.size() <= kMostDeferredBytes) {
    return queue.StartUpload(bytes, memory);
  }
  return queue.Upload(bytes, memory, 0);
}

void Staging::Pin(Device& device, absl::Span<const plan::Port> outputs, int batch) {
  int64_t bytes = 0;
  for (const plan::Port& port : outputs) {
    const int64_t most = port.type.bytes() * batch;
    if (most <= kMostPinnedBytes || !port.sizes.empty()) bytes = std::max(bytes, most);
  }
  bytes = std::min(bytes, kMostPinnedBytes);
  if (bytes < kLeastPinnedBytes || bytes <= pinned_bytes || !device.gains_from_pinning()) return;
  pinned = device.AllocatePinned(bytes).value_or(nullptr);
  pinned_bytes = pinned != nullptr ? bytes : 0;
}

absl::Status DownloadPort(const plan::Port& port, const Memory& memory, Queue& queue,
                          OutputView values, Staging& staging) {
  auto* const host = static_cast<uint8_t*>(values.data());
  const auto bytes = static_cast<int64_t>(values.bytes());
  const bool is_pinned = bytes <= staging.pinned_bytes;
  if (port.gap == 0 && !is_pinned) return queue.Download(memory, 0, {host, values.bytes()});
  if (!is_pinned) staging.heap.resize(bytes);
  uint8_t* staged = is_pinned ? static_cast<uint8_t*>(staging.pinned.get()) : staging.heap.data();
  RETURN_IF_ERROR(queue.Download(memory, 0, {staged, values.bytes()}));
  const int64_t stride = port.gap == 0 ? bytes : port.type.shape.back() * SizeOf(port.type.scalar);
  for (int64_t row = 0; row < bytes; row += stride) {
    std::memcpy(host + row, staged + row, stride - GapBytes(port));
  }
  return absl::OkStatus();
}

absl::Status MatchPorts(const Device& device, const plan::Variant& variant, const Ports& ports,
                        absl::Span<PortMemory* const> inputs, absl::Span<PortMemory* const> outputs,
                        int batch, std::vector<PortUse>& uses) {
  RETURN_IF_ERROR(CheckCount("input", ports.inputs.size(), inputs.size()));
  RETURN_IF_ERROR(CheckCount("output", ports.outputs.size(), outputs.size()));
  uses.clear();
  for (size_t index = 0; index < inputs.size() + outputs.size(); ++index) {
    const bool is_output = index >= inputs.size();
    const plan::Port& port = is_output ? ports.outputs[index - inputs.size()] : ports.inputs[index];
    const PortUse use = {.port = &port,
                         .memory = is_output ? outputs[index - inputs.size()] : inputs[index],
                         .bytes = UsedBytes(port, batch),
                         .is_output = is_output};
    std::string fault = FaultOf(device, variant, use, batch);
    for (const PortUse& earlier : uses) {
      if (fault.empty() && is_output &&
          use.memory->Overlaps(*earlier.memory, use.bytes, earlier.bytes)) {
        fault = absl::StrCat("memory that overlaps that of ", RoleOf(earlier), " \"",
                             earlier.port->name, "\"");
      }
    }
    if (!fault.empty()) {
      return absl::InvalidArgumentError(
          absl::StrCat(Describe(RoleOf(use), port, batch), ", but was given ", fault));
    }
    uses.push_back(use);
  }
  return absl::OkStatus();
}

}  // namespace ingot::runtime
