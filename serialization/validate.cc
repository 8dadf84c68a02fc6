#include "serialization/validate.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/target/gpu_info.h"

namespace ingot::plan {
namespace {

// Far above any device, and low enough that no sum or product of sizes overflows.
constexpr int64_t kMaxBytes = int64_t{1} << 42;
constexpr int64_t kMaxMemories = int64_t{1} << 20;
constexpr int64_t kMaxTextureSize = int64_t{1} << 18;

template <typename Enum>
bool IsAtMost(Enum value, Enum last) {
  return static_cast<unsigned>(value) <= static_cast<unsigned>(last);
}

template <typename Item>
bool IsIndex(int index, const std::vector<Item>& items) {
  return index >= 0 && index < items.size();
}

bool IsInside(int64_t offset, int64_t bytes, int64_t whole) {
  return offset >= 0 && bytes >= 0 && offset <= whole && bytes <= whole - offset;
}

// Each of these gives the fault, or null.

const char* FaultOf(const Memory& memory, const Variant& variant) {
  const int64_t batch = memory.is_shared() ? 1 : std::max(variant.max_batch, 1);
  if (!IsAtMost(memory.kind, MemoryKind::kTexture)) return "is of an unknown kind";
  if (memory.bytes < 0 || memory.bytes > kMaxBytes / batch || memory.height < 0 ||
      memory.height > kMaxTextureSize / batch) {
    return "has an impossible size";
  }
  if (memory.kind == MemoryKind::kTexture) {
    if (!IsTexel(memory.texel)) return "has unknown texels";
    if (memory.width < 1 || memory.width > kMaxTextureSize || memory.height < 1) {
      return "has an impossible size";
    }
    if (memory.is_shared() && memory.pieces[0].data.size() != memory.size()) {
      return "is a texture that its data does not fill";
    }
  }
  for (const Piece& piece : memory.pieces) {
    if (!IsInside(piece.offset, static_cast<int64_t>(piece.data.size()), memory.size())) {
      return "has data outside it";
    }
  }
  return nullptr;
}

const char* FaultOf(const Binding& binding, const Variant& variant) {
  if (!IsAtMost(binding.kind, BindingKind::kSampledTexture)) return "has an unknown binding";
  if (!IsIndex(binding.memory, variant.memories)) return "binds a memory that does not exist";
  const Memory& memory = variant.memories[binding.memory];
  const bool wants_buffer = IsAtMost(binding.kind, BindingKind::kConstantBuffer);
  if (wants_buffer != (memory.kind == MemoryKind::kBuffer)) return "binds the wrong kind of memory";
  if (!IsInside(binding.offset, binding.bytes, memory.size())) return "binds outside a memory";
  if (binding.kind == BindingKind::kWriteImage && memory.is_shared()) return "writes to weights";
  const bool is_aligned = binding.kind == BindingKind::kBuffer
                              ? binding.offset % variant.needed_limits.buffer_alignment == 0
                              : binding.offset == 0;
  return is_aligned ? nullptr : "has a misaligned binding";
}

const char* FaultOf(const Dispatch& dispatch, const Variant& variant) {
  if (!IsIndex(dispatch.program, variant.programs)) return "names a program that does not exist";
  if (std::min({dispatch.groups[0], dispatch.groups[1], dispatch.group_size}) < 1) {
    return "has an empty grid";
  }
  for (const Binding& binding : dispatch.bindings) {
    if (const char* fault = FaultOf(binding, variant)) return fault;
  }
  return nullptr;
}

const char* FaultOf(const Port& port, const Variant& variant) {
  if (!IsAtMost(port.type.scalar, ScalarType::kBool)) return "has an unknown type";
  int64_t bound = sizeof(float);
  for (const int64_t size : port.type.shape) {
    if (size < 0 || size > kMaxBytes / bound) return "has an impossible shape";
    bound *= std::max<int64_t>(size, 1);
  }
  if (!IsIndex(port.memory, variant.memories)) return "names a memory that does not exist";
  const Memory& memory = variant.memories[port.memory];
  const bool fits = memory.kind == MemoryKind::kBuffer
                        ? port.type.bytes() <= memory.bytes
                        : port.type.bytes() == memory.size() && port.type.scalar == memory.texel;
  if (!fits) return "does not fit its memory";
  if (port.gap != 0 && (port.gap < 0 || memory.kind != MemoryKind::kBuffer ||
                        port.type.rank() == 0 || port.gap >= port.type.shape.back())) {
    return "has an impossible gap";
  }
  if (variant.max_batch > 0 && (memory.is_shared() || port.type.rank() == 0)) {
    return "cannot grow with the batch";
  }
  return nullptr;
}

template <typename Item>
absl::Status CheckAll(const char* name, const std::vector<Item>& items, const Variant& variant) {
  for (size_t index = 0; index < items.size(); ++index) {
    if (const char* fault = FaultOf(items[index], variant)) {
      return absl::InvalidArgumentError(absl::StrCat(name, " ", index, " ", fault));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Validate(const Variant& variant) {
  if (NameOf(variant.api) == nullptr || variant.max_batch < 0 ||
      variant.needed_limits.buffer_alignment < 1 || variant.memories.size() > kMaxMemories) {
    return absl::InvalidArgumentError("a variant has an impossible API, batch, alignment or size");
  }
  RETURN_IF_ERROR(CheckAll("memory", variant.memories, variant));
  RETURN_IF_ERROR(CheckAll("dispatch", variant.dispatches, variant));
  RETURN_IF_ERROR(CheckAll("input", variant.inputs, variant));
  for (const Port& input : variant.inputs) {
    if (variant.memories[input.memory].is_shared()) {
      return absl::InvalidArgumentError("an input lies in the weights");
    }
  }
  return CheckAll("output", variant.outputs, variant);
}

}  // namespace ingot::plan
