#include "gpu/common/passes/apply_formats.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gpu/api/tensor_format.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/kernels/port_layout.h"

namespace ingot {
namespace {

using Formats = std::map<std::string, TensorFormat>;

bool Rescales(const TensorFormat& format) {
  return !format.scale.empty() || !format.offset.empty();
}

absl::Status CheckNumbers(const TensorType& type, const TensorFormat& format) {
  for (const std::vector<float>* numbers : {&format.scale, &format.offset}) {
    if (!std::all_of(numbers->begin(), numbers->end(), [](float x) { return std::isfinite(x); })) {
      return absl::InvalidArgumentError("a scale or offset is not finite");
    }
    if (numbers->size() <= 1) continue;
    ASSIGN_OR_RETURN(const int channels, ChannelAxis(type, format));
    if (numbers->size() != type.shape[channels]) {
      return absl::InvalidArgumentError(absl::StrCat("there are ", numbers->size(),
                                                     " scales or offsets for ",
                                                     type.shape[channels], " channels"));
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

absl::Status CheckFormat(TensorType type, const TensorFormat& format, const GpuInfo& info,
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

absl::Status CheckFormats(const char* role, const Formats& formats, const std::vector<Port>& ports,
                          const Graph& graph, const GpuInfo& info, int max_batch) {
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

ValueId WithNumbers(Builder& builder, MapOp op, ValueId value, const std::vector<float>& numbers,
                    const TensorFormat& format) {
  if (numbers.empty()) return value;
  const TensorType type = builder.type(value);
  Shape shape(type.rank(), 1);
  if (numbers.size() > 1) shape[*ChannelAxis(type, format)] = std::ssize(numbers);
  const ValueId constant = builder.Constant(Tensor::OfFloats(shape, numbers));
  return builder.Map(op, {builder.Cast(value, ScalarType::kFloat32), constant});
}

// A cast from a float saturates, where one between integers would wrap around.
ValueId RoundedTo(Builder& builder, ValueId value, ScalarType scalar) {
  const ScalarType from = builder.type(value).scalar;
  if (from == scalar || IsFloat(scalar)) return builder.Cast(value, scalar);
  if (!IsFloat(from) && SizeOf(scalar) >= 4) return builder.Cast(value, scalar);
  const ValueId real = builder.Cast(value, ScalarType::kFloat32);
  return builder.Cast(IsFloat(from) ? builder.Map(MapOp::kRound, {real}) : real, scalar);
}

TensorFormat FormatOf(const Port& port, const Formats& formats) {
  return formats.contains(port.name) ? formats.at(port.name) : TensorFormat();
}

ValueId AddInput(Builder& builder, const Port& port, const TensorType& type,
                 const TensorFormat& format) {
  ValueId value = builder.Input(port.name, {format.scalar.value_or(type.scalar), type.shape},
                                Rescales(format) ? Quantization() : port.quantization);
  builder.BeginOrigin({"InputFormat", port.name});
  value = WithNumbers(builder, MapOp::kMultiply, value, format.scale, format);
  value = WithNumbers(builder, MapOp::kAdd, value, format.offset, format);
  return RoundedTo(builder, value, type.scalar);
}

void AddOutput(Builder& builder, const Port& port, ValueId value, const TensorFormat& format) {
  const ScalarType scalar = format.scalar.value_or(builder.type(value).scalar);
  builder.BeginOrigin({"OutputFormat", port.name});
  value = WithNumbers(builder, MapOp::kSubtract, value, format.offset, format);
  value = WithNumbers(builder, MapOp::kDivide, value, format.scale, format);
  builder.Output(port.name, RoundedTo(builder, value, scalar),
                 Rescales(format) ? Quantization() : port.quantization);
}

}  // namespace

absl::StatusOr<Graph> ApplyFormats(const Graph& graph, const GpuInfo& info,
                                   const compiler::Options& options) {
  if (options.input_formats.empty() && options.output_formats.empty()) return graph;
  RETURN_IF_ERROR(
      CheckFormats("input", options.input_formats, graph.inputs, graph, info, options.max_batch));
  RETURN_IF_ERROR(CheckFormats("output", options.output_formats, graph.outputs, graph, info,
                               options.max_batch));

  Builder builder(graph.origins);
  std::vector<ValueId> renamed(graph.size());
  for (const Port& port : graph.inputs) {
    renamed[port.value] =
        AddInput(builder, port, graph[port.value].type, FormatOf(port, options.input_formats));
  }
  for (ValueId value = 0; value < graph.size(); ++value) {
    if (graph[value].Is<op::Input>()) continue;
    std::vector<ValueId> inputs = graph[value].inputs;
    for (ValueId& input : inputs) input = renamed[input];
    builder.ResumeOrigin(graph[value].origin);
    renamed[value] = builder.Add(graph[value].op, std::move(inputs));
  }
  for (const Port& port : graph.outputs) {
    AddOutput(builder, port, renamed[port.value], FormatOf(port, options.output_formats));
  }
  return std::move(builder).Finish();
}

}  // namespace ingot
