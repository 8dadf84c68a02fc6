#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/reference.h"
#include "gpu/common/ir/tensor.h"

namespace ingot::reference {
namespace {

using Layer = op::Recurrent;
using Vector = std::vector<double>;

Vector Activated(const Expression& activation, const Vector& x) {
  const TensorType type = {.scalar = ScalarType::kFloat32, .shape = {std::ssize(x)}};
  return Run(op::Map{activation}, {Tensor::OfDoubles(type, x)}, type).ToDoubles();
}

double Limited(double x, double limit) { return limit > 0 ? std::clamp(x, -limit, limit) : x; }

// Adds x times a matrix whose rows lie `stride` apart.
Vector AddProduct(Vector sums, const Vector& x, const float* matrix, int64_t stride) {
  double* const first = sums.data();
  const int64_t count = std::ssize(sums);
  for (const double factor : x) {
    for (int64_t i = 0; i < count; ++i) first[i] += factor * matrix[i];
    matrix += stride;
  }
  return sums;
}

// One row of the batch, in one direction.
class Cell {
 public:
  Cell(const Layer& layer, Inputs inputs, int64_t direction, Vector output, Vector memory)
      : layer_(layer),
        inputs_(inputs),
        direction_(direction),
        units_(inputs[Layer::kWeights].shape()[3]),
        output_(std::move(output)),
        memory_(std::move(memory)) {}

  const Vector& output() const { return output_; }
  const Vector& memory() const { return memory_; }

  void Step(const float* sums) {
    sums_ = sums;
    if (layer_.cell == Layer::Cell::kLstm) return StepLstm();
    if (layer_.cell == Layer::Cell::kGru) return StepGru();
    output_ = Activated(layer_.candidate, Sum(0, output_));
  }

 private:
  // This direction's part of an input.
  const float* Own(int input) const {
    const Tensor& tensor = inputs_[input];
    return tensor.values<float>().data() + direction_ * tensor.size() / layer_.directions();
  }
  const float* Term(int row) const { return Own(layer_.terms_input()) + row * units_; }

  Vector Product(const float* start, int gate, const Vector& x) const {
    return AddProduct(Vector(start, start + units_), x, Own(Layer::kWeights) + gate * units_,
                      layer_.gates() * units_);
  }
  Vector Sum(int gate, const Vector& x) const { return Product(sums_ + gate * units_, gate, x); }

  void StepGru() {
    enum { kUpdate, kReset, kCandidate };
    const Vector update = Activated(layer_.gate, Sum(kUpdate, output_));
    const Vector reset = Activated(layer_.gate, Sum(kReset, output_));
    Vector x =
        layer_.resets_product ? Product(Term(Layer::kResetBias), kCandidate, output_) : output_;
    for (int64_t i = 0; i < units_; ++i)
      x[i] = x[i] * reset[i] + (layer_.resets_product ? sums_[kCandidate * units_ + i] : 0);
    x = Activated(layer_.candidate, layer_.resets_product ? x : Sum(kCandidate, x));
    for (int64_t i = 0; i < units_; ++i) output_[i] = x[i] + update[i] * (output_[i] - x[i]);
  }

  void Normalize(int gate, Vector& x) const {
    const auto count = static_cast<double>(units_);
    const double mean = std::accumulate(x.begin(), x.end(), 0.0) / count;
    for (double& element : x) element -= mean;
    const double variance = std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / count;
    for (int64_t i = 0; i < units_; ++i) {
      x[i] = x[i] / std::sqrt(variance + layer_.epsilon) * Term(Layer::kNormScales + gate)[i] +
             Term(Layer::kNormBiases + gate)[i];
    }
  }

  void StepLstm() {
    enum { kInput, kOutput, kForget, kCandidate };
    const auto gate = [&](int which) {
      Vector x = Sum(which, output_);
      for (int64_t i = 0; layer_.has_peepholes && which != kCandidate && i < units_; ++i)
        x[i] += memory_[i] * Term(Layer::kPeepholes + which)[i];
      if (layer_.normalizes) Normalize(which, x);
      return Activated(which == kCandidate ? layer_.candidate : layer_.gate, x);
    };
    Vector input = gate(kInput);
    Vector forget = gate(kForget);
    const Vector candidate = gate(kCandidate);
    for (int64_t i = 0; i < units_; ++i) {
      if (layer_.coupled == Layer::Coupled::kInput) input[i] = 1 - forget[i];
      if (layer_.coupled == Layer::Coupled::kForget) forget[i] = 1 - input[i];
      memory_[i] = Limited(forget[i] * memory_[i] + input[i] * candidate[i], layer_.memory_limit);
    }
    Vector shown = gate(kOutput);
    const Vector activated = Activated(layer_.output, memory_);
    for (int64_t i = 0; i < units_; ++i) shown[i] *= activated[i];
    output_ = layer_.projects ? Projected(shown) : shown;
  }

  Vector Projected(Vector x) const {
    x.push_back(1);  // For the bias.
    x = AddProduct(Vector(output_.size()), x, Own(layer_.projection_input()), std::ssize(output_));
    for (double& element : x) element = Limited(element, layer_.projection_limit);
    return x;
  }

  const Layer& layer_;
  Inputs inputs_;
  int64_t direction_;
  int64_t units_;
  Vector output_;
  Vector memory_;
  const float* sums_ = nullptr;
};

}  // namespace

Tensor Run(const op::Recurrent& layer, Inputs inputs, const TensorType& type) {
  const int64_t steps = inputs[Layer::kSums].shape()[0];
  const int64_t outputs = inputs[Layer::kWeights].shape()[1];
  const int64_t units = inputs[Layer::kWeights].shape()[3];
  const int64_t cells = type.shape[1] * type.shape[2];
  const int64_t width = type.shape[3];
  Vector result(ElementCount(type.shape));
  for (int64_t i = 0; i < cells; ++i) {
    const int64_t direction = i % layer.directions();
    const bool is_backward = layer.direction == Layer::Direction::kBackward || direction == 1;
    const auto start = [&](int state, int64_t count) {
      const float* first = &inputs[Layer::kStart].values<float>()[(state * cells + i) * width];
      return Vector(first, first + count);
    };
    const auto put = [&](const Vector& values, int64_t step) {
      std::copy(values.begin(), values.end(), &result[(step * cells + i) * width]);
    };
    int64_t length = steps;
    if (layer.has_lengths) {
      length = std::min<int64_t>(
          steps, inputs[layer.lengths_input()].values<int32_t>()[i / layer.directions()]);
    }
    Cell cell(layer, inputs, direction, start(0, outputs), start(layer.states() - 1, units));
    for (int64_t turn = 0; turn < length; ++turn) {
      const int64_t step = is_backward ? length - 1 - turn : turn;
      cell.Step(&inputs[Layer::kSums].values<float>()[(step * cells + i) * layer.gates() * units]);
      put(cell.output(), step);
    }
    if (!layer.gives_state) continue;
    put(cell.output(), steps);
    if (layer.cell == Layer::Cell::kLstm) put(cell.memory(), steps + 1);
  }
  return Tensor::OfDoubles(type, result);
}

}  // namespace ingot::reference
