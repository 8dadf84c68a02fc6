#ifndef INGOT_GPU_COMMON_SCHEDULE_LIFETIMES_H_
#define INGOT_GPU_COMMON_SCHEDULE_LIFETIMES_H_

#include <map>
#include <vector>

#include "gpu/common/fusion/task_graph.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/schedule/placement.h"

namespace ingot {

struct Lifetimes {
  std::vector<Lifetime> tensors;
  std::map<ValueId, int> of_value;  // A value that overwrites another shares its tensor.
};

// Of what the tasks write, but for the graph's outputs, which have memories of their own.
Lifetimes FindLifetimes(const TaskGraph& fused);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_SCHEDULE_LIFETIMES_H_
