#include "gpu/common/compiler/calibration/samples.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/value_type.h"

namespace ingot::compiler {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int64_t kShortestCenteredRow = 16;
// Values below this are what is left when larger ones cancel: their digits are noise.
constexpr double kLeastScale = 1e-6;

// `row` is 0 to leave the means in.
double L2Error(const std::vector<double>& got, const std::vector<double>& want, size_t row) {
  const size_t length = row > 0 ? row : want.size();
  double gaps = 0;
  double values = 0;
  for (size_t start = 0; start < want.size(); start += length) {
    double gap_sum = 0;
    double value_sum = 0;
    for (size_t i = start; i < start + length; ++i) {
      if (std::isfinite(got[i]) && std::isfinite(want[i])) {
        gaps += (got[i] - want[i]) * (got[i] - want[i]);
        values += want[i] * want[i];
        gap_sum += got[i] - want[i];
        value_sum += want[i];
      } else if (got[i] != want[i] && !std::isnan(want[i])) {
        return kInfinity;
      }
    }
    if (row == 0) continue;
    gaps -= gap_sum * gap_sum / static_cast<double>(row);
    values -= value_sum * value_sum / static_cast<double>(row);
  }
  const double least = kLeastScale * kLeastScale * static_cast<double>(want.size());
  return gaps > 0 ? std::sqrt(gaps / std::max(values, least)) : 0;
}

Sample::const_iterator Find(const Sample& sample, const Port& port) {
  return sample.find(sample.contains(port.name) || port.alias.empty() ? port.name : port.alias);
}

// Whether it has all the inputs but state, and no others.
bool IsFor(const Graph& graph, const Sample& sample) {
  const auto end = graph.inputs.end() - std::ssize(graph.states);
  return sample.size() <= graph.inputs.size() &&
         std::all_of(graph.inputs.begin(), end,
                     [&](const Port& port) { return Find(sample, port) != sample.end(); });
}

// The least, unless one of the sample's inputs has this size too.
int64_t SizeIn(const Graph& graph, const Sample& sample, const Size& size) {
  for (const Port& port : graph.inputs) {
    const Sizes& shape = graph[port.value].type.shape;
    const auto given = Find(sample, port);
    if (given == sample.end() || given->second.shape().size() != shape.size()) continue;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (!size.is_fixed() && shape[axis] == size) return given->second.shape()[axis];
    }
  }
  return size.min();
}

absl::StatusOr<Tensor> ValueOf(const Graph& graph, const Port& port, const Sample& sample) {
  const ValueType& type = graph[port.value].type;
  if (const auto given = Find(sample, port); given != sample.end()) {
    const Tensor& value = given->second;
    if (value.type().scalar == type.scalar) return value;
    if (IsFloat(value.type().scalar) && !IsFloat(type.scalar)) {
      return absl::InvalidArgumentError(
          absl::StrCat("input \"", port.name, "\" must be ", NameOf(type.scalar), ", not floats"));
    }
    return Tensor::OfDoubles({.scalar = type.scalar, .shape = value.shape()}, value.ToDoubles());
  }
  for (const StatePair& state : graph.states) {
    if (state.input != port.name) continue;
    if (state.start) return *state.start;
    TensorType least = {.scalar = type.scalar};
    for (const Size& size : type.shape) least.shape.push_back(SizeIn(graph, sample, size));
    return Tensor(least, SharedBytes::Own(std::vector<uint8_t>(least.bytes())));
  }
  return absl::InvalidArgumentError(absl::StrCat("input \"", port.name, "\" is missing"));
}

// One run for each row of a dynamic batch.
absl::StatusOr<std::vector<std::vector<Tensor>>> RunsOf(const Graph& graph, const Sample& sample,
                                                        int max_batch) {
  for (const auto& entry : sample) {
    if (std::none_of(graph.inputs.begin(), graph.inputs.end(), [&](const Port& port) {
          return port.name == entry.first || port.alias == entry.first;
        })) {
      return absl::InvalidArgumentError(
          absl::StrCat("the model has no input \"", entry.first, "\""));
    }
  }
  std::vector<std::vector<Tensor>> runs(1);
  for (const Port& port : graph.inputs) {
    ASSIGN_OR_RETURN(const Tensor value, ValueOf(graph, port, sample));
    const bool has_rows = max_batch > 0 && value.type().rank() > 0 && value.size() > 0;
    const int64_t rows = has_rows ? value.shape()[0] : 1;
    if (runs[0].empty()) runs.resize(rows);
    if (rows != runs.size()) return absl::InvalidArgumentError("its inputs differ in their batch");
    TensorType type = value.type();
    if (has_rows) type.shape[0] = 1;
    for (int64_t row = 0; row < rows; ++row) {
      const uint8_t* start = value.bytes().data() + row * type.bytes();
      runs[row].emplace_back(type, SharedBytes::Own(std::vector(start, start + type.bytes())));
    }
  }
  return runs;
}

}  // namespace

double RelativeError(const Tensor& got, const Tensor& want, bool centers) {
  if (got.size() != want.size()) return kInfinity;
  if (want.size() == 0) return 0;
  const std::vector<double> a = got.ToDoubles();
  const std::vector<double> b = want.ToDoubles();
  if (!IsFloat(want.type().scalar)) {
    double unequal = 0;
    for (size_t i = 0; i < b.size(); ++i) unequal += a[i] != b[i] ? 1 : 0;
    return unequal / static_cast<double>(b.size());
  }
  const int64_t row = want.shape().empty() ? 1 : want.shape().back();
  return std::max(L2Error(a, b, 0),
                  centers && row >= kShortestCenteredRow ? L2Error(a, b, row) : 0);
}

absl::StatusOr<Samples> Samples::Run(const Graph& graph, const Target& target, int max_batch,
                                     const Observer& observe) {
  Samples samples;
  samples.should_stop_ = target.should_stop;
  const auto add = [&](const Sample& sample) -> absl::Status {
    ASSIGN_OR_RETURN(auto runs, RunsOf(graph, sample, max_batch));
    for (std::vector<Tensor>& inputs : runs) {
      ASSIGN_OR_RETURN(samples.outputs_.emplace_back(), Interpret(graph, inputs, observe));
      samples.inputs_.push_back(std::move(inputs));
    }
    return absl::OkStatus();
  };
  for (int i = 0; i < target.samples.size(); ++i) {
    if (target.has_other_functions && !IsFor(graph, target.samples[i])) continue;
    if (const absl::Status added = add(target.samples[i]); !added.ok()) {
      return absl::Status(added.code(), absl::StrCat("sample ", i + 1, ": ", added.message()));
    }
  }
  return samples;
}

absl::StatusOr<double> Samples::ErrorOf(const Graph& graph, bool centers,
                                        const Observer& observe) const {
  const auto is_real = [](const Tensor& tensor) { return IsFloat(tensor.type().scalar); };
  double worst = 0;
  for (int run = 0; run < inputs_.size(); ++run) {
    if (should_stop_ && should_stop_()) return absl::CancelledError("the compile was stopped");
    const absl::StatusOr<std::vector<Tensor>> got = Interpret(graph, inputs_[run], observe);
    // Wrong numbers can take a computed size past its bound.
    if (!got.ok()) return kInfinity;
    const std::vector<Tensor>& want = outputs_[run];
    const bool has_reals = std::any_of(want.begin(), want.end(), is_real);
    for (int i = 0; i < want.size(); ++i) {
      if (has_reals && !is_real(want[i])) continue;
      worst = std::max(worst, RelativeError((*got)[i], want[i], centers));
    }
  }
  return worst;
}

}  // namespace ingot::compiler
