#ifndef INGOT_GPU_COMMON_SCHEDULE_SIZE_CLASSES_H_
#define INGOT_GPU_COMMON_SCHEDULE_SIZE_CLASSES_H_

#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/fusion/task_graph.h"
#include "gpu/common/ir/size.h"

namespace ingot {

// A part of the range of sizes that gets kernels of its own.
struct SizeClass {
  SymbolValues sample;  // What they are chosen for.
  Size serves = 1;      // At least 1 in just those runs that belong to it.
};

// One kernel does not suit one row and 512. Runs are classed by the elements that their tasks
// write, largest first; each belongs to one class. There is just one where sizes are fixed.
absl::StatusOr<std::vector<SizeClass>> ChooseSizeClasses(const TaskGraph& fused);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_SCHEDULE_SIZE_CLASSES_H_
