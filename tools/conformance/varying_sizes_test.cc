// Imports ONNX's node tests and the saved cases with their inputs' sizes made to vary. At each of
// several sizes, the result must be that of the model imported for that size alone, which the other
// tests here hold to the reference.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/base/testing.h"
#include "gpu/common/import/equal_sizes.h"
#include "gpu/common/import/import.h"
#include "gpu/common/import/onnx/importer.h"
#include "gpu/common/import/onnx/proto.h"
#include "gpu/common/import/onnx/tensors.h"
#include "gpu/common/import/source_model.h"
#include "gpu/common/import/tflite/importer.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/value_type.h"
#include "gtest/gtest.h"
#include "tools/cli/npy.h"

namespace ingot {
namespace {

namespace fs = std::filesystem;
using Tensors = std::vector<Tensor>;

// Added to the case's own sizes, in ascending order.
constexpr int64_t kChanges[] = {-2, -1, 0, 1, 3};

struct Case {
  std::unique_ptr<SourceModel> model;
  std::vector<Feed> feeds;
  Tensors inputs;  // One for each feed.
};

absl::StatusOr<Tensor> ReadInput(const fs::path& folder, size_t index, ScalarType scalar) {
  const fs::path saved = folder / absl::StrCat("input_", index, ".npy");
  const fs::path node = folder / "test_data_set_0" / absl::StrCat("input_", index, ".pb");
  ASSIGN_OR_RETURN(const SharedBytes file, MapFile(fs::exists(saved) ? saved : node));
  if (fs::exists(saved)) return cli::DecodeNpy(file.span(), scalar);
  ASSIGN_OR_RETURN(const onnx::TensorProto proto, onnx::ParseTensor(file.span()));
  return onnx::TensorReader({file}).Read(proto);
}

// Fails for a case that is refused at its own sizes. Settings that it feeds become constants.
absl::StatusOr<Case> ReadCase(const fs::path& folder) {
  Case read;
  const bool is_onnx = fs::exists(folder / "model.onnx");
  ASSIGN_OR_RETURN(const ModelFile file,
                   MapModelFile(folder / (is_onnx ? "model.onnx" : "model.tflite")));
  ASSIGN_OR_RETURN(read.model, is_onnx ? onnx::Open(file) : tflite::Open(file.bytes));
  for (const DeclaredPort& port : read.model->Ports().inputs) {
    if (!port.unsupported_type.empty()) return absl::UnimplementedError(port.unsupported_type);
    ASSIGN_OR_RETURN(const Tensor input, ReadInput(folder, read.inputs.size(), port.scalar));
    read.inputs.push_back(input);
    read.feeds.push_back({.name = port.name, .type = input.type()});
  }
  const absl::Status refusal = read.model->Lower(read.feeds, {}).status();
  for (size_t i = 0; i < read.feeds.size(); ++i) {
    Feed& feed = read.feeds[i];
    if (absl::StrContains(refusal.message(), absl::StrCat("--constant ", feed.name, "="))) {
      feed.value = read.inputs[i];
    }
  }
  RETURN_IF_ERROR(read.model->Lower(read.feeds, {}).status());
  return read;
}

// A way to make a case vary: each axis that has one of these sizes gets a symbol.
struct Variation {
  std::set<int64_t> sizes;
  bool shares_symbols = true;  // Among axes of equal size.
};

std::vector<Variation> VariationsOf(const Case& read) {
  std::set<int64_t> all;
  for (const Feed& feed : read.feeds) {
    for (int64_t size : feed.type.shape.value()) {
      // A size of 1 may be there to broadcast, which one that varies does not.
      if (size != 1 && !feed.value) all.insert(size);
    }
  }
  if (all.empty()) return {};
  std::vector<Variation> variations = {{.sizes = all}, {.sizes = all, .shares_symbols = false}};
  for (int64_t size : all) {
    if (all.size() > 1) variations.push_back({.sizes = {size}});
  }
  return variations;
}

std::vector<Feed> Varied(std::vector<Feed> feeds, const Variation& variation) {
  std::map<int64_t, Size> shared;
  std::vector<Symbol> symbols;
  for (Feed& feed : feeds) {
    for (Size& size : feed.type.shape) {
      const int64_t own = size.value();
      if (feed.value || !variation.sizes.contains(own)) continue;
      if (!variation.shares_symbols || !shared.contains(own)) {
        const auto id = static_cast<int>(symbols.size());
        symbols.push_back({.id = id,
                           .name = absl::StrCat("s", id),
                           .min = std::max<int64_t>(own + kChanges[0], 0),
                           .max = own + std::ranges::max(kChanges)});
        shared[own] = Size::Of(symbols.back());
      }
      size = shared[own];
    }
  }
  return feeds;
}

// Its elements, repeated or cut to fill the shape.
Tensor Refilled(const Tensor& tensor, const Shape& shape) {
  std::vector<double> values(ElementCount(shape));
  for (int64_t i = 0; i < values.size() && tensor.size() > 0; ++i) {
    values[i] = tensor.DoubleAt(i % tensor.size());
  }
  return Tensor::OfDoubles({.scalar = tensor.type().scalar, .shape = shape}, values);
}

// A quantized result that lies midway between two steps may round to either.
testing::AssertionResult AreAlike(const Tensor& got, const Tensor& want, bool is_quantized) {
  if (got.type() != want.type()) {
    return testing::AssertionFailure()
           << ShapeText(got.shape()) << ", not " << ShapeText(want.shape());
  }
  double largest = 0;
  for (double value : want.ToDoubles()) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  const double limit = IsFloat(want.type().scalar) ? 1e-5 * largest : is_quantized ? 1 : 0;
  for (int64_t i = 0; i < want.size(); ++i) {
    const double a = got.DoubleAt(i);
    const double b = want.DoubleAt(i);
    if (a == b || std::abs(a - b) <= limit || (std::isnan(a) && std::isnan(b))) continue;
    return testing::AssertionFailure() << "element " << i << " is " << a << ", not " << b;
  }
  return testing::AssertionSuccess();
}

struct Counts {
  int accepted = 0;  // Variations.
  int refused = 0;
  int alike = 0;     // Runs.
  int declined = 0;  // Runs that only the fixed import serves.
};

void CheckRun(const std::string& name, const Case& read, const Variation& variation,
              const Graph& graph, int64_t change, Counts& counts) {
  std::vector<Feed> feeds = read.feeds;
  Tensors inputs;
  for (size_t i = 0; i < feeds.size(); ++i) {
    if (feeds[i].value) continue;
    Shape shape = read.inputs[i].shape();
    for (int64_t& size : shape) {
      if (variation.sizes.contains(size)) size = std::max<int64_t>(size + change, 0);
    }
    feeds[i].type.shape = shape;
    inputs.push_back(Refilled(read.inputs[i], shape));
  }
  // State follows the model's own inputs.
  for (const StatePair& pair : graph.states) {
    const TensorType type = graph[graph.inputs[inputs.size()].value].type.value();
    inputs.push_back(pair.start.value_or(
        Tensor::OfDoubles(type, std::vector<double>(ElementCount(type.shape)))));
  }
  const std::string run = absl::StrCat(name, ", changed by ", change);
  const absl::StatusOr<Tensors> got = Interpret(graph, inputs);
  const absl::StatusOr<Graph> fixed = read.model->Lower(feeds, {});
  const bool has_empty_input =
      std::ranges::any_of(inputs, [](const Tensor& input) { return input.size() == 0; });
  if (!fixed.ok()) {
    // Few operators say what they make of no elements.
    EXPECT_TRUE(!got.ok() || has_empty_input) << run << ": runs despite " << fixed.status();
    return;
  }
  if (!got.ok()) {
    EXPECT_NE(change, 0) << run << ": " << got.status();
    std::printf("declined %s: %s\n", run.c_str(), std::string(got.status().message()).c_str());
    ++counts.declined;
    return;
  }
  const absl::StatusOr<Tensors> want = Interpret(*fixed, inputs);
  ASSERT_OK(want.status()) << run;
  for (size_t i = 0; i < want->size(); ++i) {
    EXPECT_TRUE(AreAlike((*got)[i], (*want)[i], graph.outputs[i].quantization.scale != 0))
        << run << ", output " << i;
  }
  ++counts.alike;
}

Counts CheckCases(const fs::path& root) {
  Counts counts;
  for (const fs::path& folder : std::set<fs::path>(fs::directory_iterator(root), {})) {
    const absl::StatusOr<Case> read = ReadCase(folder);
    if (!read.ok()) continue;
    for (const Variation& variation : VariationsOf(*read)) {
      const std::string name = absl::StrCat(folder.filename().string(), " with sizes ",
                                            absl::StrJoin(variation.sizes, ", "),
                                            variation.shares_symbols ? "" : " apart");
      const absl::StatusOr<Graph> graph =
          LowerWithFewestSymbols(*read->model, Varied(read->feeds, variation), {});
      ++(graph.ok() ? counts.accepted : counts.refused);
      if (graph.ok()) {
        for (int64_t change : kChanges) CheckRun(name, *read, variation, *graph, change, counts);
        continue;
      }
      EXPECT_TRUE(absl::IsUnimplemented(graph.status())) << name << ": " << graph.status();
      std::printf("refused %s: %s\n", name.c_str(), std::string(graph.status().message()).c_str());
    }
  }
  std::printf("%d accepted and %d refused; %d runs alike and %d declined\n", counts.accepted,
              counts.refused, counts.alike, counts.declined);
  return counts;
}

TEST(VaryingSizes, NodeTests) {
  const Counts counts = CheckCases("/usr/share/libonnx-testdata/data/node");
  EXPECT_GE(counts.accepted, 2971);
  EXPECT_GE(counts.alike, 14347);
}

Counts CheckSavedCases(const std::string& format) {
  const std::string folder = NewTestFolder();
  const std::string unpack =
      "tar -xf tools/conformance/saved_cases.tar.xz -C '" + folder + "' " + format;
  EXPECT_EQ(std::system(unpack.c_str()), 0);
  return CheckCases(folder + "/" + format);
}

TEST(VaryingSizes, SavedTfliteCases) {
  const Counts counts = CheckSavedCases("tflite");
  EXPECT_GE(counts.accepted, 1470);
  EXPECT_GE(counts.alike, 6951);
}

TEST(VaryingSizes, SavedCases) {
  const Counts counts = CheckSavedCases("onnx");
  EXPECT_GE(counts.accepted, 1018);
  EXPECT_GE(counts.alike, 3853);
}

}  // namespace
}  // namespace ingot
