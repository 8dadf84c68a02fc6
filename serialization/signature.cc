#include "serialization/signature.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "serialization/expressions.h"
#include "serialization/run_sizes.h"

namespace ingot::plan {
namespace {

// Makes room in `info` for what the port may hold.
void Widen(const Variant& variant, const Port& port, TensorInfo& info) {
  const std::vector<SizeRange> ranges = RangesOf(variant, port);
  for (size_t axis = 0; axis < ranges.size(); ++axis) {
    SizeRange& range = info.axes[axis].range;
    range = {.min = std::min(range.min, ranges[axis].min),
             .max = std::max(range.max, ranges[axis].max)};
    info.type.shape[axis] = range.max;
  }
}

}  // namespace

std::vector<const Variant*> FunctionsOf(const Variant& variant) {
  std::vector<const Variant*> all = {&variant};
  for (const Variant& function : variant.functions) all.push_back(&function);
  return all;
}

std::vector<std::string> FunctionNames(const Variant& variant) {
  std::vector<std::string> names;
  if (variant.function.empty() && variant.functions.empty()) return names;
  for (const Variant* function : FunctionsOf(variant)) names.push_back(function->function);
  return names;
}

absl::StatusOr<int> FindFunction(absl::Span<const std::string> names, absl::string_view name) {
  const auto* const found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<int>(found - names.begin());
  if (name.empty()) return 0;
  return absl::InvalidArgumentError(absl::StrCat(
      "the model has no function \"", name, "\"; it has ",
      names.empty() ? "none" : absl::StrCat("\"", absl::StrJoin(names, "\", \""), "\"")));
}

const Port* FindPort(absl::Span<const Port> ports, absl::string_view name) {
  const auto* port = std::ranges::find(ports, name, &Port::name);
  if (port == ports.end() && !name.empty()) port = std::ranges::find(ports, name, &Port::alias);
  return port == ports.end() ? nullptr : port;
}

std::vector<TensorInfo> InfoOf(const Variant& variant, absl::Span<const Port> ports) {
  const std::vector<bool> computed = FindComputed(variant.expressions, variant.symbols);
  const auto is_computed = [&](int32_t entry) { return entry != kFixed && computed[entry]; };
  std::vector<TensorInfo> infos;
  infos.reserve(ports.size());
  for (const Port& port : ports) {
    const Memory& memory = variant.memories[port.memory];
    infos.push_back({.name = port.name,
                     .type = port.type,
                     .quantization = port.quantization,
                     .texture_width = memory.width,
                     .texture_height = memory.height,
                     .axes = AxesOf(variant, port),
                     .alias = port.alias,
                     .has_computed_shape = std::ranges::any_of(port.sizes, is_computed),
                     .is_float64 = port.is_float64});
  }
  return infos;
}

std::vector<TensorInfo> StateOf(const Variant& variant) {
  std::vector<TensorInfo> infos;
  std::map<absl::string_view, int> numbers;
  for (const Variant* function : FunctionsOf(variant)) {
    for (const State& state : function->states) {
      const auto [number, is_new] = numbers.emplace(state.name, infos.size());
      auto info = infos.begin() + number->second;
      if (is_new) {
        info = infos.insert(info, {.name = state.name,
                                   .type = state.input.type,
                                   .quantization = state.input.quantization,
                                   .axes = AxesOf(*function, state.input)});
        if (state.is_float32) info->type.scalar = ScalarType::kFloat32;
        for (size_t axis = info->axes.size(); axis < info->type.shape.size(); ++axis) {
          const int64_t size = info->type.shape[axis];
          info->axes.push_back({.range = {.min = size, .max = size}});
        }
      }
      Widen(*function, state.input, *info);
      Widen(*function, state.output, *info);
    }
  }
  const auto is_fixed = [](const AxisInfo& axis) { return axis.range.min == axis.range.max; };
  for (TensorInfo& info : infos) {
    if (std::ranges::all_of(info.axes, is_fixed)) info.axes.clear();
  }
  return infos;
}

std::optional<int> GrowingAxis(const State& state) {
  std::optional<int> growing;
  const std::vector<int32_t>& before = state.input.sizes;
  const std::vector<int32_t>& after = state.output.sizes;
  for (int axis = 0; axis < std::min(before.size(), after.size()); ++axis) {
    if (before[axis] == after[axis]) continue;
    if (growing) return std::nullopt;
    growing = axis;
  }
  return growing;
}

Contents ContentsOf(const Memory& memory) {
  Contents contents = {static_cast<int>(memory.kind), memory.bytes, memory.width, memory.height,
                       static_cast<int>(memory.texel)};
  for (const auto& [offset, data] : memory.pieces) {
    contents.insert(contents.end(), {offset, reinterpret_cast<intptr_t>(data.data()),
                                     static_cast<int64_t>(data.size())});
  }
  return contents;
}

int64_t WeightBytes(const Variant& variant) {
  int64_t bytes = 0;
  std::set<Contents> earlier;
  for (const Variant* function : FunctionsOf(variant)) {
    for (const Memory& memory : function->memories) {
      if (memory.is_shared() && !earlier.contains(ContentsOf(memory))) bytes += memory.size();
    }
    for (const Memory& memory : function->memories) earlier.insert(ContentsOf(memory));
  }
  return bytes;
}

}  // namespace ingot::plan
