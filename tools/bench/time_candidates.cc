// Times the candidates of each task of a model, in the order in which they are offered. It shows
// how good the guesses are, and gives fit_costs.py its data.
//
// Usage: time_candidates MODEL DEVICE fp32|fp16 LIMIT [PART PARTS]
// Where a driver builds one program at a time, several processes can each take a part of the tasks.

#include <cstdio>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "gpu/backends/backends.h"
#include "gpu/backends/dialects.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/compiler/compile.h"
#include "gpu/common/compiler/tuning/trials.h"
#include "gpu/common/fusion/task_graph.h"
#include "gpu/common/import/import.h"
#include "gpu/common/kernels/families.h"
#include "gpu/common/runtime/backend.h"
#include "gpu/common/task/candidate.h"
#include "gpu/common/task/links.h"

namespace ingot {
namespace {

struct Request {
  std::string model;
  std::string device;
  bool is_half = false;
  int limit = 0;
  int part = 0;
  int parts = 1;
};

std::string Describe(const TaskContext& context) {
  std::string text = op::NameOf(context.root().op);
  for (const ValueId input : context.root().inputs) {
    absl::StrAppend(&text, "_", ShapeText(context.graph[input].type.shape));
  }
  return absl::StrCat(text, "_to_", ShapeText(context.root().type.shape));
}

absl::Status Run(const Request& request) {
  ASSIGN_OR_RETURN(const SharedBytes bytes, MapFile(request.model));
  ASSIGN_OR_RETURN(const Graph graph, Import({bytes}, {}));
  ASSIGN_OR_RETURN(const auto device, runtime::OpenDevice(LinkedBackends(), request.device));
  const Dialect& dialect = DialectOf(device->info().api);
  ASSIGN_OR_RETURN(
      const TaskGraph fused,
      compiler::LowerAndFuse(graph, device->info(), {.allow_precision_loss = request.is_half}));
  std::set<std::string> seen;
  std::vector<std::pair<std::string, std::string>> labels;
  std::vector<compiler::Trial> trials;
  for (int task = 0; task < fused.tasks.size(); ++task) {
    const std::string description = Describe(fused.context(task));
    if (!seen.insert(description).second || seen.size() % request.parts != request.part) continue;
    const std::vector<Candidate> candidates = Candidates(fused.context(task), request.limit);
    trials.push_back({.flops = fused.graph.Typical(candidates[0].flops)});
    for (const Candidate& candidate : candidates) {
      labels.emplace_back(absl::StrCat(description, " ", candidate.name), candidate.cost_terms);
      ASSIGN_OR_RETURN(trials.back().kernels.emplace_back(), Generate(candidate, dialect, true));
    }
  }
  ASSIGN_OR_RETURN(
      const auto seconds,
      compiler::RunTrials(trials, fused.graph,
                          {.info = device->info(), .dialect = &dialect, .device = device.get()},
                          {.may_chain = MayChain(fused.options, fused.info)}));
  auto label = labels.begin();
  for (const std::vector<double>& trial : seconds) {
    for (const double time : trial) {
      const auto& [name, terms] = *label++;
      absl::PrintF("%s %.2f us %s\n", name, time * 1e6, terms);
    }
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace ingot

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  ingot::Request request;
  const bool has_part = words.size() == 6;
  if ((words.size() != 4 && !has_part) || !absl::SimpleAtoi(words[3], &request.limit) ||
      request.limit < 1 ||
      (has_part && (!absl::SimpleAtoi(words[4], &request.part) ||
                    !absl::SimpleAtoi(words[5], &request.parts) || request.parts < 1))) {
    std::fputs("Usage: time_candidates MODEL DEVICE fp32|fp16 LIMIT [PART PARTS]\n", stderr);
    return 2;
  }
  request.model = words[0];
  request.device = words[1];
  request.is_half = words[2] == "fp16";
  const absl::Status status = ingot::Run(request);
  if (!status.ok()) absl::FPrintF(stderr, "%s: %s\n", request.model, status.message());
  return status.ok() ? 0 : 1;
}
