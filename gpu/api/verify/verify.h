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

// The graph that the compiler is given for these options.
absl::StatusOr<Graph> ReferenceGraph(const ModelFile& model, const CompileOptions& options);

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

// Each check fails at the first tensor that departs. It refers to all that it is given.
class Verifier {
 public:
  // `tolerance` replaces the limits that follow from the graph and the options.
  Verifier(const Device& device, const Graph& graph, const CompileOptions& options,
           absl::Span<const Tensor> inputs, std::optional<double> tolerance);

  // Runs the graph with every operator's result as an output. This comes first.
  absl::StatusOr<Agreement> CheckOperators();

  // That plan is neither fused nor tuned, so the model that users get is checked too.
  absl::StatusOr<Agreement> CheckOutputs(const Model& model) const;

 private:
  absl::StatusOr<std::vector<Tensor>> RunOnce(const Model& model,
                                              absl::Span<const Tensor> inputs) const;
  absl::Status RunProbes();
  std::string Fp16Advice() const;
  absl::Status Departure(const std::string& what, const Difference& difference, double limit,
                         const std::string& advice) const;

  const Device& device_;
  const Graph& graph_;
  const CompileOptions& options_;
  absl::Span<const Tensor> inputs_;
  std::vector<Tensor> inputs_and_state_;  // Probes take both as inputs.
  std::optional<double> tolerance_;
  Graph probed_;
  std::vector<Tensor> probe_results_;
};

}  // namespace ingot

#endif  // INGOT_GPU_API_VERIFY_VERIFY_H_
