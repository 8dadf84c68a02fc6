#include "gpu/common/compiler/compile.h"

#include <utility>

#include "absl/status/statusor.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/compiler/assemble.h"
#include "gpu/common/compiler/chaining.h"
#include "gpu/common/compiler/schedule.h"
#include "gpu/common/compiler/tuner.h"

namespace ingot::compiler {

absl::StatusOr<plan::Variant> Compile(const Graph& graph, Target target, const Options& options) {
  TuningResults unsaved;
  if (target.tuning_results == nullptr) target.tuning_results = &unsaved;
  ASSIGN_OR_RETURN(Schedule schedule, MakeSchedule(graph, target.info, options));
  ASSIGN_OR_RETURN(const StorageChoice storage, SelectStorage(schedule, target));
  if (storage != options.storage) schedule = WithStorage(std::move(schedule), storage);
  ASSIGN_OR_RETURN(const Selection selection, SelectKernels(schedule, target));
  ASSIGN_OR_RETURN(plan::Variant variant,
                   Assemble(schedule, selection.candidates, *target.dialect));
  variant.options = DescribeOptions(options);
  variant.is_tuned = selection.is_tuned;
  return ChainWhereFaster(std::move(variant), schedule, selection.candidates, target);
}

}  // namespace ingot::compiler
