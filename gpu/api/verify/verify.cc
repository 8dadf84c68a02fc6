#include "gpu/api/verify/verify.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/types/span.h"
#include "gpu/api/compiler.h"
#include "gpu/api/internal/compile_request.h"
#include "gpu/api/runtime.h"
#include "gpu/api/verify/batch.h"
#include "gpu/api/verify/probes.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/import.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/symbols.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/target/gpu_info.h"
#include "serialization/plan.h"
#include "serialization/plan_file.h"

namespace ingot {
namespace {

struct Limits {
  double of_operator;
  double of_output;  // Errors add up along the model.
};
constexpr Limits kFp32Limits = {.of_operator = 1e-4, .of_output = 1e-3};
constexpr Limits kFp16Limits = {.of_operator = 1e-2, .of_output = 5e-2};
// Right kernels end several steps apart in a quantized model, because each layer rounds.
constexpr double kQuantizedOutputLimit = 0.15;
constexpr double kLargestFp16 = 65504;

bool Rounds(const Node& node) {
  const op::Map* map = node.As<op::Map>();
  return map != nullptr && std::any_of(map->expression.begin(), map->expression.end(),
                                       [](const Term& term) { return term.op == MapOp::kRound; });
}

Limits LimitsFor(const Graph& graph, Precision precision) {
  Limits limits = precision == Precision::kFp16 ? kFp16Limits : kFp32Limits;
  if (std::any_of(graph.nodes.begin(), graph.nodes.end(), Rounds)) {
    limits.of_output = kQuantizedOutputLimit;
  }
  return limits;
}

std::string OperatorText(const Graph& graph, ValueId value) {
  const Origin& origin = graph.origins[graph[value].origin];
  return absl::StrCat(origin.kind, " \"", origin.name, "\"");
}

void Note(double error, const Graph& graph, ValueId value, Agreement& agreement) {
  if (error <= agreement.error) return;
  agreement.error = error;
  agreement.worst = OperatorText(graph, value);
}

// The graph with the sizes of `inputs`. Fails unless the device's outputs have its shapes.
absl::StatusOr<Graph> AsInThisRun(const Graph& graph, absl::Span<const Tensor> inputs,
                                  absl::Span<const Tensor> outputs) {
  if (graph.symbols.empty()) return graph;
  std::vector<Shape> shapes;
  for (const Tensor& input : inputs) shapes.push_back(input.shape());
  ASSIGN_OR_RETURN(const SymbolValues sizes, BindSymbols(graph, shapes));
  for (int index = 0; index < outputs.size(); ++index) {
    const ValueId value = graph.outputs[index].value;
    const Shape want = graph[value].type.shape.At(sizes);
    if (outputs[index].shape() == want) continue;
    return absl::InternalError(absl::StrCat(OperatorText(graph, value), " gives the shape ",
                                            ShapeText(outputs[index].shape()), ", not ",
                                            ShapeText(want), ". Please report it."));
  }
  return WithFixedSizes(graph, sizes);
}

}  // namespace

absl::StatusOr<Graph> ReferenceGraph(const ModelFile& model, const CompileOptions& options) {
  ASSIGN_OR_RETURN(const ImportOptions import_options, ImportOptionsOf(options));
  ASSIGN_OR_RETURN(const Graph graph, Import(model, import_options));
  return WithWeights(graph, options);
}

Verifier::Verifier(const Device& device, const Graph& graph, const CompileOptions& options,
                   absl::Span<const Tensor> inputs, std::optional<double> tolerance)
    : device_(device),
      graph_(graph),
      options_(options),
      inputs_(inputs),
      inputs_and_state_(WithStartOfState(graph, inputs)),
      tolerance_(tolerance),
      probed_(WithProbes(graph)) {}

// Probes are float32 at any precision, so an overflow of fp16 shows only in the whole model.
std::string Verifier::Fp16Advice() const {
  for (int index = 0; index < probe_results_.size(); ++index) {
    const Tensor& result = probe_results_[index];
    for (int64_t element = 0; IsFloat(result.type().scalar) && element < result.size(); ++element) {
      const double value = result.DoubleAt(element);
      if (!std::isfinite(value) || std::abs(value) <= kLargestFp16) continue;
      return absl::StrFormat(
          "%s is the first to exceed fp16's range, with %g. Use --precision fp32.",
          OperatorText(probed_, probed_.outputs[index].value), value);
    }
  }
  return "Try --precision fp32.";
}

absl::Status Verifier::Departure(const std::string& what, const Difference& difference,
                                 double limit, const std::string& advice) const {
  return absl::InternalError(absl::StrFormat(
      "%s departs from the interpreter on %s: error %.2g, limit %.2g; element %d is %.9g, not "
      "%.9g. %s",
      what, device_.info().name, difference.error, limit, difference.index, difference.got,
      difference.want, options_.precision == Precision::kFp16 ? Fp16Advice() : advice));
}

absl::StatusOr<std::vector<Tensor>> Verifier::RunOnce(const Model& model,
                                                      absl::Span<const Tensor> inputs) const {
  ASSIGN_OR_RETURN(Session session, model.NewSession());
  return RunSession(model, session, inputs);
}

absl::Status Verifier::RunProbes() {
  plan::TuningResults none;
  const GpuInfo gpu = Recognize(device_.info());
  ASSIGN_OR_RETURN(const plan::Variant variant,
                   CompileGraph(probed_, gpu, options_, nullptr, none));
  const std::vector<uint8_t> file = plan::Serialize({&variant, 1});
  ASSIGN_OR_RETURN(const Model model, LoadFromMemory(device_, file));
  ASSIGN_OR_RETURN(probe_results_, RunOnce(model, inputs_and_state_));
  return absl::OkStatus();
}

absl::StatusOr<Agreement> Verifier::CheckOperators() {
  Agreement agreement = {
      .limit = tolerance_.value_or(LimitsFor(graph_, options_.precision).of_operator)};
  if (!(agreement.limit >= 0)) {
    return absl::InvalidArgumentError(
        absl::StrCat("the tolerance is ", agreement.limit, ", but must be 0 or more"));
  }
  RETURN_IF_ERROR(RunProbes());
  ASSIGN_OR_RETURN(const int rows, CountRows(probed_, options_.max_batch, inputs_));
  ASSIGN_OR_RETURN(const Graph fixed, AsInThisRun(probed_, inputs_and_state_, probe_results_));
  std::set<int> operators;
  for (int row = 0; row < rows; ++row) {
    const std::vector<Difference> differences =
        CompareProbes(fixed, RowOf(inputs_and_state_, row, rows), RowOf(probe_results_, row, rows));
    for (int index = 0; index < differences.size(); ++index) {
      const ValueId value = probed_.outputs[index].value;
      if (differences[index].error > agreement.limit) {
        return Departure(absl::StrCat("operator ", OperatorText(probed_, value),
                                      rows > 1 ? absl::StrCat(", in row ", row, ",") : ""),
                         differences[index], agreement.limit,
                         "Try another --device or --storage, and please report it.");
      }
      const int origin = probed_[value].origin;
      if (IsOperator(probed_.origins[origin])) operators.insert(origin);
      Note(differences[index].error, probed_, value, agreement);
    }
  }
  agreement.count = static_cast<int>(operators.size());
  return agreement;
}

absl::StatusOr<Agreement> Verifier::CheckOutputs(const Model& model) const {
  ASSIGN_OR_RETURN(const std::vector<Tensor> got, RunOnce(model, inputs_));
  ASSIGN_OR_RETURN(const std::vector<Tensor> want,
                   InterpretBatch(graph_, options_.max_batch, inputs_));
  RETURN_IF_ERROR(AsInThisRun(graph_, inputs_and_state_, got).status());
  Agreement agreement = {
      .count = static_cast<int>(want.size()),
      .limit = tolerance_.value_or(LimitsFor(graph_, options_.precision).of_output)};
  for (int index = 0; index < want.size(); ++index) {
    const Port& output = graph_.outputs[index];
    const Difference difference = Compare(got[index], want[index], output.quantization);
    if (difference.error > agreement.limit) {
      return Departure(
          absl::StrCat("each operator is right alone, but output \"", output.name, "\" of ",
                       OperatorText(graph_, output.value)),
          difference, agreement.limit,
          "Try --no-fuse, --no-in-place and --tune off; if one helps, please report it.");
    }
    Note(difference.error, graph_, output.value, agreement);
  }
  return agreement;
}

}  // namespace ingot
