#include "gpu/api/verify/batch.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "gpu/api/compiler.h"
#include "gpu/api/internal/access.h"
#include "gpu/api/runtime.h"
#include "gpu/api/tensor.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/symbols.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/value_type.h"
#include "serialization/plan.h"
#include "serialization/run_sizes.h"

namespace ingot {
namespace {

using Buffers = std::vector<std::vector<uint8_t>>;

Tensor OfRows(TensorType row_type, int rows, std::vector<uint8_t> bytes) {
  if (rows > 1 && row_type.shape.empty()) row_type.shape = {1};
  if (rows > 1) row_type.shape[0] *= rows;
  return {std::move(row_type), SharedBytes::Own(std::move(bytes))};
}

std::vector<Tensor> RandomTensors(absl::Span<const TensorInfo> inputs,
                                  const CompileOptions& options) {
  std::minstd_rand random;
  std::vector<Tensor> tensors;
  for (const TensorInfo& input : inputs) {
    TensorType type = input.type;
    const auto& shapes = options.input_shapes;
    if (const auto given = shapes.find(input.name); given != shapes.end())
      type.shape = given->second;
    std::vector<double> values(ElementCount(type.shape));
    for (double& value : values) {
      const double fraction = static_cast<double>(random()) / (std::minstd_rand::max() + 1.0);
      const bool is_byte = type.scalar == ScalarType::kInt8 || type.scalar == ScalarType::kUint8;
      value = IsFloat(type.scalar) ? fraction : static_cast<int>(fraction * (is_byte ? 256 : 2));
      if (type.scalar == ScalarType::kInt8) value -= 128;
    }
    tensors.push_back(Tensor::OfDoubles(type, values));
  }
  return tensors;
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> RunSession(const Model& model, Session& session,
                                               absl::Span<const Tensor> inputs) {
  std::vector<Shape> shapes;
  std::vector<InputView> input_views;
  for (const Tensor& input : inputs) {
    shapes.push_back(input.shape());
    input_views.emplace_back(input.bytes().data(), input.bytes().size());
  }
  if (!ApiAccess::VariantOf(model).symbols.empty()) RETURN_IF_ERROR(session.SetInputShapes(shapes));
  RETURN_IF_ERROR(session.Upload(input_views));
  RETURN_IF_ERROR(session.Execute());

  Buffers buffers;
  std::vector<TensorType> types;
  std::vector<OutputView> output_views;
  for (const TensorInfo& output : model.outputs()) {
    types.push_back(output.type);
    if (!output.axes.empty()) types.back().shape = session.output_shapes()[buffers.size()];
    std::vector<uint8_t>& buffer = buffers.emplace_back(types.back().bytes() * session.batch());
    output_views.emplace_back(buffer.data(), buffer.size());
  }
  RETURN_IF_ERROR(session.Download(output_views));

  std::vector<Tensor> outputs;
  for (int index = 0; index < buffers.size(); ++index) {
    outputs.push_back(OfRows(types[index], session.batch(), std::move(buffers[index])));
  }
  return outputs;
}

absl::StatusOr<std::vector<Tensor>> InterpretBatch(const Graph& graph, int max_batch,
                                                   absl::Span<const Tensor> inputs) {
  ASSIGN_OR_RETURN(const int rows, CountRows(graph, max_batch, inputs));
  Buffers buffers(OutputsOf(graph).size());
  std::vector<TensorType> types(buffers.size());
  for (int row = 0; row < rows; ++row) {
    ASSIGN_OR_RETURN(const std::vector<Tensor> results,
                     Interpret(graph, WithStartOfState(graph, RowOf(inputs, row, rows))));
    for (int index = 0; index < buffers.size(); ++index) {
      types[index] = results[index].type();
      const absl::Span<const uint8_t> bytes = results[index].bytes().span();
      buffers[index].insert(buffers[index].end(), bytes.begin(), bytes.end());
    }
  }
  std::vector<Tensor> outputs;
  for (int index = 0; index < buffers.size(); ++index) {
    outputs.push_back(OfRows(types[index], rows, std::move(buffers[index])));
  }
  return outputs;
}

absl::Span<const Port> InputsOf(const Graph& graph) {
  return {graph.inputs.data(), graph.inputs.size() - graph.states.size()};
}

absl::Span<const Port> OutputsOf(const Graph& graph) {
  return {graph.outputs.data(), graph.outputs.size() - graph.states.size()};
}

std::vector<Tensor> WithStartOfState(const Graph& graph, absl::Span<const Tensor> inputs) {
  SymbolValues sizes;
  for (const Symbol& symbol : graph.symbols) sizes.push_back(symbol.min);
  for (size_t index = 0; index < std::min(inputs.size(), graph.inputs.size()); ++index) {
    const Sizes& shape = graph[graph.inputs[index].value].type.shape;
    for (size_t axis = 0; axis < std::min(shape.size(), inputs[index].shape().size()); ++axis) {
      if (const Symbol* symbol = shape[axis].AsSymbol()) {
        sizes[symbol->id] = std::clamp(inputs[index].shape()[axis], symbol->min, symbol->max);
      }
    }
  }
  std::vector<Tensor> all(inputs.begin(), inputs.end());
  for (size_t index = InputsOf(graph).size(); const StatePair& state : graph.states) {
    const TensorType type = graph[graph.inputs[index++].value].type.At(sizes);
    all.push_back(state.start ? *state.start
                              : Tensor(type, SharedBytes::Own(std::vector<uint8_t>(type.bytes()))));
  }
  return all;
}

absl::StatusOr<int> CountRows(const Graph& graph, int max_batch, absl::Span<const Tensor> inputs) {
  int64_t rows = 0;
  for (int index = 0; max_batch > 0 && index < inputs.size(); ++index) {
    const Port& port = graph.inputs[index];
    const int64_t row_size = ElementCount(graph[port.value].type.shape).max();
    if (row_size == 0) continue;
    if (rows == 0) rows = inputs[index].size() / row_size;
    if (rows < 1 || rows > max_batch || inputs[index].size() != rows * row_size) {
      return absl::InvalidArgumentError(absl::StrCat(
          "input \"", port.name, "\" is ", ShapeText(inputs[index].shape()),
          ", but all inputs must have one batch, from 1 to ", max_batch, " (--dynamic-batch)"));
    }
  }
  return rows == 0 ? 1 : static_cast<int>(rows);
}

std::vector<Tensor> RowOf(absl::Span<const Tensor> tensors, int row, int rows) {
  std::vector<Tensor> parts;
  for (const Tensor& tensor : tensors) {
    TensorType type = tensor.type();
    if (type.shape.empty()) {
      parts.push_back(tensor);
      continue;
    }
    type.shape[0] /= rows;
    parts.emplace_back(type, tensor.bytes().Part(row * type.bytes(), type.bytes()));
  }
  return parts;
}

absl::StatusOr<std::vector<Tensor>> RandomInputs(const Model& model,
                                                 const CompileOptions& options) {
  const plan::Variant& variant = ApiAccess::VariantOf(model);
  if (variant.symbols.empty()) return RandomTensors(model.inputs(), options);
  plan::RunSizes sizes(variant);
  RETURN_IF_ERROR(sizes.BindFirstRun());
  std::vector<int64_t> symbols(sizes.symbols().begin(), sizes.symbols().end());
  for (const plan::Port& input : variant.inputs) {
    const auto given = options.input_shapes.find(input.name);
    if (given == options.input_shapes.end()) continue;
    for (size_t axis = 0; axis < std::min(input.sizes.size(), given->second.size()); ++axis) {
      if (input.sizes[axis] == plan::kFixed) continue;
      const plan::Expression& size = variant.expressions[input.sizes[axis]];
      if (size.kind == plan::Expression::Kind::kSymbol) symbols[size.a] = given->second[axis];
    }
  }
  RETURN_IF_ERROR(sizes.BindSymbols(symbols));
  std::vector<TensorInfo> inputs(model.inputs().begin(), model.inputs().end());
  for (size_t index = 0; index < inputs.size(); ++index) {
    inputs[index].type.shape = sizes.input_shapes()[index];
  }
  return RandomTensors(inputs, options);
}

absl::StatusOr<std::vector<Tensor>> RandomInputs(const Graph& graph,
                                                 const CompileOptions& options) {
  // The interpreter is slow, and the least sizes would leave most of a kernel untried.
  SymbolValues middle;
  for (const Symbol& symbol : graph.symbols) {
    const int64_t mean = std::llround(std::sqrt(std::max<double>(symbol.min, 1) * symbol.max));
    middle.push_back(std::clamp(mean, symbol.min, symbol.max));
  }
  // State starts at its least size, but in the axes that it shares with an input.
  SymbolValues wanted = middle;
  for (size_t index = graph.inputs.size(); index-- > 0;) {
    for (const Size& size : graph[graph.inputs[index].value].type.shape) {
      const Symbol* symbol = size.AsSymbol();
      if (symbol == nullptr) continue;
      wanted[symbol->id] = index < InputsOf(graph).size() ? middle[symbol->id] : symbol->min;
    }
  }
  ASSIGN_OR_RETURN(const SymbolValues sizes, FindValidSizes(graph, wanted));
  std::vector<TensorInfo> inputs;
  for (const Port& port : InputsOf(graph)) {
    inputs.push_back({.name = port.name, .type = graph[port.value].type.At(sizes)});
  }
  return RandomTensors(inputs, options);
}

std::vector<TensorInfo> InfoOf(const Graph& graph, absl::Span<const Port> ports) {
  std::vector<TensorInfo> infos;
  for (const Port& port : ports) {
    const ValueType& type = graph[port.value].type;
    infos.push_back({.name = port.name,
                     .type = type.max(),
                     .quantization = port.quantization,
                     .alias = port.alias,
                     .is_float64 = port.is_float64});
    if (type.shape.is_fixed()) continue;
    for (const Size& size : type.shape) {
      infos.back().axes.push_back(
          {.range = {.min = std::max<int64_t>(size.min(), 0), .max = size.max()},
           .name = size.is_fixed() ? "" : size.Text()});
    }
  }
  return infos;
}

}  // namespace ingot
