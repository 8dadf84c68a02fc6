#include "gpu/common/compiler/schedule.h"

#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/passes/apply_formats.h"
#include "gpu/common/passes/choose_layouts.h"
#include "gpu/common/passes/find_wide_values.h"
#include "gpu/common/passes/form_tasks.h"
#include "gpu/common/passes/passes.h"
#include "gpu/common/passes/task_limits.h"

namespace ingot::compiler {

absl::StatusOr<Graph> WithWeights(const Graph& graph, Weights weights) {
  if (weights == Weights::kKeep) return graph;
  return CompressWeights(graph, weights == Weights::kInt8 ? 8 : 4);
}

absl::StatusOr<Schedule> MakeSchedule(const Graph& graph, const GpuInfo& info,
                                      const Options& options) {
  Schedule schedule = {info, options};
  Graph& lowered = schedule.graph;
  ASSIGN_OR_RETURN(lowered, WithWeights(graph, options.weights));
  ASSIGN_OR_RETURN(lowered, ApplyFormats(lowered, info, options));
  for (const auto pass :
       {FoldConstants, RemoveNoOps, RecognizeComposites, HoistScales, MergePadding}) {
    ASSIGN_OR_RETURN(lowered, pass(lowered));
  }
  if (options.fuse) {
    ASSIGN_OR_RETURN(lowered, MergeSiblings(lowered));
    // AddBias and UseWinograd must find the joined weights as constants.
    ASSIGN_OR_RETURN(lowered, FoldConstants(lowered));
  }
  ASSIGN_OR_RETURN(lowered, AddBias(lowered));
  ASSIGN_OR_RETURN(lowered, UseWinograd(lowered, info, options.allow_precision_loss));
  for (const auto pass : {LowerToKernels, RemoveNoOps, FoldConstants}) {
    ASSIGN_OR_RETURN(lowered, pass(lowered));
  }
  ASSIGN_OR_RETURN(lowered, FuseElementWise(lowered, MostTensorsInTask(info) - 1, options.fuse));
  lowered = SeparateOutputs(std::move(lowered));
  schedule.is_wide = options.allow_precision_loss ? FindWideValues(lowered)
                                                  : std::vector<bool>(lowered.size(), true);
  schedule.tasks = FormTasks(lowered, schedule.is_wide, info, options);
  return WithStorage(std::move(schedule), options.storage);
}

Schedule WithStorage(Schedule schedule, StorageChoice storage) {
  schedule.options.storage = storage;
  for (Task& task : schedule.tasks) task.overwrites = kNoValue;
  schedule.layouts = ChooseLayouts(schedule.graph, schedule.tasks, schedule.is_wide, schedule.info,
                                   schedule.options);
  if (CopyUnwritableOutputs(schedule.layouts, schedule.options, schedule.graph, schedule.tasks)) {
    schedule.is_wide.resize(schedule.graph.size(), true);
    return WithStorage(std::move(schedule), storage);
  }
  if (schedule.options.in_place) ChooseInPlace(schedule.graph, schedule.layouts, schedule.tasks);
  return schedule;
}

}  // namespace ingot::compiler
