#include "gpu/common/passes/apply_formats.h"

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "gpu/api/tensor_format.h"
#include "gpu/common/ir/builder.h"
#include "gpu/common/ir/ops.h"

namespace ingot {
namespace {

using Formats = std::map<std::string, TensorFormat>;

bool Rescales(const TensorFormat& format) {
  return !format.scale.empty() || !format.offset.empty();
}

ValueId WithNumbers(Builder& builder, MapOp op, ValueId value, const std::vector<float>& numbers,
                    const TensorFormat& format) {
  if (numbers.empty()) return value;
  const ValueType type = builder.type(value);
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

ValueId AddInput(Builder& builder, const Port& port, const ValueType& type,
                 const TensorFormat& format) {
  ValueId value = builder.Input(port.name, {format.scalar.value_or(type.scalar), type.shape},
                                Rescales(format) ? Quantization() : port.quantization);
  builder.BeginOrigin({.kind = "InputFormat", .name = port.name});
  value = WithNumbers(builder, MapOp::kMultiply, value, format.scale, format);
  value = WithNumbers(builder, MapOp::kAdd, value, format.offset, format);
  return RoundedTo(builder, value, type.scalar);
}

void AddOutput(Builder& builder, const Port& port, ValueId value, const TensorFormat& format) {
  const ScalarType scalar = format.scalar.value_or(builder.type(value).scalar);
  builder.BeginOrigin({.kind = "OutputFormat", .name = port.name});
  value = WithNumbers(builder, MapOp::kSubtract, value, format.offset, format);
  value = WithNumbers(builder, MapOp::kDivide, value, format.scale, format);
  builder.Output(port.name, RoundedTo(builder, value, scalar),
                 Rescales(format) ? Quantization() : port.quantization);
}

}  // namespace

absl::StatusOr<int> ChannelAxis(const ValueType& type, const TensorFormat& format) {
  if (!format.channel_axis) {
    return absl::InvalidArgumentError(absl::StrCat("set channel_axis, to 1 if the model's ",
                                                   ShapeText(type.shape),
                                                   " is NCHW or to -1 if it is NHWC"));
  }
  const int axis = *format.channel_axis + (*format.channel_axis < 0 ? type.rank() : 0);
  if (axis < 1 || axis >= type.rank()) {
    return absl::InvalidArgumentError(absl::StrCat("channel_axis is ", *format.channel_axis,
                                                   ", which is no axis of ", ShapeText(type.shape),
                                                   " after the first"));
  }
  return axis;
}

absl::StatusOr<Graph> ApplyFormats(const Graph& graph, const compiler::Options& options) {
  Builder builder = Builder::Like(graph);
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
