#ifndef INGOT_GPU_COMMON_BASE_PARALLEL_H_
#define INGOT_GPU_COMMON_BASE_PARALLEL_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace ingot {

int ProcessorCount();

// Calls `work` with 0 to `count` - 1 on up to `threads` threads; this one takes 0. After a
// failure it starts no more, and gives the error of the lowest index. A std::bad_alloc on any of
// the threads reaches the caller, once all have stopped.
absl::Status ParallelFor(int count, int threads, absl::FunctionRef<absl::Status(int)> work);

// Divides 0 to `count` into ranges of `grain`, or less at the end, among all processors.
void ParallelRanges(int64_t count, int64_t grain,
                    absl::FunctionRef<void(int64_t first, int64_t end)> work);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_BASE_PARALLEL_H_
