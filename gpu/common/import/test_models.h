#ifndef INGOT_GPU_COMMON_IMPORT_TEST_MODELS_H_
#define INGOT_GPU_COMMON_IMPORT_TEST_MODELS_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/base/testing.h"
#include "gpu/common/import/import.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/tensor.h"
#include "gtest/gtest.h"

// What the tests of both formats do with a model's bytes.
namespace ingot {

using Numbers = std::vector<double>;

inline ModelFile FileOf(absl::string_view bytes, std::string folder = "") {
  return {SharedBytes::Own(std::vector<char>(bytes.begin(), bytes.end())), std::move(folder)};
}

template <typename T>
std::string BytesOf(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

// Each input holds 1, 2, 3, ...
inline std::vector<Tensor> CountingInputs(const Graph& graph, const SymbolValues& sizes = {}) {
  std::vector<Tensor> inputs;
  for (const Port& port : graph.inputs) {
    const TensorType type = graph[port.value].type.At(sizes);
    Numbers values(ElementCount(type.shape));
    std::iota(values.begin(), values.end(), 1);
    inputs.push_back(Tensor::OfDoubles(type, values));
  }
  return inputs;
}

// Small numbers without a pattern, which differ with the seed.
inline Tensor MixedTensor(const TensorType& type, int seed = 0) {
  Numbers values(ElementCount(type.shape));
  std::minstd_rand random(seed + 1);
  for (double& value : values) value = static_cast<double>(random() % 33) / 8 - 2;
  return Tensor::OfDoubles(type, values);
}

inline testing::AssertionResult AreNear(const Tensor& got, const Tensor& want) {
  if (got.type() != want.type()) {
    return testing::AssertionFailure()
           << ShapeText(got.shape()) << ", not " << ShapeText(want.shape());
  }
  for (int64_t i = 0; i < want.size(); ++i) {
    const double a = got.DoubleAt(i);
    const double b = want.DoubleAt(i);
    if (a == b || std::abs(a - b) <= 1e-5 * std::max(std::abs(b), 1.0)) continue;
    return testing::AssertionFailure() << "element " << i << " is " << a << ", not " << b;
  }
  return testing::AssertionSuccess();
}

// The first output for CountingInputs.
inline Numbers RunModel(const ModelFile& file, const ImportOptions& options = {}) {
  const absl::StatusOr<Graph> graph = Import(file, options);
  EXPECT_OK(graph.status());
  return graph.ok() ? Interpret(*graph, CountingInputs(*graph))->front().ToDoubles() : Numbers{};
}

// The first output of each of some runs in a row, which hand on the graph's state. The model's own
// inputs count.
inline std::vector<Numbers> RunInTurn(const ModelFile& file, int runs,
                                      const ImportOptions& options = {}) {
  const absl::StatusOr<Graph> graph = Import(file, options);
  EXPECT_OK(graph.status());
  if (!graph.ok()) return {};
  const auto place = [](const std::vector<Port>& ports, const std::string& name) {
    return std::ranges::find(ports, name, &Port::name) - ports.begin();
  };
  std::vector<Tensor> inputs = CountingInputs(*graph);
  for (const StatePair& pair : graph->states) {
    Tensor& input = inputs[place(graph->inputs, pair.input)];
    input = pair.start.value_or(Tensor::OfDoubles(input.type(), Numbers(input.size())));
  }
  std::vector<Numbers> results;
  for (int run = 0; run < runs; ++run) {
    const std::vector<Tensor> outputs = *Interpret(*graph, inputs);
    results.push_back(outputs[0].ToDoubles());
    for (const StatePair& pair : graph->states)
      inputs[place(graph->inputs, pair.input)] = outputs[place(graph->outputs, pair.output)];
  }
  return results;
}

// Imports every prefix of a model, and the model with each byte changed in a few ways. A graph that
// comes of it must run. Gives the number of errors.
inline int ImportDamaged(const std::string& model) {
  int errors = 0;
  const auto attempt = [&](absl::string_view bytes) {
    const absl::StatusOr<Graph> graph = Import(FileOf(bytes), {});
    const auto is_small = [](const Node& node) { return node.type.max().bytes() < 1 << 16; };
    if (!graph.ok()) {
      ++errors;
    } else if (std::all_of(graph->nodes.begin(), graph->nodes.end(), is_small)) {
      EXPECT_OK(Interpret(*graph, CountingInputs(*graph)).status());
    }
  };
  for (size_t at = 0; at < model.size(); ++at) {
    attempt(model.substr(0, at));
    for (int flip : {0x01, 0x04, 0x80, 0xff}) {
      std::string damaged = model;
      damaged[at] = static_cast<char>(damaged[at] ^ flip);
      attempt(damaged);
    }
  }
  return errors;
}

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IMPORT_TEST_MODELS_H_
