#ifndef INGOT_GPU_TESTING_BEST_GUESSES_H_
#define INGOT_GPU_TESTING_BEST_GUESSES_H_

#include <cstdint>
#include <vector>

#include "gpu/common/fusion/task_graph.h"
#include "gpu/common/kernels/families.h"
#include "gpu/common/task/candidate.h"
#include "serialization/plan.h"

namespace ingot {

// One for each task, as without tuning. They refer to `fused`.
inline std::vector<Candidate> BestGuesses(const TaskGraph& fused) {
  std::vector<Candidate> chosen(fused.tasks.size());
  for (int task = 0; task < chosen.size(); ++task)
    chosen[task] = Candidates(fused.context(task), 1)[0];
  return chosen;
}

inline int64_t WeightBytes(const plan::Variant& variant) {
  int64_t bytes = 0;
  for (const plan::Memory& memory : variant.memories) bytes += memory.is_shared() * memory.size();
  return bytes;
}

}  // namespace ingot

#endif  // INGOT_GPU_TESTING_BEST_GUESSES_H_
