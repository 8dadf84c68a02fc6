#include "gpu/testing/test_graph.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace ingot {

testing::AssertionResult Matches(const Tensor& got, const Tensor& expected, double tolerance) {
  const int64_t count = expected.size();
  std::vector<double> magnitudes = {0};
  for (int64_t i = 0; i < count; ++i) {
    if (std::isfinite(expected.DoubleAt(i))) magnitudes.push_back(std::abs(expected.DoubleAt(i)));
  }
  std::sort(magnitudes.begin(), magnitudes.end());
  const double typical = magnitudes[magnitudes.size() * 3 / 4];
  for (int64_t i = 0; i < count; ++i) {
    if (!IsFloat(expected.type().scalar)) {
      if (got.IntAt(i) == expected.IntAt(i)) continue;
      return testing::AssertionFailure() << "element " << i << " of " << ShapeText(expected.shape())
                                         << " is " << got.IntAt(i) << ", not " << expected.IntAt(i);
    }
    const double a = got.DoubleAt(i);
    const double b = expected.DoubleAt(i);
    const bool is_close =
        std::isfinite(b) && std::abs(a - b) <= tolerance * (std::abs(b) + typical);
    if (!is_close && a != b && !(std::isnan(a) && std::isnan(b))) {
      return testing::AssertionFailure() << "element " << i << " of " << ShapeText(expected.shape())
                                         << " is " << a << ", not " << b;
    }
  }
  return testing::AssertionSuccess();
}

Tensor TestGraph::Random(const TensorType& type, double low, double high) {
  std::vector<double> values(ElementCount(type.shape));
  for (double& value : values) {
    seed_ = seed_ * 1664525 + 1013904223;
    value = low + (high - low) * (seed_ >> 8) / (1 << 24);
    if (!IsFloat(type.scalar)) value = std::floor(value);
  }
  return Tensor::OfDoubles(type, values);
}

Size TestGraph::Varying(const std::string& name, const std::vector<int64_t>& values) {
  runs_.resize(values.size());
  sizes_.resize(values.size());
  for (int run = 0; run < values.size(); ++run) sizes_[run].push_back(values[run]);
  const auto [min, max] = std::minmax_element(values.begin(), values.end());
  return NewSymbol(name, *min, *max);
}

ValueId TestGraph::Given(const Tensor& tensor) {
  for (std::vector<Tensor>& run : runs_) run.push_back(tensor);
  return Input(absl::StrCat("input ", inputs().size()), tensor.type());
}

ValueId TestGraph::RandomInput(const ValueType& type, double low, double high) {
  for (int run = 0; run < runs_.size(); ++run)
    runs_[run].push_back(Random(type.At(sizes_[run]), low, high));
  return Input(absl::StrCat("input ", inputs().size()), type);
}

ValueId TestGraph::Floats(const Sizes& shape, float low, float high) {
  return RandomInput({ScalarType::kFloat32, shape}, low, high);
}

ValueId TestGraph::Integers(const Sizes& shape, int low, int high, ScalarType type) {
  return RandomInput({type, shape}, low, high);
}

ValueId TestGraph::Weights(const Shape& shape) {
  return Constant(Random({ScalarType::kFloat32, shape}, -1, 1));
}

ValueId TestGraph::Packed(const Sizes& shape, float low, float high) {
  const ValueId packed = Map(MapOp::kNegate, {Floats(shape, -high, -low)});
  // With a second user it cannot be fused away.
  Check("packed input", Map(MapOp::kAbs, {packed}));
  return packed;
}

void TestGraph::Check(const std::string& name, ValueId value) {
  Output(name, value);
  BeginOrigin({"after", name});
}

Graph TestGraph::Finished() const {
  absl::StatusOr<Graph> graph = Builder(*this).Finish();
  EXPECT_TRUE(graph.ok()) << graph.status();
  return graph.ok() ? *std::move(graph) : Graph();
}

}  // namespace ingot
