#include "gpu/common/fusion/task_limits.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <vector>

#include "gpu/common/ir/ops.h"
#include "gpu/common/kernels/families.h"
#include "gpu/common/task/coordinates.h"

namespace ingot {
namespace {

// These bound the registers that fused work takes, and the time to build it.
constexpr int kMostTensors = 12;
constexpr int kMostNodes = 32;
constexpr int kMostDecodingNodes = 96;  // They are spread over four reads.

constexpr int64_t kLargestConstantBuffer = 4096;

}  // namespace

int MostTensorsInTask(const GpuInfo& info) {
  const GpuLimits& limits = info.limits;
  const int64_t textures =
      limits.texture_size > 0 ? std::min(limits.images, limits.sampled_textures) : kMostTensors;
  return static_cast<int>(std::min<int64_t>({limits.buffers, textures, kMostTensors}));
}

// Elsewhere, constant memory is no faster than a cached buffer when threads read different places.
bool SuitsConstantBuffer(const Node& node, const GpuInfo& info) {
  const bool is_wanted = info.limits.buffers < 8 || info.behaviour.prefers_constant_buffers;
  return is_wanted && node.Is<op::Constant>() &&
         ElementCount(node.type.shape).value() * 4 <=
             std::min(kLargestConstantBuffer, info.limits.constant_buffer_bytes);
}

TaskNodes NodesOf(const Graph& graph, const Task& task,
                  absl::FunctionRef<bool(ValueId)> is_stored) {
  TaskNodes nodes;
  std::vector<ValueId> pending = {task.root};
  for (const auto [node, chained_input] : task.epilogue) {
    nodes.computed.push_back(node);
    for (int input = 0; graph[node].Is<op::Map>() && input < graph[node].inputs.size(); ++input) {
      if (input != chained_input) pending.push_back(graph[node].inputs[input]);
    }
  }
  while (!pending.empty()) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (is_stored(value) && value != task.output()) {
      nodes.read.push_back(value);
    } else {
      nodes.computed.push_back(value);
      pending.insert(pending.end(), graph[value].inputs.begin(), graph[value].inputs.end());
    }
  }
  return nodes;
}

bool FitsOneKernel(const Graph& graph, const Task& task, absl::FunctionRef<bool(ValueId)> is_stored,
                   const GpuInfo& info) {
  const TaskNodes nodes = NodesOf(graph, task, is_stored);
  const Node& root = graph[task.root];
  int tensors = 1;                                                  // The output.
  if (!task.is_element_wise && root.Is<op::Resample>()) ++tensors;  // Its table.
  const bool splits_keys = task.scores != kNoValue && SplitsKeys(graph, task, info);
  if (splits_keys) ++tensors;  // Its mail.
  std::vector<ValueId> read = nodes.read;
  const bool has_weights = !task.is_element_wise && (root.Is<op::MatMul>() || root.Is<op::Conv>() ||
                                                     root.Is<op::Recurrent>());
  if (has_weights && is_stored(root.inputs[1])) {
    // They are packed for the kernel, apart from any other use of them.
    read.erase(std::find(read.begin(), read.end(), root.inputs[1]));
    ++tensors;
  }
  int constant_buffers = 0;
  for (const ValueId value : std::set(read.begin(), read.end())) {
    ++(SuitsConstantBuffer(graph[value], info) ? constant_buffers : tensors);
  }
  return tensors <= MostTensorsInTask(info) &&
         nodes.computed.size() <= (splits_keys ? kMostDecodingNodes : kMostNodes) &&
         constant_buffers <= std::min<int64_t>(info.limits.constant_buffers, kMostTensors) &&
         AddressCost(graph, task, is_stored, kMostAddressCost) <= kMostAddressCost;
}

}  // namespace ingot
