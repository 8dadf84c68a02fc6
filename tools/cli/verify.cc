// `ingot verify`.

#include "gpu/api/verify/verify.h"

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "gpu/api/runtime.h"
#include "gpu/api/verify/batch.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/status_macros.h"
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

absl::Status CheckAndPrint(Verifier& verifier, const Device& device, const Subject& subject) {
  Progress::SetActivity("Checking each operator");
  ASSIGN_OR_RETURN(const Agreement operators, verifier.CheckOperators());
  RETURN_IF_ERROR(Print(
      absl::StrCat(Counted(operators.count, "operator"), ", one at a time: ", ErrorText(operators),
                   operators.worst.empty() ? "" : ", in ", operators.worst, "\n")));
  ASSIGN_OR_RETURN(const Model model, LoadSubject(device, subject));
  Progress::SetActivity("Checking the whole model");
  ASSIGN_OR_RETURN(const Agreement outputs, verifier.CheckOutputs(model));
  return Print(absl::StrCat(Counted(outputs.count, "output"),
                            " of the whole model: ", ErrorText(outputs), "\n"));
}

}  // namespace

absl::Status VerifyCommand(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Subject subject, OpenSubject(arguments));
  std::vector<Tensor> inputs;
  if (!arguments.inputs.empty()) {
    ASSIGN_OR_RETURN(inputs, ReadInputFiles(arguments, subject));
  }
  ASSIGN_OR_RETURN(const Graph graph, ImportGraph(subject));
  if (inputs.empty()) {
    ASSIGN_OR_RETURN(inputs, InFile(subject.path, RandomInputs(graph, subject.options)));
  }
  ASSIGN_OR_RETURN(const Device device, OpenChosenDevice(arguments));

  Verifier verifier(device, graph, subject.options, inputs, arguments.tolerance);
  RETURN_IF_ERROR(subject.Blame(CheckAndPrint(verifier, device, subject)));
  return Print(absl::StrCat(subject.path, " is right on ", device.info().name, "\n"));
}

}  // namespace ingot::cli
