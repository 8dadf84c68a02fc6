#ifndef INGOT_GPU_COMMON_KERNELS_FAMILIES_H_
#define INGOT_GPU_COMMON_KERNELS_FAMILIES_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "gpu/common/kernels/candidate.h"
#include "gpu/common/kernels/task_context.h"
#include "gpu/common/task/tensor_layout.h"

// Each kernel family offers its candidates, best guess first. It may stop after `limit`.
namespace ingot {

int MapLaneAxis(const TaskContext& context);
std::vector<Candidate> MapCandidates(const TaskContext& context);
std::vector<Candidate> ResampleCandidates(const TaskContext& context);
std::vector<Candidate> ScatterCandidates(const TaskContext& context);
std::vector<Candidate> RowCandidates(const TaskContext& context);
std::vector<Candidate> DepthwiseCandidates(const TaskContext& context, int limit);
std::vector<Candidate> AttentionCandidates(const TaskContext& context);
std::vector<Candidate> MatMulCandidates(const TaskContext& context, int limit);
// These two serve only some products, and give no candidate for the others.
std::vector<Candidate> SubgroupProductCandidates(const TaskContext& context);
std::vector<Candidate> MatrixVectorCandidates(const TaskContext& context, int limit);

// The start of a candidate that has one thread for each item, in work-groups of THREADS.
Candidate ThreadForEach(const TaskContext& context, int64_t items);

// For a product's tensors, whose three axes are a coordinate each.
inline std::vector<std::vector<int>> MatrixAxes() { return {{0}, {1}, {2}}; }

// Puts `period` of the first list before each of the second.
std::vector<Candidate> Interleaved(std::vector<Candidate> first, std::vector<Candidate> second,
                                   size_t period);

// The axes below `rank` that are not excluded, in order, except that `innermost` comes last.
std::vector<int> OtherAxes(int rank, const std::vector<int>& excluded, int innermost = kNoAxis);

// The storages to offer for the root's second input, preferred first.
std::vector<StorageKind> WeightStorages(const TaskContext& context);

// How to pack that input if it is a constant. In a buffer, blocks of `lanes` on `packed_axis` lie
// inside the first `outer_axes` axes.
std::optional<TensorLayout> WeightPacking(const TaskContext& context, StorageKind storage,
                                          int packed_axis, int outer_axes, int lanes);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_KERNELS_FAMILIES_H_
