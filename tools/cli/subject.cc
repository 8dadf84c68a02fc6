#include "tools/cli/subject.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gpu/api/compiler.h"
#include "gpu/api/runtime.h"
#include "gpu/api/verify/verify.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/lookalike.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/import.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/tensor.h"
#include "serialization/plan.h"
#include "serialization/plan_file.h"
#include "serialization/run_sizes.h"
#include "tools/cli/arguments.h"
#include "tools/cli/console.h"
#include "tools/cli/npy.h"
#include "tools/cli/option_values.h"
#include "tools/cli/process.h"

namespace ingot::cli {
namespace {

// Fails where this release can read none of them.
absl::StatusOr<std::vector<DeclaredPort>> InputsOfAll(const std::vector<plan::Variant>& variants) {
  const auto first = std::find_if(variants.begin(), variants.end(),
                                  [](const plan::Variant& variant) { return !variant.foreign; });
  if (first == variants.end()) {
    return absl::UnimplementedError(absl::StrCat("the file ", plan::LackText(variants[0]),
                                                 ". Upgrade Ingot, or compile the model again"));
  }
  std::vector<DeclaredPort> inputs;
  for (const plan::Port& port : first->inputs) {
    inputs.push_back({.name = port.name, .scalar = port.type.scalar});
    for (const int64_t size : port.type.shape) inputs.back().dimensions.push_back({.size = size});
  }
  for (const plan::Variant& variant : variants) {
    for (int index = 0; index < std::min(inputs.size(), variant.inputs.size()); ++index) {
      const std::vector<SizeRange> ranges = plan::RangesOf(variant, variant.inputs[index]);
      std::vector<Dimension>& dimensions = inputs[index].dimensions;
      for (int axis = 0; axis < std::min(ranges.size(), dimensions.size()); ++axis) {
        const auto [least, most] = ranges[axis];
        if (least != most || most != dimensions[axis].size ||
            (axis == 0 && variant.max_batch > 0)) {
          dimensions[axis].symbol =
              least != most && variants.size() == 1 ? RangeText(ranges[axis]) : "open";
        }
      }
    }
  }
  return inputs;
}

absl::Status ReadDeclaredPorts(const ImportOptions& options, Subject& subject) {
  ASSIGN_OR_RETURN(DeclaredPorts ports, ReadPorts(subject.model, options));
  subject.inputs = std::move(ports.inputs);
  subject.outputs = std::move(ports.outputs);
  return absl::OkStatus();
}

absl::Status ReadSignature(Command command, Subject& subject) {
  if (plan::IsPlanFile(subject.model.bytes.span())) {
    // Loading checks the blobs that it needs.
    const auto parse = command == Command::kInspect ? plan::Parse : plan::ParseLazily;
    ASSIGN_OR_RETURN(subject.variants, parse(subject.model.bytes));
    ASSIGN_OR_RETURN(subject.inputs, InputsOfAll(subject.variants));
    subject.options.dims.clear();
    subject.options.input_ranges.clear();
  } else {
    RETURN_IF_ERROR(ReadDeclaredPorts({}, subject));
  }
  std::vector<std::string> names;
  for (const DeclaredPort& input : subject.inputs) names.push_back(input.name);
  std::vector<std::string> given;
  for (const auto& [name, shape] : subject.options.input_shapes) given.push_back(name);
  for (const auto& [name, ranges] : subject.options.input_ranges) given.push_back(name);
  for (const std::string& name : given) {
    if (std::find(names.begin(), names.end(), name) == names.end()) {
      return absl::InvalidArgumentError(absl::StrCat("--shape names \"", name,
                                                     "\", but the inputs are \"",
                                                     absl::StrJoin(names, "\", \""), "\""));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<ConstantInput> ReadConstant(const std::string& text, const DeclaredPort& input) {
  ConstantInput value;
  if (ParseNumbers(text, value)) return value;
  ASSIGN_OR_RETURN(const SharedBytes file, MapFile(text));
  const std::string place = absl::StrCat(text, ": for input \"", input.name, "\"");
  if (!IsNpy(file.span())) {
    return InFile(place, absl::InvalidArgumentError(ExplainWrongFile(
                             file.span(), "a .npy file", "Save the array with numpy.save.")));
  }
  ASSIGN_OR_RETURN(const Tensor array, InFile(place, DecodeNpy(file.span(), input.scalar)));
  const auto bytes = array.bytes().span();
  return ConstantInput{.type = array.type(), .bytes = {bytes.begin(), bytes.end()}};
}

// Leaves the subject the ports that --constant and --keep-output do not remove.
absl::Status RemovePorts(const Arguments& arguments, Subject& subject) {
  if (arguments.constants.empty() && subject.options.outputs.empty()) return absl::OkStatus();
  ImportOptions names = {.outputs = subject.options.outputs};
  for (const auto& [name, text] : arguments.constants) names.constants[name] = {};
  for (const DeclaredPort& input : subject.inputs) {
    if (!arguments.constants.contains(input.name)) continue;
    ASSIGN_OR_RETURN(subject.options.constants[input.name],
                     ReadConstant(arguments.constants.at(input.name), input));
  }
  return subject.Blame(ReadDeclaredPorts(names, subject));
}

// A slip in a call must not cost a file that the same call reads.
absl::Status CheckNothingReadIsReplaced(const Arguments& arguments, const Subject& subject) {
  const CompileOptions& options = arguments.compile;
  std::vector<std::string> sources = {subject.path, options.import_tuning, arguments.labels};
  for (const std::string& input : arguments.inputs) {
    sources.push_back(input);
    sources.push_back(input.substr(input.find('=') + 1));
  }
  for (const auto& [name, text] : arguments.constants) {
    RETURN_IF_ERROR(CheckDistinct(arguments.output, text));
    sources.push_back(text);
  }
  for (const std::string& target : {arguments.picture, arguments.trace, arguments.graph}) {
    for (const std::string& source : sources) RETURN_IF_ERROR(CheckDistinct(target, source));
  }
  // Only an .ingot file and tuning results may be brought up to date in place.
  if (!subject.is_compiled()) RETURN_IF_ERROR(CheckDistinct(arguments.output, subject.path));
  RETURN_IF_ERROR(CheckDistinct(arguments.output, options.import_tuning));
  return CheckDistinct(options.export_tuning, subject.path);
}

}  // namespace

absl::Status Subject::Blame(const absl::Status& status) const {
  return absl::StartsWith(status.message(), path + ":") ? status : InFile(path, status);
}

absl::StatusOr<Subject> OpenSubject(const Arguments& arguments) {
  Progress::SetActivity(absl::StrCat("Reading ", arguments.file));
  Subject subject = {.path = arguments.file,
                     .options = arguments.compile,
                     .names_precision = arguments.names_precision};
  subject.options.on_tuning_progress = [](int done, int total) {
    Progress::SetSteps(done < total ? "Tuning" : "Building kernels", done, total);
  };
  ASSIGN_OR_RETURN(subject.model, MapModelFile(subject.path));
  RETURN_IF_ERROR(subject.Blame(ReadSignature(arguments.command, subject)));
  if (!subject.is_compiled()) RETURN_IF_ERROR(RemovePorts(arguments, subject));
  RETURN_IF_ERROR(CheckNothingReadIsReplaced(arguments, subject));
  if (subject.is_compiled() && !arguments.compiler_flags.empty()) {
    PrintMessage(absl::StrCat("note: ", subject.path, " is compiled already, so this is ignored: ",
                              absl::StrJoin(arguments.compiler_flags, " ")));
  }
  return subject;
}

absl::StatusOr<Graph> ImportGraph(const Subject& subject) {
  if (subject.is_compiled()) {
    return subject.Blame(absl::InvalidArgumentError(
        "an .ingot file holds no operators to interpret. Give the .tflite or .onnx model."));
  }
  absl::StatusOr<Graph> graph = ReferenceGraph(subject.model, subject.options);
  RETURN_IF_ERROR(subject.Blame(graph.status()));
  return graph;
}

absl::StatusOr<Device> OpenChosenDevice(const Arguments& arguments) {
  if (arguments.uses_interpreter()) {
    return WrongCall(
        "cpu is the reference interpreter, which has no kernels. Use --device cl or gl.");
  }
  Progress::SetActivity("Opening the device");
  return OpenDevice(arguments.device);
}

absl::StatusOr<Model> LoadSubject(const Device& device, const Subject& subject) {
  Progress::SetActivity(
      absl::StrCat(subject.is_compiled() ? "Loading " : "Compiling ", subject.path));
  if (!subject.is_compiled()) return CompileOrLoad(device, subject.path, subject.options);
  LoadOptions options = {.input_shapes = subject.options.input_shapes};
  if (subject.names_precision) options.precision = subject.options.precision;
  return Load(device, subject.path, options);
}

}  // namespace ingot::cli
