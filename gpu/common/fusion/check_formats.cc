#include "gpu/common/fusion/check_formats.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gpu/api/tensor_format.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/passes/apply_formats.h"
#include "gpu/common/task/port_layout.h"

namespace ingot {
namespace {

absl::Status CheckNumbers(const ValueType& type, const TensorFormat& format) {
  for (const std::vector<float>* numbers : {&format.scale, &format.offset}) {
    if (!std::all_of(numbers->begin(), numbers->end(), [](float x) { return std::isfinite(x); })) {
      return absl::InvalidArgumentError("a scale or offset is not finite");
    }
    if (numbers->size() <= 1) continue;
    ASSIGN_OR_RETURN(const int channels, ChannelAxis(type, format));
    if (std::ssize(*numbers) != type.shape[channels]) {
      return absl::InvalidArgumentError(absl::StrCat("there are ", numbers->size(),
                                                     " scales or offsets for ",
                                                     type.shape[channels].Text(), " channels"));
    }
  }
  if (std::count(format.scale.begin(), format.scale.end(), 0.0f) > 0) {
    return absl::InvalidArgumentError("a scale is zero");
  }
  const bool is_integer = !IsFloat(type.scalar);
  if (is_integer && !(format.padding >= op::IdentityOf(op::Combine::kMax, type.scalar) &&
                      format.padding <= op::IdentityOf(op::Combine::kMin, type.scalar))) {
    return absl::InvalidArgumentError(
        absl::StrCat("the padding does not fit ", NameOf(type.scalar)));
  }
  return absl::OkStatus();
}

absl::Status CheckFormat(ValueType type, const TensorFormat& format, const GpuInfo& info,
                         int max_batch) {
  if (ElementCount(type.shape) == 0) return absl::InvalidArgumentError("it has no elements");
  type.scalar = format.scalar.value_or(type.scalar);
  RETURN_IF_ERROR(CheckNumbers(type, format));
  ASSIGN_OR_RETURN(const TensorLayout layout, LayoutOf(type, format));
  if (!format.is_texture) return absl::OkStatus();
  const int64_t height = layout.texture_height() * std::max(max_batch, 1);
  if (std::max(layout.texture_width(), height) <= info.limits.texture_size) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("it needs a texture of ", layout.texture_width(), "x", height, " texels, but ",
                   info.name, " allows ", info.limits.texture_size, " a side"));
}

absl::Status CheckPorts(const char* role, const std::map<std::string, TensorFormat>& formats,
                        const std::vector<Port>& ports, const Graph& graph, const GpuInfo& info,
                        int max_batch) {
  std::vector<std::string> names;
  for (const Port& port : ports) {
    names.push_back(port.name);
    if (!formats.contains(port.name)) continue;
    const absl::Status status =
        CheckFormat(graph[port.value].type, formats.at(port.name), info, max_batch);
    if (status.ok()) continue;
    return {status.code(),
            absl::StrCat("the format of ", role, " \"", port.name, "\": ", status.message())};
  }
  for (const auto& [name, format] : formats) {
    if (std::count(names.begin(), names.end(), name) > 0) continue;
    return absl::InvalidArgumentError(absl::StrCat("a format is given for \"", name, "\", but the ",
                                                   role, "s are \"", absl::StrJoin(names, "\", \""),
                                                   "\""));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckFormats(const Graph& graph, const GpuInfo& info,
                          const compiler::Options& options) {
  RETURN_IF_ERROR(
      CheckPorts("input", options.input_formats, graph.inputs, graph, info, options.max_batch));
  return CheckPorts("output", options.output_formats, graph.outputs, graph, info,
                    options.max_batch);
}

}  // namespace ingot
