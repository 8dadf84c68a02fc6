#ifndef INGOT_GPU_COMMON_COMPILER_CALIBRATION_SAMPLES_H_
#define INGOT_GPU_COMMON_COMPILER_CALIBRATION_SAMPLES_H_

#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/common/compiler/target.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/tensor.h"

namespace ingot::compiler {

// The L2 norm of the differences over that of `want`; for integers, the share that differ. Infinite
// where the shapes differ, or only one side is finite. If it `centers`, it is the larger of that
// and the same with each long row's mean taken out, since an offset hides how logits have moved.
double RelativeError(const Tensor& got, const Tensor& want, bool centers);

// A model's samples, and what the interpreter makes of them. Thread-safe.
class Samples {
 public:
  // Fails, naming the sample, unless each fits the graph's inputs. State that a sample does not
  // give is at its start. Those for other functions are left out. `observe` sees the graph's
  // values.
  static absl::StatusOr<Samples> Run(const Graph& graph, const Target& target, int max_batch,
                                     const Observer& observe);

  bool empty() const { return inputs_.empty(); }

  // The worst error of any output for any sample, in a variation of that graph. Outputs of integers
  // count only if there are no others.
  absl::StatusOr<double> ErrorOf(const Graph& graph, bool centers,
                                 const Observer& observe = nullptr) const;

 private:
  std::vector<std::vector<Tensor>> inputs_;  // Of each run.
  std::vector<std::vector<Tensor>> outputs_;
  std::function<bool()> should_stop_;
};

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_CALIBRATION_SAMPLES_H_
