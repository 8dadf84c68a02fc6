#include "serialization/validate.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/target/gpu_info.h"
#include "serialization/run_sizes.h"

namespace ingot::plan {
namespace {

// Far above any device, and low enough that no sum or product of sizes overflows.
constexpr int64_t kMaxBytes = int64_t{1} << 42;
constexpr int64_t kMaxMemories = int64_t{1} << 20;
constexpr int64_t kMaxTextureSize = int64_t{1} << 18;
constexpr int64_t kMaxSamples = 256;  // Checking one takes as long as reading the variant.

template <typename Enum>
bool IsAtMost(Enum value, Enum last) {
  return static_cast<unsigned>(value) <= static_cast<unsigned>(last);
}

template <typename Item>
bool IsIndex(int64_t index, const std::vector<Item>& items) {
  return index >= 0 && index < items.size();
}

bool IsInside(int64_t offset, int64_t bytes, int64_t whole) {
  return offset >= 0 && bytes >= 0 && offset <= whole && bytes <= whole - offset;
}

bool AreEntries(absl::Span<const int32_t> entries, const Variant& variant) {
  return std::all_of(entries.begin(), entries.end(), [&](int32_t entry) {
    return entry == kFixed || IsIndex(entry, variant.expressions);
  });
}

// Each of these gives the fault, or null.

constexpr char kUnknownEntry[] = "names an expression that does not exist";

const char* FaultOf(const Symbol& symbol, const Variant& /*variant*/) {
  const bool is_range = symbol.min >= 0 && symbol.min <= symbol.max &&
                        symbol.max <= std::numeric_limits<int32_t>::max();
  return is_range ? nullptr : "has an impossible range";
}

const char* FaultOf(const Expression& expression, const Variant& variant) {
  using Kind = Expression::Kind;
  const auto [kind, a, b] = expression;
  if (!IsAtMost(kind, Kind::kReciprocal)) return "is of an unknown kind";
  if (kind == Kind::kConstant) return nullptr;
  if (kind == Kind::kSymbol) {
    return IsIndex(a, variant.symbols) ? nullptr : "names a symbol that does not exist";
  }
  const auto is_earlier = [&](int64_t entry) {
    return entry >= 0 && entry < &expression - variant.expressions.data();
  };
  return is_earlier(a) && (kind >= Kind::kShift || is_earlier(b)) ? nullptr
                                                                  : "names no earlier expression";
}

const char* FaultOf(const Condition& condition, const Variant& variant) {
  if (!IsIndex(condition.left, variant.expressions) ||
      !IsIndex(condition.right, variant.expressions)) {
    return kUnknownEntry;
  }
  for (const int32_t symbol : condition.symbols) {
    if (!IsIndex(symbol, variant.symbols)) return "names a symbol that does not exist";
  }
  return nullptr;
}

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
  const DispatchSizes& sizes = dispatch.sizes;
  if (dispatch.group_size < 1 || dispatch.groups[0] < (sizes.groups[0] == kFixed ? 1 : 0) ||
      dispatch.groups[1] < (sizes.groups[1] == kFixed ? 1 : 0)) {
    return "has an empty grid";
  }
  if (!AreEntries({sizes.when, sizes.groups[0], sizes.groups[1], sizes.flops, sizes.bytes_moved},
                  variant) ||
      !AreEntries(sizes.parameters, variant)) {
    return kUnknownEntry;
  }
  if (!sizes.parameters.empty() && sizes.parameters.size() != dispatch.parameters.size()) {
    return "has sizes for other parameters than its own";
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
  if (variant.max_batch > 0 && (memory.is_shared() || port.type.rank() == 0 ||
                                port.type.shape[0] > kMaxBytes / variant.max_batch)) {
    return "cannot grow with the batch";
  }
  if (!AreEntries(port.sizes, variant)) return kUnknownEntry;
  if (!port.sizes.empty() && port.sizes.size() != port.type.shape.size()) {
    return "has sizes for other axes than its own";
  }
  const bool varies = std::any_of(port.sizes.begin(), port.sizes.end(),
                                  [](int32_t entry) { return entry != kFixed; });
  if (varies && (port.gap != 0 || memory.kind != MemoryKind::kBuffer)) return "cannot vary in size";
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

// What the sizes come to is checked in each run, by RunSizes.
absl::Status CheckSymbolsAndSamples(const Variant& variant) {
  std::vector<bool> has_axis(variant.symbols.size());
  for (const Port& input : variant.inputs) {
    for (const int32_t entry : input.sizes) {
      if (entry != kFixed && variant.expressions[entry].kind == Expression::Kind::kSymbol) {
        has_axis[variant.expressions[entry].a] = true;
      }
    }
  }
  if (std::find(has_axis.begin(), has_axis.end(), false) != has_axis.end()) {
    return absl::InvalidArgumentError("a symbol is the size of no input's axis");
  }
  if (variant.max_batch > 0 && !variant.expressions.empty()) {
    return absl::InvalidArgumentError("a variant has both symbols and a dynamic batch");
  }
  if (variant.samples.size() > kMaxSamples || variant.samples.empty() != variant.symbols.empty()) {
    return absl::InvalidArgumentError("a variant has an impossible number of samples");
  }
  RunSizes sizes(variant);
  absl::Status status = sizes.BindFirstSample();
  for (const std::vector<int64_t>& sample : variant.samples)
    status.Update(sizes.BindSymbols(sample));
  if (status.ok()) return status;
  return absl::InvalidArgumentError(absl::StrCat("in a sample, ", status.message()));
}

}  // namespace

absl::Status Validate(const Variant& variant) {
  if (NameOf(variant.api) == nullptr || variant.max_batch < 0 ||
      variant.needed_limits.buffer_alignment < 1 || variant.memories.size() > kMaxMemories) {
    return absl::InvalidArgumentError("a variant has an impossible API, batch, alignment or size");
  }
  RETURN_IF_ERROR(CheckAll("symbol", variant.symbols, variant));
  RETURN_IF_ERROR(CheckAll("expression", variant.expressions, variant));
  RETURN_IF_ERROR(CheckAll("condition", variant.conditions, variant));
  RETURN_IF_ERROR(CheckAll("memory", variant.memories, variant));
  RETURN_IF_ERROR(CheckAll("dispatch", variant.dispatches, variant));
  RETURN_IF_ERROR(CheckAll("input", variant.inputs, variant));
  for (const Port& input : variant.inputs) {
    if (variant.memories[input.memory].is_shared()) {
      return absl::InvalidArgumentError("an input lies in the weights");
    }
  }
  RETURN_IF_ERROR(CheckAll("output", variant.outputs, variant));
  return CheckSymbolsAndSamples(variant);
}

}  // namespace ingot::plan
