// `ingot verify`.

#include "gpu/api/verify/verify.h"

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "gpu/api/runtime.h"
#include "gpu/api/verify/batch.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/import/import.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/tensor.h"
#include "tools/cli/arguments.h"
#include "tools/cli/commands.h"
#include "tools/cli/console.h"
#include "tools/cli/inputs.h"
#include "tools/cli/subject.h"

namespace ingot::cli {
namespace {

std::string ErrorText(const Agreement& agreement) {
  return absl::StrFormat("largest error %.2g (limit %.2g)", agreement.error, agreement.limit);
}

// `function` is empty for the one that the subject has.
absl::Status CheckAndPrint(Verifier& verifier, const Device& device, const Subject& subject,
                           const std::string& function, std::optional<Model>& loaded) {
  Progress::SetActivity("Checking each operator");
  ASSIGN_OR_RETURN(const Agreement operators, verifier.CheckOperators());
  RETURN_IF_ERROR(Print(
      absl::StrCat(Counted(operators.count, "operator"), ", one at a time: ", ErrorText(operators),
                   operators.worst.empty() ? "" : ", in ", operators.worst, "\n")));
  if (!loaded) {
    ASSIGN_OR_RETURN(loaded, LoadSubject(device, subject));
    PrintNotes(*loaded);
  }
  ASSIGN_OR_RETURN(const Model model, function.empty() ? *loaded : loaded->Function(function));
  Progress::SetActivity("Checking the whole model");
  ASSIGN_OR_RETURN(const Agreement outputs, verifier.CheckOutputs(model));
  RETURN_IF_ERROR(Print(absl::StrCat(Counted(outputs.count, "output"),
                                     " of the whole model: ", ErrorText(outputs), "\n")));
  if (subject.options.weights == Weights::kKeep) return absl::OkStatus();
  Progress::SetActivity("Comparing with the uncompressed model");
  ASSIGN_OR_RETURN(const Agreement weights, verifier.CheckWeights());
  return Print(absl::StrCat("Against the uncompressed model: ", ErrorText(weights), "\n"));
}

absl::Status CheckOtherFunctions(const Arguments& arguments, const Device& device,
                                 const Subject& subject, std::optional<Model>& model) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListFunctions(subject.model));
  for (int index = 1; index < names.size(); ++index) {
    // A note has said why one is left out.
    if (!model || !model->Function(names[index]).ok()) continue;
    RETURN_IF_ERROR(Print(absl::StrCat("Function \"", names[index], "\"\n")));
    ASSIGN_OR_RETURN(const Graph graph, ReferenceGraph(subject.model, subject.options, index));
    ASSIGN_OR_RETURN(const std::vector<Tensor> inputs, RandomInputs(graph, subject.options));
    Verifier verifier(device, graph, subject.options, inputs, arguments.tolerance);
    RETURN_IF_ERROR(CheckAndPrint(verifier, device, subject, names[index], model));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status VerifyCommand(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Subject subject, OpenSubject(arguments));
  std::vector<Tensor> inputs;
  if (!arguments.inputs.empty()) {
    ASSIGN_OR_RETURN(inputs, ReadInputFiles(arguments, subject));
  }
  RETURN_IF_ERROR(ReadSamples(arguments, subject));
  ASSIGN_OR_RETURN(const Graph graph, ImportGraph(subject));
  if (inputs.empty()) {
    ASSIGN_OR_RETURN(inputs, InFile(subject.path, RandomInputs(graph, subject.options)));
  }
  ASSIGN_OR_RETURN(const Device device, OpenChosenDevice(arguments));

  Verifier verifier(device, graph, subject.options, inputs, arguments.tolerance);
  std::optional<Model> model;
  RETURN_IF_ERROR(subject.Blame(CheckAndPrint(verifier, device, subject, "", model)));
  if (arguments.inputs.empty() && subject.options.function.empty()) {
    RETURN_IF_ERROR(subject.Blame(CheckOtherFunctions(arguments, device, subject, model)));
  }
  return Print(absl::StrCat(subject.path, " is right on ", device.info().name, "\n"));
}

}  // namespace ingot::cli
