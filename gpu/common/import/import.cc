#include "gpu/common/import/import.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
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
#include "gpu/common/import/keep_last.h"
#include "gpu/common/import/onnx/importer.h"
#include "gpu/common/import/port_names.h"
#include "gpu/common/import/refusal.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/import/state_pairs.h"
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

absl::Status NoSuch(absl::string_view role, const std::string& name,
                    const std::vector<std::string>& names) {
  return absl::InvalidArgumentError(absl::StrCat(
      "the model has no ", role, " \"", name, "\"; it has ",
      names.empty() ? "none" : absl::StrCat("\"", absl::StrJoin(names, "\", \""), "\"")));
}

// The name of the port that answers to `given`. Names come before aliases.
absl::StatusOr<std::string> PortName(const std::string& given,
                                     const std::vector<DeclaredPort>& ports,
                                     absl::string_view role) {
  if (const DeclaredPort* port = FindPort(ports, given)) return port->name;
  std::vector<std::string> names;
  for (const DeclaredPort& port : ports) names.push_back(port.name);
  return NoSuch(role, given, names);
}

template <typename Setting>
absl::Status UseInputNames(const DeclaredPorts& ports, std::map<std::string, Setting>& settings) {
  for (auto& [given, setting] : std::exchange(settings, {})) {
    ASSIGN_OR_RETURN(const std::string name, PortName(given, ports.inputs, "input"));
    if (!settings.emplace(name, std::move(setting)).second) {
      return absl::InvalidArgumentError(
          absl::StrCat("input \"", name, "\" is given under both of its names"));
    }
  }
  return absl::OkStatus();
}

// Opens the function that the options name, and replaces the ports' aliases in them.
absl::StatusOr<std::unique_ptr<SourceModel>> OpenFunction(const ModelFile& file,
                                                          ImportOptions& options) {
  ASSIGN_OR_RETURN(std::unique_ptr<SourceModel> source, Open(file));
  if (!options.function.empty()) {
    const std::vector<std::string> keys = source->ListFunctions();
    const auto key = std::ranges::find(keys, options.function);
    if (key == keys.end()) return NoSuch("function", options.function, keys);
    source->ChooseFunction(static_cast<int>(key - keys.begin()));
  }
  if (options.keeps_variables) source->KeepVariables();
  const DeclaredPorts ports = source->Ports();
  RETURN_IF_ERROR(UseInputNames(ports, options.input_shapes));
  RETURN_IF_ERROR(UseInputNames(ports, options.input_ranges));
  RETURN_IF_ERROR(UseInputNames(ports, options.constants));
  for (std::vector<std::string>* names : {&options.outputs, &options.keep_last}) {
    for (std::string& name : *names) {
      ASSIGN_OR_RETURN(name, PortName(name, ports.outputs, "output"));
    }
  }
  return source;
}

void MarkFloat64(const std::vector<DeclaredPort>& declared, std::vector<Port>& ports) {
  std::set<std::string> names;
  for (const DeclaredPort& port : declared) {
    if (port.is_float64) names.insert(port.name);
  }
  for (Port& port : ports) port.is_float64 = names.contains(port.name);
}

bool Keeps(const ImportOptions& options, const DeclaredPort& output) {
  const std::vector<std::string>& kept = options.outputs;
  return kept.empty() || std::find(kept.begin(), kept.end(), output.name) != kept.end();
}

}  // namespace

absl::StatusOr<DeclaredPorts> ReadPorts(const ModelFile& model, ImportOptions options) {
  ASSIGN_OR_RETURN(const std::unique_ptr<SourceModel> source, OpenFunction(model, options));
  DeclaredPorts ports = source->Ports();
  ASSIGN_OR_RETURN(const std::vector<StatePair> pairs, FindStatePairs(ports, options));
  std::erase_if(ports.inputs, [&](const DeclaredPort& input) {
    return options.constants.contains(input.name) ||
           std::ranges::count(pairs, input.name, &StatePair::input) > 0;
  });
  std::erase_if(ports.outputs, [&](const DeclaredPort& output) {
    return !Keeps(options, output) ||
           std::ranges::count(pairs, output.name, &StatePair::output) > 0;
  });
  return ports;
}

absl::StatusOr<Graph> Import(const ModelFile& model, ImportOptions options) {
  ASSIGN_OR_RETURN(const std::unique_ptr<SourceModel> source, OpenFunction(model, options));
  const DeclaredPorts ports = source->Ports();
  ASSIGN_OR_RETURN(const std::vector<StatePair> pairs, FindStatePairs(ports, options));
  if (!options.outputs.empty()) {
    for (const StatePair& pair : pairs) options.outputs.push_back(pair.output);
    std::vector<bool> kept;
    for (const DeclaredPort& output : ports.outputs) kept.push_back(Keeps(options, output));
    source->KeepOutputs(kept);
  }
  source->flow = {
      .allows_statements = options.max_batch == 0,
      .max_computed_size = std::clamp<int64_t>(options.max_computed_size, 0, INT32_MAX / 2)};
  Refusal refusal;
  source->FindUnsupported(refusal);
  const std::optional<std::vector<Feed>> feeds = ChooseFeeds(ports.inputs, options, refusal);
  if (!feeds) return refusal.status();
  ASSIGN_OR_RETURN(Graph graph, LowerWithFewestSymbols(*source, *feeds, std::move(refusal)));
  if (graph.outputs.empty()) return absl::InvalidArgumentError("the model has no outputs");
  MarkFloat64(ports.inputs, graph.inputs);
  MarkFloat64(ports.outputs, graph.outputs);
  RETURN_IF_ERROR(AddStatePairs(pairs, graph));
  if (options.max_batch > 0) {
    if (!graph.states.empty()) {
      return absl::FailedPreconditionError(absl::StrCat(
          "the batch cannot be dynamic: its rows would share the state \"", graph.states[0].input,
          "\". Give the batch a range or a size instead, with --dim or --shape."));
    }
    RETURN_IF_ERROR(CheckDynamicBatch(*source, ports.inputs, *feeds, graph, options.max_batch));
  }
  for (const std::string& name : std::set(options.keep_last.begin(), options.keep_last.end())) {
    RETURN_IF_ERROR(KeepLast(name, ports, graph));
  }
  return graph;
}

absl::StatusOr<std::vector<std::string>> ListFunctions(const ModelFile& model) {
  ASSIGN_OR_RETURN(const std::unique_ptr<SourceModel> source, Open(model));
  return source->ListFunctions();
}

absl::StatusOr<std::vector<std::string>> ReadNotes(const ModelFile& model, ImportOptions options) {
  ASSIGN_OR_RETURN(const std::unique_ptr<SourceModel> source, OpenFunction(model, options));
  if (options.keeps_variables || !source->HasRecurrentVariables())
    return std::vector<std::string>();
  return std::vector<std::string>{
      "the fused recurrent layers start every run from zeros, whereas LiteRT keeps their state. "
      "To keep it, compile with --state variables."};
}

absl::StatusOr<std::vector<std::string>> ExternalFiles(const ModelFile& model) {
  ASSIGN_OR_RETURN(const std::unique_ptr<SourceModel> source, Open(model));
  return source->ExternalFiles();
}

}  // namespace ingot
