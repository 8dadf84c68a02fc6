#include "gpu/common/compiler/tuner.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "gpu/common/base/hash.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/compiler/trials.h"
#include "gpu/common/task/subgroups.h"

namespace ingot::compiler {
namespace {

// Building a kernel takes far longer than timing it, and some drivers build one at a time. A search
// shares this many among a model's tasks.
constexpr int kFastSearchKernels = 96;
constexpr int kFullSearchKernels = 480;
constexpr absl::Duration kFastSearchTime = absl::Seconds(25);  // Of building.

// The best guess's code and sizes stand for the task. Numbers that training changes are left out.
absl::StatusOr<std::string> Fingerprint(const Schedule& schedule, int task,
                                        const Dialect& dialect) {
  ASSIGN_OR_RETURN(const Kernel kernel,
                   Generate(Candidates(schedule.context(task), 1)[0], dialect, false));
  std::string text = absl::StrCat(schedule.info.name, "\n", schedule.options.max_batch, " ",
                                  kernel.tiles, "\n", dialect.Define(kernel, "any"));
  for (int i = 0; i < kernel.parameters.size(); ++i) {
    if (!kernel.is_learned[i]) absl::StrAppend(&text, " ", kernel.parameters[i]);
  }
  return HashOf(text).Hex();
}

std::string KeyOf(const std::string& fingerprint, Effort effort) {
  return HashOf(absl::StrCat(fingerprint, static_cast<int>(effort))).Hex();
}

// A full search also answers a request for a fast one.
std::optional<std::string> Find(const TuningResults& results, const std::string& fingerprint,
                                Effort effort) {
  for (const Effort tried : {Effort::kFull, effort}) {
    const auto found = results.find(KeyOf(fingerprint, tried));
    if (found != results.end()) return found->second;
  }
  return std::nullopt;
}

std::optional<Candidate> CandidateNamed(const TaskContext& context,
                                        const std::optional<std::string>& name) {
  if (!name) return std::nullopt;
  for (Candidate& candidate : Candidates(context, CandidateLimit(Effort::kFull, context.info))) {
    if (candidate.name == *name) return std::move(candidate);
  }
  return std::nullopt;
}

absl::StatusOr<std::vector<std::vector<double>>> Time(
    const std::vector<std::vector<Candidate>>& rivals, const Schedule& schedule,
    const Target& target) {
  std::vector<Trial> trials;
  for (const std::vector<Candidate>& candidates : rivals) {
    Trial& trial = trials.emplace_back();
    for (const Candidate& candidate : candidates) {
      ASSIGN_OR_RETURN(trial.emplace_back(), Generate(candidate, *target.dialect, true));
    }
  }
  return RunTrials(
      trials, schedule.graph, *target.dialect, *target.device,
      std::max(schedule.options.max_batch, 1),
      schedule.options.tuning == Effort::kFast ? kFastSearchTime : absl::InfiniteDuration(),
      target.on_tuning_progress);
}

// How much a better kernel for these equal tasks might save. A small task has little to gain, but
// more than in proportion to its work.
double Weight(const Schedule& schedule, const std::vector<int>& tasks) {
  const auto flops = static_cast<double>(Candidates(schedule.context(tasks[0]), 1)[0].flops);
  return static_cast<double>(tasks.size()) * std::sqrt(flops + 1);
}

// Times the tasks that have no usable result, equal ones once.
absl::Status AddMissingResults(const Schedule& schedule, const Target& target,
                               const std::vector<std::string>& fingerprints,
                               TuningResults& results) {
  const Effort effort = schedule.options.tuning;
  std::map<std::string, std::vector<int>> equal_tasks;
  for (int task = 0; task < fingerprints.size(); ++task)
    equal_tasks[fingerprints[task]].push_back(task);
  double all_weights = 0;
  for (const auto& [fingerprint, tasks] : equal_tasks) all_weights += Weight(schedule, tasks);

  std::vector<std::string> keys;
  std::vector<std::vector<Candidate>> rivals;
  for (const auto& [fingerprint, tasks] : equal_tasks) {
    const TaskContext context = schedule.context(tasks[0]);
    if (CandidateNamed(context, Find(results, fingerprint, effort))) continue;
    results.erase(KeyOf(fingerprint, Effort::kFull));
    const double share = (effort == Effort::kFast ? kFastSearchKernels : kFullSearchKernels) *
                         Weight(schedule, tasks) / all_weights;
    const int limit = std::min(CandidateLimit(effort, schedule.info), 1 + static_cast<int>(share));
    std::vector<Candidate> candidates = Candidates(context, limit);
    if (candidates.size() == 1) {
      results[KeyOf(fingerprint, effort)] = candidates[0].name;
    } else if (target.device != nullptr) {
      keys.push_back(KeyOf(fingerprint, effort));
      rivals.push_back(std::move(candidates));
    }
  }
  if (rivals.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<std::vector<double>> seconds, Time(rivals, schedule, target));
  for (int i = 0; i < rivals.size(); ++i) {
    const auto fastest = std::min_element(seconds[i].begin(), seconds[i].end());
    if (std::isfinite(*fastest)) results[keys[i]] = rivals[i][fastest - seconds[i].begin()].name;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> Fingerprints(const Schedule& schedule,
                                                      const Dialect& dialect) {
  std::vector<std::string> fingerprints;
  for (int task = 0; task < schedule.tasks.size(); ++task) {
    ASSIGN_OR_RETURN(fingerprints.emplace_back(), Fingerprint(schedule, task, dialect));
  }
  return fingerprints;
}

absl::StatusOr<double> TimeBestGuesses(const Schedule& schedule, const Target& target) {
  std::vector<std::vector<Candidate>> guesses;
  for (int task = 0; task < schedule.tasks.size(); ++task) {
    guesses.push_back(Candidates(schedule.context(task), 1));
  }
  ASSIGN_OR_RETURN(const std::vector<std::vector<double>> seconds, Time(guesses, schedule, target));
  double total = 0;
  for (const std::vector<double>& task : seconds) total += task[0];
  return total;
}

}  // namespace

absl::StatusOr<Selection> SelectKernels(const Schedule& schedule, const Target& target) {
  const Effort effort = schedule.options.tuning;
  TuningResults& results = *target.tuning_results;
  std::vector<std::string> fingerprints;
  if (effort != Effort::kOff) {
    ASSIGN_OR_RETURN(fingerprints, Fingerprints(schedule, *target.dialect));
    RETURN_IF_ERROR(AddMissingResults(schedule, target, fingerprints, results));
  }

  Selection selection = {.is_tuned = effort != Effort::kOff};
  for (int task = 0; task < schedule.tasks.size(); ++task) {
    const TaskContext context = schedule.context(task);
    std::optional<Candidate> tuned;
    if (effort != Effort::kOff)
      tuned = CandidateNamed(context, Find(results, fingerprints[task], effort));
    selection.is_tuned &= tuned.has_value();
    selection.candidates.push_back(tuned ? *std::move(tuned)
                                         : std::move(Candidates(context, 1)[0]));
  }
  return selection;
}

absl::StatusOr<StorageChoice> SelectStorage(const Schedule& schedule, const Target& target) {
  const Options& options = schedule.options;
  if (options.storage != StorageChoice::kAuto || options.tuning == Effort::kOff) {
    return options.storage;
  }
  std::map<std::string, StorageChoice> rivals;
  // Textures are a long shot where the vendor is not known to favour them.
  if (schedule.info.limits.texture_size > 0 &&
      (options.tuning == Effort::kFull || schedule.info.behaviour.prefers_textures)) {
    rivals["texture"] = StorageChoice::kTexture;
  }
  if (HasIntelSubgroups(schedule.info)) rivals["sixteen_lanes"] = StorageChoice::kSixteenLanes;
  if (rivals.empty()) return options.storage;

  ASSIGN_OR_RETURN(const std::vector<std::string> fingerprints,
                   Fingerprints(schedule, *target.dialect));
  std::string all;
  for (const std::string& fingerprint : fingerprints) all += fingerprint;
  const std::string key = HashOf(all).Hex();
  TuningResults& results = *target.tuning_results;
  if (!results.contains(key)) {
    if (target.device == nullptr) return options.storage;
    ASSIGN_OR_RETURN(const double buffers,
                     TimeBestGuesses(WithStorage(schedule, StorageChoice::kBuffer), target));
    // Plain buffers share memory more tightly, and suit more kernels.
    std::pair<double, std::string> best = {0.9 * buffers, "buffer"};
    for (const auto& [name, storage] : rivals) {
      ASSIGN_OR_RETURN(const double time, TimeBestGuesses(WithStorage(schedule, storage), target));
      best = std::min(best, {time, name});
    }
    results[key] = best.second;
  }
  return rivals.contains(results[key]) ? rivals[results[key]] : StorageChoice::kBuffer;
}

int CandidateLimit(Effort effort, const GpuInfo& info) {
  if (effort == Effort::kOff) return 1;
  if (info.is_software) return effort == Effort::kFast ? 3 : 8;
  return effort == Effort::kFast ? 12 : 32;
}

}  // namespace ingot::compiler
