// `ingot verify`.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "gpu/api/internal/compile_request.h"
#include "gpu/api/runtime.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/target/gpu_info.h"
#include "serialization/plan.h"
#include "serialization/plan_file.h"
#include "tools/cli/arguments.h"
#include "tools/cli/batch.h"
#include "tools/cli/commands.h"
#include "tools/cli/console.h"
#include "tools/cli/inputs.h"
#include "tools/cli/probes.h"
#include "tools/cli/subject.h"

namespace ingot::cli {
namespace {

struct Limits {
  double of_operator;
  double of_output;  // Errors add up along the model.
};
constexpr Limits kFp32Limits = {1e-4, 1e-3};
constexpr Limits kFp16Limits = {1e-2, 5e-2};
// Right kernels end several steps apart in a quantized model, because each layer rounds.
constexpr double kQuantizedOutputLimit = 0.15;
constexpr double kLargestFp16 = 65504;

struct Trial {
  const Subject& subject;
  const Device& device;
  const Graph& graph;
  const std::vector<Tensor>& inputs;

  Graph probed = WithProbes(graph);
  std::vector<Tensor> probe_results;
};

bool Rounds(const Node& node) {
  const op::Map* map = node.As<op::Map>();
  return map != nullptr && std::any_of(map->expression.begin(), map->expression.end(),
                                       [](const Term& term) { return term.op == MapOp::kRound; });
}

Limits LimitsFor(const Graph& graph, const Arguments& arguments) {
  if (arguments.tolerance) return {*arguments.tolerance, *arguments.tolerance};
  Limits limits = arguments.compile.precision == Precision::kFp16 ? kFp16Limits : kFp32Limits;
  if (std::any_of(graph.nodes.begin(), graph.nodes.end(), Rounds)) {
    limits.of_output = kQuantizedOutputLimit;
  }
  return limits;
}

std::string OperatorText(const Graph& graph, ValueId value) {
  const Origin& origin = graph.origins[graph[value].origin];
  return absl::StrCat(origin.kind, " \"", origin.name, "\"");
}

// Probes are float32 at any precision, so an overflow of fp16 shows only in the whole model.
std::string Fp16Advice(const Trial& trial) {
  for (int index = 0; index < trial.probe_results.size(); ++index) {
    const Tensor& result = trial.probe_results[index];
    for (int64_t element = 0; IsFloat(result.type().scalar) && element < result.size(); ++element) {
      const double value = result.DoubleAt(element);
      if (!std::isfinite(value) || std::abs(value) <= kLargestFp16) continue;
      return absl::StrFormat(
          "%s is the first to exceed fp16's range, with %g. Use --precision fp32.",
          OperatorText(trial.probed, trial.probed.outputs[index].value), value);
    }
  }
  return "Try --precision fp32.";
}

absl::Status Departure(const std::string& what, const Difference& difference, double limit,
                       const Trial& trial, const std::string& advice) {
  return absl::InternalError(absl::StrFormat(
      "%s departs from the interpreter on %s: error %.2g, limit %.2g; element %d is %.9g, not "
      "%.9g. %s",
      what, trial.device.info().name, difference.error, limit, difference.index, difference.got,
      difference.want,
      trial.subject.options.precision == Precision::kFp16 ? Fp16Advice(trial) : advice));
}

absl::StatusOr<std::vector<Tensor>> RunOnce(const Model& model, const Trial& trial) {
  ASSIGN_OR_RETURN(Session session, model.NewSession());
  return RunSession(model, session, trial.inputs);
}

absl::Status RunProbes(Trial& trial) {
  Progress::SetActivity("Compiling each operator");
  plan::TuningResults none;
  const GpuInfo gpu = Recognize(trial.device.info());
  ASSIGN_OR_RETURN(const plan::Variant variant,
                   CompileGraph(trial.probed, gpu, trial.subject.options, nullptr, none));
  const std::vector<uint8_t> file = plan::Serialize({&variant, 1});
  ASSIGN_OR_RETURN(const Model model, LoadFromMemory(trial.device, file));
  ASSIGN_OR_RETURN(trial.probe_results, RunOnce(model, trial));
  return absl::OkStatus();
}

absl::Status CheckOperators(const Trial& trial, double limit) {
  const Graph& probed = trial.probed;
  ASSIGN_OR_RETURN(const int rows,
                   CountRows(probed, trial.subject.options.max_batch, trial.inputs));
  Progress::SetActivity("Interpreting each operator");
  std::set<int> operators;
  double worst = 0;
  std::string worst_text;
  for (int row = 0; row < rows; ++row) {
    const std::vector<Difference> differences = CompareProbes(
        probed, RowOf(trial.inputs, row, rows), RowOf(trial.probe_results, row, rows));
    for (int index = 0; index < differences.size(); ++index) {
      const ValueId value = probed.outputs[index].value;
      const double error = differences[index].error;
      if (error > limit) {
        return Departure(absl::StrCat("operator ", OperatorText(probed, value),
                                      rows > 1 ? absl::StrCat(", in row ", row, ",") : ""),
                         differences[index], limit, trial,
                         "Try another --device or --storage, and please report it.");
      }
      const int origin = probed[value].origin;
      if (IsOperator(probed.origins[origin])) operators.insert(origin);
      if (error > worst) worst_text = absl::StrCat(", in ", OperatorText(probed, value));
      worst = std::max(worst, error);
    }
  }
  return Print(absl::StrFormat("%s, one at a time: largest error %.2g (limit %.2g)%s\n",
                               Counted(operators.size(), "operator"), worst, limit, worst_text));
}

// The probed plan is neither fused nor tuned, so the plan that users get is checked too.
absl::Status CheckOutputs(const Trial& trial, double limit) {
  ASSIGN_OR_RETURN(const Model model, LoadSubject(trial.device, trial.subject));
  ASSIGN_OR_RETURN(const std::vector<Tensor> got, RunOnce(model, trial));
  Progress::SetActivity("Interpreting the whole model");
  ASSIGN_OR_RETURN(const std::vector<Tensor> want,
                   InterpretBatch(trial.graph, trial.subject.options.max_batch, trial.inputs));
  double worst = 0;
  for (int index = 0; index < want.size(); ++index) {
    const Port& output = trial.graph.outputs[index];
    const Difference difference = Compare(got[index], want[index], output.quantization);
    if (difference.error > limit) {
      return Departure(
          absl::StrCat("each operator is right alone, but output \"", output.name, "\" of ",
                       OperatorText(trial.graph, output.value)),
          difference, limit, trial,
          "Try --no-fuse, --no-in-place and --tune off; if one helps, please report it.");
    }
    worst = std::max(worst, difference.error);
  }
  return Print(absl::StrFormat("%s of the whole model: largest error %.2g (limit %.2g)\n",
                               Counted(want.size(), "output"), worst, limit));
}

}  // namespace

absl::Status VerifyCommand(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Subject subject, OpenSubject(arguments));
  std::vector<Tensor> inputs;
  if (!arguments.inputs.empty()) {
    ASSIGN_OR_RETURN(inputs, ReadInputFiles(arguments, subject));
  }
  ASSIGN_OR_RETURN(const Graph graph, ImportGraph(subject));
  if (inputs.empty()) inputs = RandomInputs(InfoOf(graph, graph.inputs), subject);
  ASSIGN_OR_RETURN(const Device device, OpenChosenDevice(arguments));

  Trial trial = {subject, device, graph, inputs};
  const Limits limits = LimitsFor(graph, arguments);
  RETURN_IF_ERROR(subject.Blame(RunProbes(trial)));
  RETURN_IF_ERROR(subject.Blame(CheckOperators(trial, limits.of_operator)));
  RETURN_IF_ERROR(subject.Blame(CheckOutputs(trial, limits.of_output)));
  return Print(absl::StrCat(subject.path, " is right on ", device.info().name, "\n"));
}

}  // namespace ingot::cli
