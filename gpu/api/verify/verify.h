#ifndef INGOT_GPU_API_VERIFY_VERIFY_H_
#define INGOT_GPU_API_VERIFY_VERIFY_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/api/compiler.h"
#include "gpu/api/runtime.h"
#include "gpu/api/verify/probes.h"
#include "gpu/common/import/import.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/tensor.h"

// Compares a device with the interpreter, for the command and for Python. This is not part of the
// C++ API. Errors do not name the model.
namespace ingot {

// The graph that the compiler is given for these options, of the first of the functions that they
// ask for, or of a later one.
absl::StatusOr<Graph> ReferenceGraph(const ModelFile& model, const CompileOptions& options,
                                     int function = 0);

// The importers also give origins to the conversions at a model's inputs and outputs.
inline bool IsOperator(const Origin& origin) {
  return !origin.kind.empty() && origin.kind != "input" && origin.kind != "output";
}

// Of a check that passed.
struct Agreement {
  int count = 0;     // Of operators or outputs.
  double error = 0;  // The largest.
  double limit = 0;
  std::string worst;  // The operator with that error, if there is any error.
};

// Each check fails at the first tensor that departs. They are made in this order. It refers to all
// that it is given.
class Verifier {
 public:
  // `tolerance` replaces the limits that follow from the graph and the options.
  Verifier(const Device& device, const Graph& imported, const CompileOptions& options,
           absl::Span<const Tensor> inputs, std::optional<double> tolerance);

  // Runs the graph with every operator's result as an output.
  absl::StatusOr<Agreement> CheckOperators();

  // That plan is neither fused nor tuned, so the model that users get is checked too.
  absl::StatusOr<Agreement> CheckOutputs(const Model& model);

  // Those two take compressed weights as given. This compares the model's outputs with what its own
  // weights give.
  absl::StatusOr<Agreement> CheckWeights() const;

 private:
  absl::StatusOr<std::vector<Tensor>> RunUntuned(const Graph& graph,
                                                 absl::Span<const Tensor> inputs) const;
  absl::StatusOr<std::optional<ValueId>> FindFirstAtFault(ValueId output,
                                                          absl::Span<const Tensor> inputs,
                                                          double limit) const;
  std::string Advice(ValueId culprit, const std::string& in_fp32) const;
  absl::Status Departure(const std::string& what, const Difference& difference, double limit,
                         const std::string& advice) const;

  const Device& device_;
  const Graph& imported_;
  const CompileOptions& options_;
  absl::Span<const Tensor> inputs_;
  std::optional<double> tolerance_;
  Graph graph_;  // As the options have it computed, with its state as ordinary ports.
  // The inputs and the state of a first run, and of a second if there is state and it fits them.
  std::vector<std::vector<Tensor>> runs_;
  Graph probed_;
  std::vector<Tensor> probe_results_;
  std::vector<Tensor> outputs_;  // The model's, in the first run.
};

}  // namespace ingot

#endif  // INGOT_GPU_API_VERIFY_VERIFY_H_
