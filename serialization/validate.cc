#include "serialization/validate.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/target/gpu_info.h"
#include "serialization/run_sizes.h"
#include "serialization/signature.h"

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

bool IsPossible(const Shape& shape) {
  int64_t bound = sizeof(float);
  for (const int64_t size : shape) {
    if (size < 0 || size > kMaxBytes / bound) return false;
    bound *= std::max<int64_t>(size, 1);
  }
  return true;
}

// Each of these gives the fault, or null.

constexpr char kUnknownEntry[] = "names an expression that does not exist";

const char* FaultOf(const Symbol& symbol, const Variant& /*variant*/) {
  const int64_t least = symbol.is_computed() ? std::numeric_limits<int32_t>::min() : 0;
  const bool is_range = symbol.min >= least && symbol.min <= symbol.max &&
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
  if (!IsPossible(port.type.shape)) return "has an impossible shape";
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

const char* FaultOf(const State& state, const Variant& variant) {
  for (const Port* port : {&state.input, &state.output}) {
    if (const char* fault = FaultOf(*port, variant)) return fault;
    const Memory& memory = variant.memories[port->memory];
    if (memory.is_shared() || memory.kind != MemoryKind::kBuffer || port->gap != 0) {
      return "lies in no plain buffer";
    }
  }
  if (IsInPlace(state) && !(GrowingAxis(state) && state.start.empty()))
    return "is read and written in one memory, but does not grow from zeros";
  if (state.is_float32 && !(IsInPlace(state) && state.input.type.scalar == ScalarType::kFloat16))
    return "stands for float32, but is not float16 in one memory";
  if (!state.start.empty() && state.start.size() != state.input.type.bytes()) {
    return "has a start of another size";
  }
  const TensorType& read = state.input.type;
  const TensorType& written = state.output.type;
  return read.scalar == written.scalar && read.rank() == written.rank() ? nullptr : "has two types";
}

const char* FaultOf(const Step& step, const Variant& variant) {
  for (const int32_t symbol : step.symbols) {
    if (!IsIndex(symbol, variant.symbols) || !variant.symbols[symbol].is_computed()) {
      return "sets a symbol that is not computed";
    }
  }
  switch (step.kind) {
    case Step::Kind::kLaunch:
      return step.first >= 0 && step.first <= step.end && step.end <= variant.dispatches.size()
                 ? nullptr
                 : "launches dispatches that do not exist";
    case Step::Kind::kRead:
      return IsIndex(step.memory, variant.memories) &&
                     variant.memories[step.memory].kind == MemoryKind::kBuffer &&
                     step.symbols.size() * sizeof(int32_t) <= variant.memories[step.memory].bytes
                 ? nullptr
                 : "reads outside a buffer";
    case Step::Kind::kAssign:
      for (const int32_t entry : step.entries) {
        if (!IsIndex(entry, variant.expressions)) return kUnknownEntry;
      }
      return step.entries.size() == step.symbols.size() ? nullptr : "lacks a value for a symbol";
    case Step::Kind::kCheck:
      for (const Condition& condition : step.conditions) {
        if (const char* fault = FaultOf(condition, variant)) return fault;
      }
      return nullptr;
    case Step::Kind::kJump:
      if (!AreEntries({step.unless}, variant)) return kUnknownEntry;
      return step.first >= 0 && step.first <= variant.steps.size()
                 ? nullptr
                 : "jumps to a step that does not exist";
  }
  return "is of an unknown kind";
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
  const auto note_axes = [&](const Port& input) {
    for (const int32_t entry : input.sizes) {
      if (entry != kFixed && variant.expressions[entry].kind == Expression::Kind::kSymbol) {
        has_axis[variant.expressions[entry].a] = true;
      }
    }
  };
  for (const Port& input : variant.inputs) note_axes(input);
  for (const State& state : variant.states) note_axes(state.input);
  for (size_t symbol = 0; symbol < has_axis.size(); ++symbol) {
    const Symbol& its = variant.symbols[symbol];
    if (has_axis[symbol] || its.is_computed() || its.min == its.max) continue;
    return absl::InvalidArgumentError("a symbol is the size of no input's axis");
  }
  if (variant.max_batch > 0 && !(variant.steps.empty() && variant.states.empty())) {
    return absl::InvalidArgumentError("a variant with steps or state has a dynamic batch");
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

absl::Status CheckFunctions(const Variant& variant) {
  std::set<std::string> names = {variant.function};
  for (const Variant& function : variant.functions) {
    if (function.api != variant.api || !function.functions.empty() ||
        !names.insert(function.function).second) {
      return absl::InvalidArgumentError(
          "a function has another API, functions of its own, or the name of another");
    }
    RETURN_IF_ERROR(Validate(function));
  }
  std::map<std::string, TensorType> types;
  std::map<std::string, std::optional<int>> outer_axes;
  std::map<std::string, bool> widened;
  for (const Variant* function : FunctionsOf(variant)) {
    names.clear();
    for (const State& state : function->states) {
      TensorType& type = types.emplace(state.name, state.input.type).first->second;
      const std::optional<int> outer = IsInPlace(state) ? GrowingAxis(state) : std::nullopt;
      if (!names.insert(state.name).second ||
          widened.emplace(state.name, state.is_float32).first->second != state.is_float32 ||
          outer_axes.emplace(state.name, outer).first->second != outer ||
          type.scalar != state.input.type.scalar || type.rank() != state.input.type.rank()) {
        return absl::InvalidArgumentError("two states that differ have one name");
      }
      // One memory has room for the largest size of each axis.
      for (int axis = 0; axis < type.rank(); ++axis) {
        type.shape[axis] = std::max(
            {type.shape[axis], state.input.type.shape[axis], state.output.type.shape[axis]});
      }
      if (!IsPossible(type.shape))
        return absl::InvalidArgumentError("a state has an impossible shape");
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
  RETURN_IF_ERROR(CheckAll("state", variant.states, variant));
  RETURN_IF_ERROR(CheckAll("step", variant.steps, variant));
  RETURN_IF_ERROR(CheckSymbolsAndSamples(variant));
  return CheckFunctions(variant);
}

}  // namespace ingot::plan
