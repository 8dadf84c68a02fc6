#ifndef INGOT_GPU_COMMON_COMPILER_PACKING_H_
#define INGOT_GPU_COMMON_COMPILER_PACKING_H_

#include "absl/status/statusor.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/schedule/placement.h"
#include "gpu/common/task/kernel.h"
#include "serialization/plan.h"

// From a kernel's resources to the plan's terms.
namespace ingot::compiler {

bool IsConstant(const Graph& graph, const Contents& contents);

// A constant's bytes as they lie on the device. Fails for an integer that int32 cannot hold.
absl::StatusOr<SharedBytes> Pack(const Graph& graph, const Contents& contents);

// An allocation that holds just these contents. It has no pieces.
plan::Memory MemoryFor(const Contents& contents);
plan::Memory MemoryFor(const Footprint& footprint);

// An estimate: each of its tensors once.
Size BytesMoved(const Kernel& kernel);

// Not for a local buffer.
plan::BindingKind BindingKindOf(const Resource& resource);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_PACKING_H_
