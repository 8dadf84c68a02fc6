#include "tools/fuzz/targets.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "flatbuffers/flatbuffers.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/hash.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/import/import.h"
#include "gpu/common/ir/cost.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/symbols.h"
#include "gpu/common/ir/tensor.h"
#include "serialization/example_plan.h"
#include "serialization/header.h"
#include "serialization/plan_file.h"
#include "serialization/plan_generated.h"
#include "serialization/run_sizes.h"
#include "serialization/signature.h"
#include "serialization/tuning_file.h"
#include "tools/cli/npy.h"
#include "tools/cli/orientation.h"

namespace ingot::fuzz {
namespace {

using File = absl::Span<const uint8_t>;
using Seeds = std::vector<std::string>;

void Require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "expected that %s\n", what);
  std::abort();
}

// Aligned, as a mapped file is.
std::vector<uint8_t> CopyOf(File file) { return {file.begin(), file.end()}; }

void InterpretIfSmall(const Graph& graph) {
  constexpr int64_t kMostSteps = 100'000;
  int64_t steps = 0;
  for (const Node& node : graph.nodes) {
    steps += CostToEvaluate(graph, node);
    if (steps > kMostSteps) return;
  }
  // A loop may take a hundred thousand turns.
  if (std::ranges::count(graph.statements, Statement::Kind::kLoop, &Statement::kind) > 0) return;
  const absl::StatusOr<SymbolValues> sizes = FindValidSizes(graph, graph.sample);
  if (!sizes.ok()) return;
  std::vector<Tensor> inputs;
  for (const Port& port : graph.inputs) {
    const TensorType type = graph[port.value].type.At(*sizes);
    std::vector<double> values(ElementCount(type.shape));
    for (int i = 0; i < values.size(); ++i) values[i] = i % 7 - 2;
    inputs.push_back(Tensor::OfDoubles(type, values));
  }
  if (!graph.statements.empty()) {
    // Its checks may refuse these values.
    Interpret(graph, inputs).IgnoreError();
    return;
  }
  const auto check = [&](ValueId value, const Tensor& result) {
    Require(result.type() == graph[value].type.At(*sizes), "a result has its node's type");
  };
  Require(Interpret(graph, inputs, check).ok(), "an imported graph runs");
}

// The model has no folder, so it can name no other file.
absl::Status RunModel(File file) {
  const ModelFile model = {SharedBytes::Own(CopyOf(file))};
  ASSIGN_OR_RETURN(const DeclaredPorts ports, ReadPorts(model));
  ImportOptions options = {.max_computed_size = 64};
  ImportOptions varying;
  for (const DeclaredPort& input : ports.inputs) {
    Shape shape;
    for (const Dimension& each : input.dimensions) shape.push_back(each.is_open() ? 2 : each.size);
    options.input_shapes[input.name] = std::move(shape);
    std::vector<SizeRange> ranges;
    for (const Dimension& each : input.dimensions) {
      ranges.push_back(each.is_open() ? SizeRange{.min = 0, .max = 3}
                                      : SizeRange{.min = each.size, .max = each.size});
    }
    varying.input_ranges[input.name] = std::move(ranges);
  }
  ASSIGN_OR_RETURN(const Graph graph, Import(model, options));
  InterpretIfSmall(graph);
  if (const absl::StatusOr<Graph> symbolic = Import(model, varying);
      symbolic.ok() && !symbolic->symbols.empty())
    InterpretIfSmall(*symbolic);
  Import(model, {}).IgnoreError();  // Its message reads the formulas among the symbols.
  options.max_batch = 3;
  Import(model, options).IgnoreError();
  options.outputs = {graph.outputs.back().name};
  Import(model, options).IgnoreError();
  return absl::OkStatus();
}

// Mends the length and every checksum, so that changes reach what lies behind them.
void Reseal(std::vector<uint8_t>& file) {
  plan::Header header;
  if (file.size() < sizeof(header)) return;
  std::memcpy(&header, file.data(), sizeof(header));
  const absl::Span<uint8_t> plan = absl::MakeSpan(file).subspan(sizeof(header), header.plan_bytes);
  flatbuffers::Verifier verifier(plan.data(), plan.size());
  if (plan.size() == header.plan_bytes && header.data_offset() <= file.size() &&
      schema::VerifyPlanBuffer(verifier)) {
    const File data = File(file).subspan(header.data_offset());
    const auto* blobs = schema::GetPlan(plan.data())->blobs();
    for (size_t at = blobs->Data() - plan.data(), left = blobs->size(); left > 0;
         --left, at += sizeof(schema::Blob)) {
      schema::Blob blob;
      std::memcpy(&blob, &plan[at], sizeof(blob));
      const Digest digest =
          HashOf(data.subspan(std::min<uint64_t>(blob.offset(), data.size()), blob.size()));
      blob = {blob.offset(), blob.size(), digest.low, digest.high};
      std::memcpy(&plan[at], &blob, sizeof(blob));
    }
  }
  header.file_bytes = file.size();
  header.plan_checksum = ingot::HashOf(plan);  // Newer Abseil has one for spans too.
  header.checksum = header.ComputeChecksum();
  std::memcpy(file.data(), &header, sizeof(header));
}

absl::Status RunPlan(File file) {
  std::vector<uint8_t> bytes = CopyOf(file);
  plan::Parse(SharedBytes::Own(bytes)).IgnoreError();
  Reseal(bytes);
  ASSIGN_OR_RETURN(const auto variants, plan::Parse(SharedBytes::Own(std::move(bytes))));
  const std::vector<uint8_t> saved = plan::Serialize(variants);
  const auto again = plan::Parse(SharedBytes::Own(saved));
  Require(again.ok() && plan::Serialize(*again) == saved, "a plan survives being saved");
  for (const plan::Variant& variant : variants) {
    std::vector<Shape> largest;
    for (const plan::Port& input : variant.inputs) {
      plan::AxesOf(variant, input);
      largest.push_back(input.type.shape);
    }
    plan::RunSizes(variant).BindShapes(largest).IgnoreError();
    plan::StateOf(variant);
  }
  return absl::OkStatus();
}

Seeds PlanSeeds() {
  plan::Variant variant = plan::ExamplePlan({});
  for (plan::Program& program : variant.programs)
    program = {"source", SharedBytes::Own<char>({'n'})};
  plan::Variant sized = plan::SizedExamplePlan({});
  sized.programs = variant.programs;
  plan::Variant stepped = plan::SteppedExamplePlan({});
  stepped.programs = variant.programs;
  stepped.states = {{.name = "state", .input = stepped.inputs[1], .output = stepped.outputs[1]}};
  stepped.functions = {stepped};
  stepped.function = "first";
  return {std::string(AsText(plan::Serialize({variant}))),
          std::string(AsText(plan::Serialize({sized}))),
          std::string(AsText(plan::Serialize({stepped}))),
          std::string(AsText(plan::Serialize({variant, variant})))};
}

absl::Status RunNpy(File file) {
  absl::Status refusal;
  bool is_taken = false;
  for (int scalar = 0; scalar <= static_cast<int>(ScalarType::kBool); ++scalar) {
    const absl::StatusOr<Tensor> array = cli::DecodeNpy(file, static_cast<ScalarType>(scalar));
    refusal.Update(array.status());
    if (!array.ok()) continue;
    is_taken = true;
    Require(array->bytes().size() == array->type().bytes(), "an array fills its shape");
    const auto again = cli::DecodeNpy(AsBytes(cli::EncodeNpy(*array)), array->type().scalar);
    Require(again.ok() && again->type() == array->type() &&
                again->bytes().span() == array->bytes().span(),
            "an array survives being saved");
  }
  return is_taken ? absl::OkStatus() : refusal;
}

Seeds NpySeeds() {
  const std::string header = "{'descr': '>f8', 'fortran_order': True, 'shape': (2, 1, 3), }\n";
  return {cli::EncodeNpy(Tensor::OfFloats({2}, {1, -2})), cli::EncodeNpy(Tensor::OfInts({}, {1})),
          absl::StrCat("\x93NUMPY", std::string{2, 0, static_cast<char>(header.size()), 0, 0, 0},
                       header, std::string(48, '@'))};
}

absl::Status RunTuning(File file) {
  ASSIGN_OR_RETURN(const plan::TuningResults results, plan::ParseTuning(AsText(file)));
  const auto again = plan::ParseTuning(plan::FormatTuning(results));
  Require(again.ok() && *again == results, "tuning results survive being saved");
  return absl::OkStatus();
}

Seeds TuningSeeds() { return {plan::FormatTuning({{"0a", "tiled_4x4"}, {"ff", "direct"}})}; }

absl::Status RunExif(File file) {
  return cli::ReadOrientation(AsText(file)).transposes ? absl::OkStatus()
                                                       : absl::NotFoundError("no quarter turn");
}

Seeds ExifSeeds() {
  using std::string_literals::operator""s;
  const std::string tiff = "MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0"s;
  return {absl::StrCat("\xff\xd8\xff\xe1\0\x1e"s, "Exif\0\0"s, tiff),
          absl::StrCat("\x89PNG\r\n\x1a\n\0\0\0\x16"s, "eXIf", tiff)};
}

constexpr Target kTargets[] = {
    {"tflite", RunModel},
    {"onnx", RunModel},
    {"ingot", RunPlan, PlanSeeds},
    {"npy", RunNpy, NpySeeds},
    {"tuning", RunTuning, TuningSeeds},
    {"exif", RunExif, ExifSeeds},
};

const Target* chosen = nullptr;

}  // namespace

absl::Span<const Target> Targets() { return kTargets; }

// libFuzzer passes over flags that start with two dashes. The arguments are --NAME, then the folder
// of the corpus or a file to run, then libFuzzer's own.
extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {  // NOLINT: libFuzzer's signature.
  for (const Target& target : kTargets) {
    if (*count > 2 && absl::StrCat("--", target.name) == (*words)[1]) chosen = &target;
  }
  Require(chosen != nullptr, "the arguments start with --TARGET PATH");
  for (const std::string& seed : chosen->seeds()) {
    // This fails where the path is a file.
    WriteFileAtomically(absl::StrCat((*words)[2], "/", HashOf(seed).Hex()), seed).IgnoreError();
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen->run({data, size}).IgnoreError();
  return 0;
}

}  // namespace ingot::fuzz
