#ifndef INGOT_GPU_COMMON_KERNELS_ATTENTION_SPLIT_KEYS_H_
#define INGOT_GPU_COMMON_KERNELS_ATTENTION_SPLIT_KEYS_H_

#include <vector>

#include "gpu/common/kernels/attention/attention.h"
#include "gpu/common/task/candidate.h"
#include "gpu/common/task/task_context.h"

// Attention for a few queries, as in decoding: threads and work-groups divide the keys.
namespace ingot {

// It reads each key and value about once, so work may join those reads.
bool SuitsSplitKeys(const AttentionSize& size, const GpuInfo& info);
std::vector<Candidate> SplitKeysCandidates(const TaskContext& context, int limit);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_KERNELS_ATTENTION_SPLIT_KEYS_H_
