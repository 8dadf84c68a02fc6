#ifndef INGOT_SERIALIZATION_RUN_SIZES_H_
#define INGOT_SERIALIZATION_RUN_SIZES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "gpu/api/tensor.h"
#include "serialization/plan.h"

namespace ingot::plan {

// All that follows from the sizes of one run's inputs. It needs no device, and allocates only when
// it is made and when it fails. It refers to its variant, whose indices are valid.
class RunSizes {
 public:
  // It means nothing until one of the Bind functions has succeeded, nor after one has failed.
  explicit RunSizes(const Variant& variant);

  // The errors name the input, the axis, the size and the rule.
  absl::Status BindShapes(absl::Span<const Shape> inputs);
  absl::Status BindSymbols(absl::Span<const int64_t> symbols, int batch = 1);
  absl::Status BindFirstSample(int batch = 1);

  int batch() const { return batch_; }
  absl::Span<const int64_t> symbols() const { return symbols_; }
  absl::Span<const Shape> input_shapes() const { return input_shapes_; }
  absl::Span<const Shape> output_shapes() const { return output_shapes_; }

  // The numbers of the dispatches that run, in order. Their grids and parameters fit an int32.
  absl::Span<const int> dispatches() const { return dispatches_; }

  // The value of a field that has an entry, or kFixed, beside it.
  int64_t ValueOf(int32_t entry, int64_t fixed) const {
    return entry == kFixed ? fixed : values_[entry];
  }

 private:
  struct Axis {
    int input = -1;
    int axis = 0;
  };

  absl::Status CheckRanges() const;
  absl::Status CheckGivenAxes(absl::Span<const Shape> inputs) const;
  absl::Status CheckConditions() const;
  absl::Status FindShapes(const char* role, absl::Span<const Port> ports,
                          std::vector<Shape>& shapes) const;
  absl::Status FindDispatches();
  absl::Status Finish();

  std::string SymbolText(int symbol) const;
  std::string SymbolsText() const;

  const Variant* variant_;
  std::vector<Axis> sources_;  // For each symbol: the first axis that has it as its size.
  int batch_ = 1;
  std::vector<int64_t> symbols_;
  std::vector<int64_t> values_;
  std::vector<Shape> input_shapes_;
  std::vector<Shape> output_shapes_;
  std::vector<int> dispatches_;
};

// As TensorInfo::axes.
std::vector<AxisInfo> AxesOf(const Variant& variant, const Port& port);

// For each axis of the port, whether or not any varies. A dynamic batch counts as one row.
std::vector<SizeRange> RangesOf(const Variant& variant, const Port& port);

}  // namespace ingot::plan

#endif  // INGOT_SERIALIZATION_RUN_SIZES_H_
