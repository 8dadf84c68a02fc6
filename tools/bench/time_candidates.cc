// Times the candidates of each task of a model, in the order in which they are offered. It shows
// how good the guesses are, and gives the data to fit their cost model to.
//
// Usage: time_candidates MODEL DEVICE fp32|fp16 LIMIT [BATCH]

#include <cstdio>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "gpu/backends/backends.h"
#include "gpu/cl/dialect/dialect.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/compiler/schedule.h"
#include "gpu/common/compiler/trials.h"
#include "gpu/common/import/import.h"
#include "gpu/common/kernels/candidate.h"
#include "gpu/common/runtime/backend.h"
#include "gpu/gl/dialect/dialect.h"

namespace ingot {
namespace {

absl::StatusOr<Graph> ReadModel(const std::string& path, int batch) {
  ASSIGN_OR_RETURN(const SharedBytes bytes, MapFile(path));
  ASSIGN_OR_RETURN(const std::vector<DeclaredInput> inputs, ReadInputs({bytes}));
  ImportOptions options;
  for (const DeclaredInput& input : inputs) {
    if (batch == 0 || input.dimensions.empty()) continue;
    Shape& shape = options.input_shapes[input.name];
    for (const Dimension& dimension : input.dimensions) shape.push_back(dimension.size);
    shape[0] = batch;
  }
  return Import({bytes}, options);
}

std::string Describe(const TaskContext& context) {
  std::string text = op::NameOf(context.root().op);
  for (const ValueId input : context.root().inputs) {
    absl::StrAppend(&text, "_", ShapeText(context.graph[input].type.shape));
  }
  return absl::StrCat(text, "_to_", ShapeText(context.root().type.shape));
}

absl::Status Run(const Graph& graph, const std::string& device_name, bool is_half, int limit) {
  ASSIGN_OR_RETURN(const auto device, runtime::OpenDevice(LinkedBackends(), device_name));
  const Dialect& dialect =
      device->info().api == GpuApi::kOpenCl ? cl::GetDialect() : gl::GetDialect();
  ASSIGN_OR_RETURN(
      const compiler::Schedule schedule,
      compiler::MakeSchedule(graph, device->info(), {.allow_precision_loss = is_half}));
  std::set<std::string> seen;
  std::vector<std::string> labels;
  std::vector<compiler::Trial> trials;
  for (int task = 0; task < schedule.tasks.size(); ++task) {
    const std::string description = Describe(schedule.context(task));
    if (!seen.insert(description).second) continue;
    trials.emplace_back();
    for (const Candidate& candidate : Candidates(schedule.context(task), limit)) {
      labels.push_back(absl::StrCat(description, " ", candidate.name));
      ASSIGN_OR_RETURN(trials.back().emplace_back(), Generate(candidate, dialect, true));
    }
  }
  ASSIGN_OR_RETURN(const auto seconds,
                   compiler::RunTrials(trials, schedule.graph, dialect, *device, 1, nullptr));
  auto label = labels.begin();
  for (const std::vector<double>& trial : seconds) {
    for (const double time : trial) absl::PrintF("%s %.2f us\n", *label++, time * 1e6);
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace ingot

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  int limit = 0;
  int batch = 0;
  if (words.size() < 4 || words.size() > 5 || !absl::SimpleAtoi(words[3], &limit) || limit < 1 ||
      (words.size() == 5 && !absl::SimpleAtoi(words[4], &batch))) {
    std::fputs("Usage: time_candidates MODEL DEVICE fp32|fp16 LIMIT [BATCH]\n", stderr);
    return 2;
  }
  const absl::StatusOr<ingot::Graph> graph = ingot::ReadModel(words[0], batch);
  const absl::Status status =
      graph.ok() ? ingot::Run(*graph, words[1], words[2] == "fp16", limit) : graph.status();
  if (!status.ok()) absl::FPrintF(stderr, "%s: %s\n", words[0], status.message());
  return status.ok() ? 0 : 1;
}
