#ifndef INGOT_GPU_COMMON_FUSION_FIND_DECODING_H_
#define INGOT_GPU_COMMON_FUSION_FIND_DECODING_H_

#include <map>
#include <vector>

#include "gpu/common/ir/graph.h"
#include "gpu/common/target/gpu_info.h"

namespace ingot {

// Attention for a few queries, with the work that nothing else needs: rotating, joining a cache to
// the new keys, repeating heads and masking.
struct DecodingAttention {
  ValueId scores = 0;
  std::vector<ValueId> inner;  // All of it but the last product. They ascend.
};

// By their last products.
std::map<ValueId, DecodingAttention> FindDecoding(const Graph& graph, const GpuInfo& info);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_FUSION_FIND_DECODING_H_
