#include "gpu/common/import/import.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "gpu/common/base/lookalike.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/batch.h"
#include "gpu/common/import/onnx/importer.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/import/tflite/importer.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/type_check.h"

namespace ingot {
namespace {

// The batch at which a model with an open batch is examined.
constexpr int64_t kProbeRows = 3;

absl::StatusOr<std::unique_ptr<SourceModel>> Open(const ModelFile& file) {
  if (tflite::Recognizes(file.bytes)) return tflite::Open(file.bytes);
  // ONNX has no signature, so other kinds of file can start as it does.
  if (onnx::Recognizes(file.bytes) && NameLookalike(file.bytes.span()).empty()) {
    return onnx::Open(file);
  }
  return absl::InvalidArgumentError(ExplainWrongFile(file.bytes.span(), "a TFLite or ONNX model",
                                                     "Convert the model to one of those"));
}

std::string DimensionsText(const DeclaredInput& input) {
  if (input.dimensions.empty()) return "scalar";
  return absl::StrJoin(input.dimensions, " x ", [](std::string* text, const Dimension& dimension) {
    absl::StrAppend(text, dimension.is_open() ? dimension.symbol : absl::StrCat(dimension.size));
  });
}

absl::Status CheckFits(const DeclaredInput& input, const Shape& shape) {
  const auto fits = [](const Dimension& dimension, int64_t size) {
    return dimension.is_open() ? size >= 0 : size == dimension.size;
  };
  if (std::equal(input.dimensions.begin(), input.dimensions.end(), shape.begin(), shape.end(),
                 fits)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat("input \"", input.name, "\" has the shape ",
                                                 DimensionsText(input), ", which ",
                                                 ShapeText(shape), " does not fit"));
}

// The shape that the options give an input. Sizes that are still open are -1.
absl::StatusOr<Shape> ChooseShape(const DeclaredInput& input, const ImportOptions& options) {
  const std::vector<Dimension>& dimensions = input.dimensions;
  if (dimensions.size() > kMaxModelRank) {
    return absl::UnimplementedError(absl::StrCat("input \"", input.name, "\" has rank ",
                                                 dimensions.size(), "; the limit is ",
                                                 kMaxModelRank));
  }
  Shape shape;
  for (const Dimension& dimension : dimensions) {
    shape.push_back(dimension.is_open() && dimension.size == 0 ? -1 : dimension.size);
  }
  const auto given = options.input_shapes.find(input.name);
  if (given != options.input_shapes.end()) shape = given->second;
  if (options.dynamic_batch) {
    if (dimensions.empty() || (!dimensions[0].is_open() && dimensions[0].size != 1)) {
      return absl::FailedPreconditionError(
          absl::StrCat("the batch cannot be dynamic: input \"", input.name, "\" has the shape ",
                       DimensionsText(input), ", whose first axis is neither open nor 1"));
    }
    if (!shape.empty()) shape[0] = 1;
  }
  if (given != options.input_shapes.end()) RETURN_IF_ERROR(CheckFits(input, shape));
  return shape;
}

absl::StatusOr<std::vector<Shape>> ChooseShapes(const std::vector<DeclaredInput>& inputs,
                                                const ImportOptions& options) {
  std::vector<std::string> names;
  for (const DeclaredInput& input : inputs) names.push_back(input.name);
  for (const auto& [name, shape] : options.input_shapes) {
    if (std::find(names.begin(), names.end(), name) != names.end()) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        "the model has no input \"", name, "\"; it has \"", absl::StrJoin(names, "\", \""), "\""));
  }
  std::vector<Shape> shapes;
  std::vector<std::string> open;
  for (const DeclaredInput& input : inputs) {
    ASSIGN_OR_RETURN(Shape shape, ChooseShape(input, options));
    if (std::find(shape.begin(), shape.end(), -1) != shape.end()) {
      open.push_back(absl::StrCat("input \"", input.name, "\" has open dimensions (",
                                  DimensionsText(input), "); give them with --shape ", input.name,
                                  "=", absl::StrReplaceAll(ShapeText(shape), {{"-1", "N"}})));
    }
    shapes.push_back(std::move(shape));
  }
  if (!open.empty()) return absl::InvalidArgumentError(absl::StrJoin(open, "\n"));
  return shapes;
}

absl::Status CheckDynamicBatch(const SourceModel& model, const std::vector<DeclaredInput>& inputs,
                               std::vector<Shape> shapes, const Graph& one_row) {
  const auto has_open_batch = [](const DeclaredInput& input) {
    return input.dimensions[0].is_open();
  };
  if (std::all_of(inputs.begin(), inputs.end(), has_open_batch)) {
    for (Shape& shape : shapes) shape[0] = kProbeRows;
    // Many models declare an open batch and then reshape to a fixed one.
    const absl::StatusOr<Graph> many_rows = model.Lower(shapes);
    if (many_rows.ok()) return CheckRowsAreApart(one_row, *many_rows, kProbeRows);
  }
  return CheckRowsAreApart(one_row);
}

}  // namespace

absl::StatusOr<std::vector<DeclaredInput>> ReadInputs(const ModelFile& model) {
  ASSIGN_OR_RETURN(const std::unique_ptr<SourceModel> source, Open(model));
  return source->Inputs();
}

absl::StatusOr<Graph> Import(const ModelFile& model, const ImportOptions& options) {
  ASSIGN_OR_RETURN(const std::unique_ptr<SourceModel> source, Open(model));
  ASSIGN_OR_RETURN(const std::vector<DeclaredInput> inputs, source->Inputs());
  ASSIGN_OR_RETURN(const std::vector<Shape> shapes, ChooseShapes(inputs, options));
  ASSIGN_OR_RETURN(Graph graph, source->Lower(shapes));
  if (graph.outputs.empty()) return absl::InvalidArgumentError("the model has no outputs");
  if (options.dynamic_batch) RETURN_IF_ERROR(CheckDynamicBatch(*source, inputs, shapes, graph));
  return graph;
}

absl::StatusOr<std::vector<std::string>> ExternalFiles(const ModelFile& model) {
  ASSIGN_OR_RETURN(const std::unique_ptr<SourceModel> source, Open(model));
  return source->ExternalFiles();
}

}  // namespace ingot
