#include "gpu/common/import/import.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/lookalike.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/import/batch.h"
#include "gpu/common/import/equal_sizes.h"
#include "gpu/common/import/feeds.h"
#include "gpu/common/import/onnx/importer.h"
#include "gpu/common/import/refusal.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/import/tflite/importer.h"
#include "gpu/common/ir/graph.h"

namespace ingot {
namespace {

absl::StatusOr<std::unique_ptr<SourceModel>> Open(const ModelFile& file) {
  if (tflite::Recognizes(file.bytes)) return tflite::Open(file.bytes);
  // ONNX has no signature, so other kinds of file can start as it does.
  if (onnx::Recognizes(file.bytes) && NameLookalike(file.bytes.span()).empty()) {
    return onnx::Open(file);
  }
  return absl::InvalidArgumentError(ExplainWrongFile(file.bytes.span(), "a TFLite or ONNX model",
                                                     "Convert the model to one of those"));
}

absl::Status CheckName(const std::string& name, const std::vector<DeclaredPort>& ports,
                       absl::string_view role) {
  std::vector<std::string> names;
  for (const DeclaredPort& port : ports) {
    if (port.name == name) return absl::OkStatus();
    names.push_back(absl::StrCat("\"", port.name, "\""));
  }
  return absl::InvalidArgumentError(
      absl::StrCat("the model has no ", role, " \"", name, "\"; it has ",
                   names.empty() ? "none" : absl::StrJoin(names, ", ")));
}

absl::Status CheckNames(const DeclaredPorts& ports, const ImportOptions& options) {
  for (const auto& [name, shape] : options.input_shapes) {
    RETURN_IF_ERROR(CheckName(name, ports.inputs, "input"));
  }
  for (const auto& [name, ranges] : options.input_ranges) {
    RETURN_IF_ERROR(CheckName(name, ports.inputs, "input"));
  }
  for (const auto& [name, value] : options.constants) {
    RETURN_IF_ERROR(CheckName(name, ports.inputs, "input"));
  }
  for (const std::string& name : options.outputs) {
    RETURN_IF_ERROR(CheckName(name, ports.outputs, "output"));
  }
  return absl::OkStatus();
}

bool Keeps(const ImportOptions& options, const DeclaredPort& output) {
  const std::vector<std::string>& kept = options.outputs;
  return kept.empty() || std::find(kept.begin(), kept.end(), output.name) != kept.end();
}

}  // namespace

absl::StatusOr<DeclaredPorts> ReadPorts(const ModelFile& model, const ImportOptions& options) {
  ASSIGN_OR_RETURN(const std::unique_ptr<SourceModel> source, Open(model));
  DeclaredPorts ports = source->Ports();
  RETURN_IF_ERROR(CheckNames(ports, options));
  std::erase_if(ports.inputs,
                [&](const DeclaredPort& input) { return options.constants.contains(input.name); });
  std::erase_if(ports.outputs, [&](const DeclaredPort& output) { return !Keeps(options, output); });
  return ports;
}

absl::StatusOr<Graph> Import(const ModelFile& model, const ImportOptions& options) {
  ASSIGN_OR_RETURN(const std::unique_ptr<SourceModel> source, Open(model));
  const DeclaredPorts ports = source->Ports();
  RETURN_IF_ERROR(CheckNames(ports, options));
  if (!options.outputs.empty()) {
    std::vector<bool> kept;
    for (const DeclaredPort& output : ports.outputs) kept.push_back(Keeps(options, output));
    source->KeepOutputs(kept);
  }
  Refusal refusal;
  source->FindUnsupported(refusal);
  const std::optional<std::vector<Feed>> feeds = ChooseFeeds(ports.inputs, options, refusal);
  if (!feeds) return refusal.status();
  ASSIGN_OR_RETURN(Graph graph, LowerWithFewestSymbols(*source, *feeds, std::move(refusal)));
  if (graph.outputs.empty()) return absl::InvalidArgumentError("the model has no outputs");
  if (options.max_batch > 0) {
    RETURN_IF_ERROR(CheckDynamicBatch(*source, ports.inputs, *feeds, graph, options.max_batch));
  }
  return graph;
}

absl::StatusOr<std::vector<std::string>> ExternalFiles(const ModelFile& model) {
  ASSIGN_OR_RETURN(const std::unique_ptr<SourceModel> source, Open(model));
  return source->ExternalFiles();
}

}  // namespace ingot
