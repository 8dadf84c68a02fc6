#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "gpu/api/compiler.h"
#include "gpu/api/runtime.h"
#include "gpu/api/tensor.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/import/import.h"
#include "gpu/common/import/onnx/proto.h"
#include "gpu/common/import/onnx/tensors.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/tensor.h"

namespace ingot {
namespace {

namespace fs = std::filesystem;

constexpr char kUsage[] =
    "Runs ONNX's own test cases. Each must pass, or be refused as unsupported.\n"
    "Usage: onnx_node_tests FOLDER DEVICE LEAST_PASSES [PART_OF_NAME]\n"
    "Example: onnx_node_tests /usr/share/libonnx-testdata/data/node cpu 780\n";

constexpr int64_t kMaxComputedSize = 256;

using Tensors = std::vector<Tensor>;

absl::StatusOr<Tensors> ReadTensors(const fs::path& folder, absl::string_view role) {
  Tensors tensors;
  while (true) {
    const fs::path path =
        folder / "test_data_set_0" / absl::StrCat(role, "_", tensors.size(), ".pb");
    if (!fs::exists(path)) return tensors;
    ASSIGN_OR_RETURN(const SharedBytes file, MapFile(path));
    ASSIGN_OR_RETURN(const onnx::TensorProto proto, onnx::ParseTensor(file.span()));
    ASSIGN_OR_RETURN(tensors.emplace_back(), onnx::TensorReader({file}).Read(proto));
  }
}

struct Case {
  fs::path path;
  Tensors inputs;
  ImportOptions options;
  Graph graph;
};

// Cases feed shapes and axes as inputs. Those that a refusal asks for become constants.
absl::StatusOr<Case> ReadCase(const fs::path& folder) {
  Case bound = {.path = folder / "model.onnx"};
  ASSIGN_OR_RETURN(const ModelFile model, MapModelFile(bound.path));
  ASSIGN_OR_RETURN(const DeclaredPorts ports, ReadPorts(model));
  for (const DeclaredPort& input : ports.inputs) {
    // Its file may hold no tensor.
    if (!input.unsupported_type.empty()) RETURN_IF_ERROR(Import(model, {}).status());
  }
  ASSIGN_OR_RETURN(const Tensors inputs, ReadTensors(folder, "input"));
  if (inputs.size() != ports.inputs.size())
    return absl::InternalError("the inputs are not the model's");
  for (size_t i = 0; i < inputs.size(); ++i)
    bound.options.input_shapes[ports.inputs[i].name] = inputs[i].shape();
  while (true) {
    absl::StatusOr<Graph> graph = Import(model, bound.options);
    const size_t known = bound.options.constants.size();
    bound.inputs.clear();
    for (size_t i = 0; i < inputs.size(); ++i) {
      const std::string& name = ports.inputs[i].name;
      // Data, as opposed to a setting, stays an input: otherwise the case would test only folding.
      if (inputs[i].type().rank() <= 1 &&
          absl::StrContains(graph.status().message(), absl::StrCat("--constant ", name, "="))) {
        bound.options.constants[name] = inputs[i];
      }
      if (!bound.options.constants.contains(name)) bound.inputs.push_back(inputs[i]);
    }
    if (bound.options.constants.size() > known) continue;
    if (absl::StrContains(graph.status().message(), "--max-computed-size") &&
        std::exchange(bound.options.max_computed_size, kMaxComputedSize) == 0) {
      continue;
    }
    ASSIGN_OR_RETURN(bound.graph, std::move(graph));
    return bound;
  }
}

absl::StatusOr<Tensors> RunOnDevice(const Device& device, const Case& bound) {
  CompileOptions options = {.tuning = Tuning::kOff,
                            .input_shapes = bound.options.input_shapes,
                            .cache = {.enabled = false}};
  options.max_computed_size = bound.options.max_computed_size;
  for (const auto& [name, value] : bound.options.constants) {
    const auto bytes = value.bytes().span();
    options.constants[name] = {.type = value.type(), .bytes = {bytes.begin(), bytes.end()}};
  }
  const absl::StatusOr<Model> model = Compile(device, bound.path, options);
  RETURN_IF_ERROR(model.status());
  ASSIGN_OR_RETURN(Session session, model->NewSession());
  std::vector<InputView> inputs;
  for (const Tensor& input : bound.inputs)
    inputs.emplace_back(input.bytes().data(), input.bytes().size());
  Tensors results;
  std::vector<OutputView> outputs;
  for (const TensorInfo& info : model->outputs()) {
    const auto bytes = std::make_shared<std::vector<uint8_t>>(info.type.bytes());
    outputs.emplace_back(bytes->data(), bytes->size());
    results.emplace_back(info.type, SharedBytes(bytes, *bytes));
  }
  RETURN_IF_ERROR(session.Run(inputs, outputs));
  for (size_t i = 0; i < results.size(); ++i) {
    const TensorType type = {.scalar = results[i].type().scalar,
                             .shape = session.output_shapes()[i]};
    results[i] = Tensor(type, results[i].bytes().Part(0, type.bytes()));
  }
  return results;
}

// The relative tolerance is that of ONNX's own runner. The absolute one leaves room for float32
// rounding where large terms cancel.
absl::Status Compare(const Tensor& result, const Tensor& expected) {
  if (result.type() != expected.type()) {
    return absl::InternalError(
        absl::StrCat("got ", NameOf(result.type().scalar), " ", ShapeText(result.shape()), ", not ",
                     NameOf(expected.type().scalar), " ", ShapeText(expected.shape())));
  }
  const std::vector<double> values = expected.ToDoubles();
  double largest = 0;
  for (double value : values)
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  for (int64_t i = 0; i < values.size(); ++i) {
    const double got = result.DoubleAt(i);
    const double want = values[i];
    const bool near = IsFloat(result.type().scalar) && std::isfinite(want) &&
                      std::abs(got - want) <= 1e-3 * std::abs(want) + 1e-6 * largest;
    if (got == want || near || (std::isnan(got) && std::isnan(want))) continue;
    return absl::InternalError(absl::StrCat("element ", i, " is ", got, ", not ", want));
  }
  return absl::OkStatus();
}

absl::Status RunCase(const fs::path& folder, const Case& bound,
                     const std::optional<Device>& device) {
  // Only random operators make state here, and the format leaves their numbers open.
  if (!bound.graph.states.empty())
    return absl::UnimplementedError("its stored results are NumPy's random numbers");
  ASSIGN_OR_RETURN(const Tensors results,
                   device ? RunOnDevice(*device, bound) : Interpret(bound.graph, bound.inputs));
  ASSIGN_OR_RETURN(const Tensors expected, ReadTensors(folder, "output"));
  if (results.size() != expected.size())
    return absl::InternalError("the number of outputs is wrong");
  for (size_t i = 0; i < results.size(); ++i) RETURN_IF_ERROR(Compare(results[i], expected[i]));
  return absl::OkStatus();
}

absl::Status RunAll(const fs::path& root, absl::string_view selector, int least_passes,
                    absl::string_view filter) {
  std::optional<Device> device;
  if (selector != "cpu") {
    ASSIGN_OR_RETURN(device, OpenDevice(selector));
  }
  std::error_code error;
  const std::set<fs::path> folders(fs::directory_iterator(root, error), fs::directory_iterator());
  if (error) return absl::NotFoundError(absl::StrCat(root.string(), ": ", error.message()));
  int passed = 0;
  int with_constants = 0;
  int refused = 0;
  int wrong = 0;
  for (const fs::path& folder : folders) {
    const std::string name = folder.filename();
    if (!absl::StrContains(name, filter)) continue;
    const absl::StatusOr<Case> bound = ReadCase(folder);
    const absl::Status status = bound.ok() ? RunCase(folder, *bound, device) : bound.status();
    if (status.ok() && !bound->options.constants.empty()) ++with_constants;
    const bool is_refused = absl::IsUnimplemented(status);
    ++(status.ok() ? passed : is_refused ? refused : wrong);
    if (status.ok()) continue;
    std::printf("%s %s: %s\n", is_refused ? "refused" : "WRONG", name.c_str(),
                std::string(status.message()).c_str());
    std::fflush(stdout);
  }
  std::printf("%d passed (%d with inputs made constant), %d refused, %d wrong\n", passed,
              with_constants, refused, wrong);
  if (wrong == 0 && passed >= least_passes) return absl::OkStatus();
  return absl::InternalError(
      absl::StrCat("none may be wrong, and at least ", least_passes, " must pass"));
}

}  // namespace
}  // namespace ingot

int main(int argc, char** argv) {
  int least_passes = 0;
  if (argc < 4 || argc > 5 || !absl::SimpleAtoi(argv[3], &least_passes)) {
    std::fputs(ingot::kUsage, stderr);
    return 2;
  }
  const absl::Status status =
      ingot::RunAll(argv[1], argv[2], least_passes, argc == 5 ? argv[4] : "");
  if (!status.ok()) std::fprintf(stderr, "%s\n", std::string(status.message()).c_str());
  return status.ok() ? 0 : 1;
}
