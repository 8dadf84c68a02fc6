#include "gpu/common/schedule/lifetimes.h"

#include <set>
#include <vector>

#include "gpu/common/fusion/task_limits.h"

namespace ingot {

Lifetimes FindLifetimes(const TaskGraph& fused) {
  std::set<ValueId> ports;
  for (const Port& port : fused.graph.outputs) ports.insert(port.value);
  Lifetimes lifetimes;
  auto& [tensors, of_value] = lifetimes;
  for (int i = 0; i < fused.tasks.size(); ++i) {
    const Task& task = fused.tasks[i];
    const ValueId output = task.output();
    if (task.overwrites != kNoValue) {
      // State lies in a memory of its own.
      if (of_value.contains(task.overwrites)) of_value[output] = of_value[task.overwrites];
    } else if (!ports.contains(output)) {
      const ValueId host = fused.hosts.contains(output) ? fused.hosts.at(output) : output;
      if (of_value.emplace(host, tensors.size()).second)
        tensors.push_back({.needs = Footprint::Of(*fused.layouts[host]), .first = i, .last = i});
      for (const auto& [part, whole] : fused.hosts) {
        if (whole == host) of_value[part] = of_value[host];
      }
    }
    std::vector<ValueId> used = NodesOf(fused.graph, task, [&](ValueId value) {
                                  return fused.layouts[value].has_value();
                                }).read;
    used.push_back(output);
    for (const ValueId value : used) {
      if (of_value.contains(value)) tensors[of_value[value]].last = i;
    }
  }
  return lifetimes;
}

}  // namespace ingot
