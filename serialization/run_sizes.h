#ifndef INGOT_SERIALIZATION_RUN_SIZES_H_
#define INGOT_SERIALIZATION_RUN_SIZES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "gpu/api/tensor.h"
#include "serialization/plan.h"

namespace ingot::plan {

// All that follows from the sizes of one run's inputs and state, and from what its steps compute.
// It needs no device, and allocates only when it is made and when it fails. It refers to its
// variant, whose indices are valid.
class RunSizes {
 public:
  // It means nothing until one of the Bind functions has succeeded, nor after one has failed.
  explicit RunSizes(const Variant& variant);

  // The errors name the input, the axis, the size and the rule. A state whose shape is null or
  // missing takes the least that the others allow.
  absl::Status BindShapes(absl::Span<const Shape> inputs,
                          absl::Span<const Shape* const> states = {});
  // It sets the computed symbols too.
  absl::Status BindSymbols(absl::Span<const int64_t> symbols, int batch = 1);
  absl::Status BindFirstSample(int batch = 1);
  // The first sample, but with state at its least size if the model can take that.
  absl::Status BindFirstRun(int batch = 1);

  int batch() const { return batch_; }
  absl::Span<const int64_t> symbols() const { return symbols_; }
  absl::Span<const Shape> input_shapes() const { return input_shapes_; }
  absl::Span<const Shape> state_shapes() const { return state_shapes_; }
  // In these two, a size that steps compute is the largest until FinishSteps.
  absl::Span<const Shape> output_shapes() const { return output_shapes_; }
  absl::Span<const Shape> next_state_shapes() const { return next_state_shapes_; }

  // The numbers of the dispatches that run, in order; with steps, of those that would at the sizes
  // that were bound. Their grids and parameters fit an int32.
  absl::Span<const int> dispatches() const { return dispatches_; }

  // The value of a field that has an entry, or kFixed, beside it.
  int64_t ValueOf(int32_t entry, int64_t fixed) const {
    return entry == kFixed ? fixed : values_[entry];
  }

  // For a run with steps. StartSteps undoes what the others did, whether or not they failed.
  void StartSteps();
  absl::Status SetComputed(absl::Span<const int32_t> symbols, absl::Span<const int64_t> values);
  absl::Status Check(absl::Span<const Condition> conditions) const;
  absl::StatusOr<bool> Runs(const Dispatch& dispatch) const;
  absl::Status FinishSteps();

 private:
  struct Axis {
    absl::string_view role;
    const Port* port = nullptr;  // Null for none.
    int axis = 0;
  };

  void TakeSymbols(absl::string_view role, const Port& port, const Shape& shape);
  absl::Status CheckRank(absl::string_view role, const Port& port, const Shape& shape) const;
  absl::Status CheckRange(int symbol) const;
  absl::Status CheckAxes(absl::string_view role, const Port& port, const Shape& shape) const;
  absl::Status FindShape(absl::string_view role, const Port& port, bool knows_computed,
                         Shape& shape) const;
  absl::Status FindResults(bool knows_computed);
  absl::Status EvaluateAll();
  absl::Status Finish();

  std::string SymbolText(int symbol) const;
  std::string SymbolsText() const;

  const Variant* variant_;
  std::vector<bool> is_computed_;          // For each entry.
  std::vector<int32_t> computed_entries_;  // All that a step can change.
  std::vector<Axis> sources_;              // For each symbol: the axis that gave it its value.
  int batch_ = 1;
  std::vector<int64_t> symbols_;
  std::vector<int64_t> values_;
  std::vector<Shape> input_shapes_;
  std::vector<Shape> output_shapes_;
  std::vector<Shape> state_shapes_;
  std::vector<Shape> next_state_shapes_;
  std::vector<int> dispatches_;
};

// As TensorInfo::axes.
std::vector<AxisInfo> AxesOf(const Variant& variant, const Port& port);

// For each axis of the port, whether or not any varies. A dynamic batch counts as one row.
std::vector<SizeRange> RangesOf(const Variant& variant, const Port& port);

}  // namespace ingot::plan

#endif  // INGOT_SERIALIZATION_RUN_SIZES_H_
